// RUN: tensor-opt %s --refold-import --refold-attach-target='arch=haswell cores=2' --refold-open-loops \
// RUN:   | FileCheck %s

// CHECK-LABEL: @many_rows(
// CHECK-NOT: scf.for
// CHECK: refold.loop {{.*}} = 100 by 1
func.func @many_rows(%start: tensor<64x32xf32>, %weights: tensor<32x32xf32>) -> tensor<64x32xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 100 : index
  %last = scf.for %t = %c0 to %n step %c1 iter_args(%h = %start) -> tensor<64x32xf32> {
    %next = linalg.matmul ins(%h, %weights : tensor<64x32xf32>, tensor<32x32xf32>)
        outs(%h : tensor<64x32xf32>) -> tensor<64x32xf32>
    scf.yield %next : tensor<64x32xf32>
  }
  return %last : tensor<64x32xf32>
}

// Each step needs all of the last one, so only its columns can be shared.

// CHECK-LABEL: @one_long_row(
// CHECK-NOT: refold.loop
// CHECK: scf.for
func.func @one_long_row(%start: tensor<1x2048xf32>, %weights: tensor<2048x2048xf32>) -> tensor<1x2048xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 100 : index
  %last = scf.for %t = %c0 to %n step %c1 iter_args(%h = %start) -> tensor<1x2048xf32> {
    %next = linalg.matmul ins(%h, %weights : tensor<1x2048xf32>, tensor<2048x2048xf32>)
        outs(%h : tensor<1x2048xf32>) -> tensor<1x2048xf32>
    scf.yield %next : tensor<1x2048xf32>
  }
  return %last : tensor<1x2048xf32>
}
