// General passes may fold a group's members away before it is tiled.
// RUN: tensor-opt %s --refold-attach-target='arch=haswell cores=2' --refold-autotune \
// RUN:   --refold-const-fold --refold-cse --refold-tile | FileCheck %s

// CHECK-LABEL: @constant(
// CHECK-NEXT: %[[ONES:.*]] = arith.constant dense<1.0
// CHECK-NEXT: return %[[ONES]]
func.func @constant() -> tensor<8xf32> {
  %ones = refold.map_reduce_post (%i = 8) {
    %one = arith.constant 1.0 : f32
    refold.yield %one : f32
  } outs([%i] : tensor<8xf32>)
  return %ones : tensor<8xf32>
}

// The member is still tiled, though with sizes of the model's.
// CHECK-LABEL: @yields_no_member(
// CHECK-NOT: refold.group
// CHECK: refold.loop parallel
// CHECK: return %{{.*}}, %arg0
func.func @yields_no_member(%x: tensor<1048576xf32>) -> (tensor<1048576xf32>, tensor<1048576xf32>) {
  %y:2 = refold.group tile [4] -> tensor<1048576xf32>, tensor<1048576xf32> {
    %n = refold.map_reduce_post (%i = 1048576) ins(%e = %x[%i] : tensor<1048576xf32>) {
      %minus = arith.negf %e : f32
      refold.yield %minus : f32
    } outs([%i] : tensor<1048576xf32>)
    refold.yield %n, %x : tensor<1048576xf32>, tensor<1048576xf32>
  }
  return %y#0, %y#1 : tensor<1048576xf32>, tensor<1048576xf32>
}
