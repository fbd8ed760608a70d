// RUN: tensor-opt %s --refold-import | FileCheck %s

// The indices are a member's result, so that member leaves with their check.
// CHECK-LABEL: @gather(
// CHECK: arith.muli
// CHECK: cf.assert {{.*}}an index is out of bounds
// CHECK: refold.group tile [4]
// CHECK-NEXT: refold.map_reduce_post
// CHECK: tensor.extract %arg0
func.func @gather(%x: tensor<8xf32>, %k: tensor<8xindex>) -> tensor<8xf32> {
  %y = refold.group tile [4] -> tensor<8xf32> {
    %at = refold.map_reduce_post (%i = 8) ins(%e = %k[%i] : tensor<8xindex>) {
      %square = arith.muli %e, %e : index
      refold.yield %square : index
    } outs([%i] : tensor<8xindex>)
    %n = refold.map_reduce_post (%i = 8) ins(%e = %at[%i] : tensor<8xindex>) {
      %v = tensor.extract %x[%e] : tensor<8xf32>
      refold.yield %v : f32
    } outs([%i] : tensor<8xf32>)
    refold.yield %n : tensor<8xf32>
  }
  return %y : tensor<8xf32>
}
