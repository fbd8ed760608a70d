// rowsum(P * (dO V^T)) becomes rowsum(dO * O), where O = P V. values.mlir runs these.

// RUN: cat %S/../Inputs/squares.mlir %s | tensor-opt --refold-import --refold-tier=exchange-sums \
// RUN:   | FileCheck %s --implicit-check-not='reduce %r1 = 32' --implicit-check-not=assume_equal

// CHECK-LABEL: @plain(
// CHECK: %[[O:.*]] = refold.map_reduce_post (%i0 = 32, %i1 = 2, reduce %r2 = 32)
// CHECK: (%i0 = 32, reduce %r1 = 2) {{.*}}%[[O]][%i0, %r1]
// CHECK: {pinned}
func.func @plain(%p: !square, %v: !tokens, %do: !tokens) -> (!tokens, !row) attributes {no_inline} {
  %o = call @mix(%p, %v) : (!square, !tokens) -> !tokens
  %d = call @weighted_products(%p, %do, %v) : (!square, !tokens, !tokens) -> !row
  return %o, %d : !tokens, !row
}

// CHECK-LABEL: @existing_sum_comes_later(
// CHECK: %[[O:.*]] = refold.map_reduce_post (%i0 = 32, %i1 = 2, reduce %r2 = 32)
// CHECK: %[[O]][%i0, %r1]
func.func @existing_sum_comes_later(%p: !square, %v: !tokens, %do: !tokens) -> (!tokens, !row)
    attributes {no_inline} {
  %d = call @weighted_products(%p, %do, %v) : (!square, !tokens, !tokens) -> !row
  %o = call @mix(%p, %v) : (!square, !tokens) -> !tokens
  return %o, %d : !tokens, !row
}

// Only the existing sum has the scale, and only the new one the factor of the row.

// CHECK-LABEL: @masked_and_scaled(
// CHECK: arith.constant 2.500000e-01
// CHECK: (%i0 = 32, reduce %r1 = 2)
func.func @masked_and_scaled(%q: !tokens, %k: !tokens, %a: !row, %v: !tokens, %do: !tokens) -> (!tokens, !row)
    attributes {no_inline} {
  %fours = arith.constant dense<4.0> : !square
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %p = call @tril(%s) : (!square) -> !square
  %scaled = arith.mulf %p, %fours : !square
  %o = call @mix(%scaled, %v) : (!square, !tokens) -> !tokens
  %rows = call @by_row(%a) : (!row) -> !square
  %w = arith.mulf %p, %rows : !square
  %d = call @weighted_products(%w, %do, %v) : (!square, !tokens, !tokens) -> !row
  return %o, %d : !tokens, !row
}

// CHECK-LABEL: @saved(
// CHECK-NOT: %arg0[
// CHECK: %arg3[%i0, %r1]
// CHECK-NOT: %arg0[
func.func @saved(%p: !square, %v: !tokens, %do: !tokens, %o: !tokens) -> !row attributes {no_inline} {
  %formula = call @mix(%p, %v) : (!square, !tokens) -> !tokens
  refold.assume_equal %formula, %o : !tokens, !tokens
  %d = call @weighted_products(%p, %do, %v) : (!square, !tokens, !tokens) -> !row
  return %d : !row
}

// The promise only holds where its branch is taken.

// CHECK-LABEL: @saved_in_a_branch(
// CHECK: %[[O:.*]] = refold.map_reduce_post (%i0 = 32, %i1 = 2, reduce %r2 = 32)
// CHECK: %[[O]][%i0, %r1]
func.func @saved_in_a_branch(%p: !square, %v: !tokens, %do: !tokens, %o: !tokens, %holds: i1) -> !row {
  %formula = call @mix(%p, %v) : (!square, !tokens) -> !tokens
  scf.if %holds {
    refold.assume_equal %formula, %o : !tokens, !tokens
  }
  %d = call @weighted_products(%p, %do, %v) : (!square, !tokens, !tokens) -> !row
  return %d : !row
}
