// RUN: tensor-opt %s --refold-import --refold-tier=fp-reorder --refold-choose-rounding | FileCheck %s
// RUN: tensor-opt %s --refold-import --refold-choose-rounding \
// RUN:   | FileCheck %s --check-prefix=DIVIDES --implicit-check-not=arith.mulf
// RUN: tensor-opt %s --refold-import --refold-attach-target=arch=sm_80 --refold-tier=fp-reorder \
// RUN:   --refold-choose-rounding | FileCheck %s --check-prefix=DIVIDES --implicit-check-not=arith.mulf

// DIVIDES: arith.divf

// CHECK-LABEL: @weights(
// CHECK: arith.divf
// CHECK-NEXT: refold.yield
// CHECK-NEXT: tensor<4xf32>
// CHECK-NOT: arith.divf
func.func @weights(%x: tensor<4x32xf32>, %start: tensor<4xf32>) -> tensor<4x32xf32> {
  %e = math.exp %x : tensor<4x32xf32>
  %s = linalg.reduce { arith.addf } ins(%e : tensor<4x32xf32>) outs(%start : tensor<4xf32>) dimensions = [1]
  %wide = linalg.broadcast ins(%s : tensor<4xf32>) outs(%x : tensor<4x32xf32>) dimensions = [1]
  %p = arith.divf %e, %wide : tensor<4x32xf32>
  return %p : tensor<4x32xf32>
}

// CHECK-LABEL: @exact_terms(
// CHECK: arith.divf
// CHECK-NEXT: refold.yield
// CHECK-NEXT: tensor<4x32xf32>
func.func @exact_terms(%x: tensor<4x32xf32>, %start: tensor<4xf32>) -> tensor<4x32xf32> {
  %e = math.absf %x : tensor<4x32xf32>
  %s = linalg.reduce { arith.addf } ins(%e : tensor<4x32xf32>) outs(%start : tensor<4xf32>) dimensions = [1]
  %wide = linalg.broadcast ins(%s : tensor<4xf32>) outs(%x : tensor<4x32xf32>) dimensions = [1]
  %p = arith.divf %e, %wide : tensor<4x32xf32>
  return %p : tensor<4x32xf32>
}

// CHECK-LABEL: @over_a_maximum(
// CHECK: arith.divf
// CHECK-NEXT: refold.yield
// CHECK-NEXT: tensor<4x32xf32>
func.func @over_a_maximum(%x: tensor<4x32xf32>, %start: tensor<4xf32>) -> tensor<4x32xf32> {
  %e = math.exp %x : tensor<4x32xf32>
  %s = linalg.reduce { arith.maximumf } ins(%e : tensor<4x32xf32>) outs(%start : tensor<4xf32>) dimensions = [1]
  %wide = linalg.broadcast ins(%s : tensor<4xf32>) outs(%x : tensor<4x32xf32>) dimensions = [1]
  %p = arith.divf %e, %wide : tensor<4x32xf32>
  return %p : tensor<4x32xf32>
}

// CHECK-LABEL: @short_rows(
// CHECK: arith.divf
// CHECK-NEXT: refold.yield
// CHECK-NEXT: tensor<4x8xf32>
func.func @short_rows(%x: tensor<4x8xf32>, %start: tensor<4xf32>) -> tensor<4x8xf32> {
  %e = math.exp %x : tensor<4x8xf32>
  %s = linalg.reduce { arith.addf } ins(%e : tensor<4x8xf32>) outs(%start : tensor<4xf32>) dimensions = [1]
  %wide = linalg.broadcast ins(%s : tensor<4xf32>) outs(%x : tensor<4x8xf32>) dimensions = [1]
  %p = arith.divf %e, %wide : tensor<4x8xf32>
  return %p : tensor<4x8xf32>
}

// CHECK-LABEL: @pinned(
// CHECK: arith.divf
// CHECK-NEXT: refold.yield
// CHECK-NEXT: tensor<4x32xf32>
func.func @pinned(%x: tensor<4x32xf32>, %start: tensor<4xf32>) -> tensor<4x32xf32> {
  %e = math.exp %x : tensor<4x32xf32>
  %s = linalg.reduce { arith.addf } ins(%e : tensor<4x32xf32>) outs(%start : tensor<4xf32>) dimensions = [1]
  %p = refold.map_reduce (%i = 4, %j = 32) ins(%a = %e[%i, %j] : tensor<4x32xf32>, %b = %s[%i] : tensor<4xf32>) {
    %quotient = arith.divf %a, %b : f32
    refold.yield %quotient : f32
  } outs([%i, %j] : tensor<4x32xf32>) {pinned}
  return %p : tensor<4x32xf32>
}
