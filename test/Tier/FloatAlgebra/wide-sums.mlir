// RUN: tensor-opt %s --refold-import --refold-tier=fp-reorder | FileCheck %s --implicit-check-not=wide
// RUN: tensor-opt %s --refold-import --refold-tier=fp-contract | not grep wide

!m = tensor<32x32xf32>
!v = tensor<32xf32>

// CHECK-LABEL: @sum_of_stored_products(
// CHECK: tensor<32xf32>) {{.*}}wide}
func.func @sum_of_stored_products(%a: !m, %b: !m, %c: !v) -> !v {
  %p = arith.mulf %a, %b : !m
  %y = linalg.reduce { arith.addf } ins(%p : !m) outs(%c : !v) dimensions = [1]
  return %y : !v
}

// CHECK-LABEL: @dot_product(
// CHECK: wide}
func.func @dot_product(%a: !v, %b: !v, %c: tensor<f32>) -> tensor<f32> {
  %y = linalg.dot ins(%a, %b : !v, !v) outs(%c : tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

// CHECK-LABEL: @matrix_product(
// CHECK: arith.addf
func.func @matrix_product(%a: !m, %x: !v, %c: !v) -> !v {
  %y = linalg.matvec ins(%a, %x : !m, !v) outs(%c : !v) -> !v
  return %y : !v
}

// CHECK-LABEL: @maximum(
// CHECK: arith.maximumf
func.func @maximum(%a: !m, %c: !v) -> !v {
  %y = linalg.reduce { arith.maximumf } ins(%a : !m) outs(%c : !v) dimensions = [1]
  return %y : !v
}

// CHECK-LABEL: @sum_of_doubles(
// CHECK: arith.addf
func.func @sum_of_doubles(%a: tensor<32xf64>, %c: tensor<f64>) -> tensor<f64> {
  %y = linalg.reduce { arith.addf } ins(%a : tensor<32xf64>) outs(%c : tensor<f64>) dimensions = [0]
  return %y : tensor<f64>
}

// CHECK-LABEL: @running_product(
// CHECK: {wide}
func.func @running_product(%x: !v, %one: f32) -> !v {
  %y = refold.scan (%x : !v) axis 0 from(%one : f32) combine(%a: f32, %b: f32) {
    %product = arith.mulf %a, %b : f32
    refold.yield %product : f32
  }
  return %y : !v
}
