// Each differs in one thing from the first function. The others keep their sum over a square.

// RUN: cat %S/../Inputs/squares.mlir %s \
// RUN:   | tensor-opt --refold-import --refold-tier='exchange-sums explain' 2> %t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not=exchange-sums: < %t

// REMARK: exchange-sums: applied: a sum over a square follows from a sum that exists
// CHECK-LABEL: @exchanged(
// CHECK-NOT: reduce %r1 = 32
func.func @exchanged(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens) -> (!tokens, !row) {
  %p = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %o = call @mix(%p, %v) : (!square, !tokens) -> !tokens
  %d = call @weighted_products(%p, %do, %v) : (!square, !tokens, !tokens) -> !row
  return %o, %d : !tokens, !row
}

// CHECK-LABEL: @other_values(
// CHECK: (%i0 = 32, reduce %r1 = 32)
func.func @other_values(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens) -> (!tokens, !row) {
  %p = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %o = call @mix(%p, %k) : (!square, !tokens) -> !tokens
  %d = call @weighted_products(%p, %do, %v) : (!square, !tokens, !tokens) -> !row
  return %o, %d : !tokens, !row
}

// CHECK-LABEL: @other_side(
// CHECK: (%i0 = 32, reduce %r1 = 32)
func.func @other_side(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens) -> (!tokens, !row) {
  %p = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %o = call @mix_back(%p, %v) : (!square, !tokens) -> !tokens
  %d = call @weighted_products(%p, %do, %v) : (!square, !tokens, !tokens) -> !row
  return %o, %d : !tokens, !row
}

// CHECK-LABEL: @existing_sum_has_a_bias(
// CHECK: (%i0 = 32, reduce %r1 = 32)
func.func @existing_sum_has_a_bias(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens) -> (!tokens, !row) {
  %p = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %o = linalg.matmul ins(%p, %v : !square, !tokens) outs(%q : !tokens) -> !tokens
  %d = call @weighted_products(%p, %do, %v) : (!square, !tokens, !tokens) -> !row
  return %o, %d : !tokens, !row
}

// CHECK-LABEL: @product_has_a_bias(
// CHECK: (%i0 = 32, reduce %r1 = 32)
func.func @product_has_a_bias(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens) -> (!tokens, !row) {
  %p = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %o = call @mix(%p, %v) : (!square, !tokens) -> !tokens
  %ones = arith.constant dense<1.0> : !square
  %s = linalg.contract indexing_maps = [#query, #key, #score]
      ins(%do, %v : !tokens, !tokens) outs(%ones : !square) -> !square
  %terms = arith.mulf %p, %s : !square
  %d = call @row_sums(%terms) : (!square) -> !row
  return %o, %d : !tokens, !row
}

// CHECK-LABEL: @product_is_a_divisor(
// CHECK: (%i0 = 32, reduce %r1 = 32)
func.func @product_is_a_divisor(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens) -> (!tokens, !row) {
  %p = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %o = call @mix(%p, %v) : (!square, !tokens) -> !tokens
  %s = call @scores(%do, %v) : (!tokens, !tokens) -> !square
  %terms = arith.divf %p, %s : !square
  %d = call @row_sums(%terms) : (!square) -> !row
  return %o, %d : !tokens, !row
}

// CHECK-LABEL: @only_existing_sum_is_masked(
// CHECK: (%i0 = 32, reduce %r1 = 32)
func.func @only_existing_sum_is_masked(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens) -> (!tokens, !row) {
  %p = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %w = call @tril(%p) : (!square) -> !square
  %o = call @mix(%w, %v) : (!square, !tokens) -> !tokens
  %d = call @weighted_products(%p, %do, %v) : (!square, !tokens, !tokens) -> !row
  return %o, %d : !tokens, !row
}

// CHECK-LABEL: @only_new_sum_is_masked(
// CHECK: (%i0 = 32, reduce %r1 = 32)
func.func @only_new_sum_is_masked(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens) -> (!tokens, !row) {
  %p = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %w = call @tril(%p) : (!square) -> !square
  %o = call @mix(%p, %v) : (!square, !tokens) -> !tokens
  %d = call @weighted_products(%w, %do, %v) : (!square, !tokens, !tokens) -> !row
  return %o, %d : !tokens, !row
}

// CHECK-LABEL: @existing_factor_may_be_zero(
// CHECK: (%i0 = 32, reduce %r1 = 32)
func.func @existing_factor_may_be_zero(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens, %x: !row)
    -> (!tokens, !row) {
  %p = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %factors = call @by_row(%x) : (!row) -> !square
  %w = arith.mulf %p, %factors : !square
  %o = call @mix(%w, %v) : (!square, !tokens) -> !tokens
  %d = call @weighted_products(%p, %do, %v) : (!square, !tokens, !tokens) -> !row
  return %o, %d : !tokens, !row
}

// CHECK-LABEL: @existing_divisor_may_be_zero(
// CHECK: (%i0 = 32, reduce %r1 = 32)
func.func @existing_divisor_may_be_zero(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens, %x: !row)
    -> (!tokens, !row) {
  %p = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %divisors = call @by_row(%x) : (!row) -> !square
  %w = arith.divf %p, %divisors : !square
  %o = call @mix(%w, %v) : (!square, !tokens) -> !tokens
  %d = call @weighted_products(%p, %do, %v) : (!square, !tokens, !tokens) -> !row
  return %o, %d : !tokens, !row
}

// CHECK-LABEL: @existing_sum_is_narrower(
// CHECK: (%i0 = 32, reduce %r1 = 32)
func.func @existing_sum_is_narrower(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens) -> (!tokens, !row) {
  %p = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %halves = arith.truncf %p : !square to tensor<32x32xf16>
  %w = arith.extf %halves : tensor<32x32xf16> to !square
  %o = call @mix(%w, %v) : (!square, !tokens) -> !tokens
  %d = call @weighted_products(%p, %do, %v) : (!square, !tokens, !tokens) -> !row
  return %o, %d : !tokens, !row
}

// CHECK-LABEL: @factor_of_the_column(
// CHECK: (%i0 = 32, reduce %r1 = 32)
func.func @factor_of_the_column(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens, %x: !row) -> (!tokens, !row) {
  %p = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %factors = call @by_column(%x) : (!row) -> !square
  %w = arith.mulf %p, %factors : !square
  %o = call @mix(%p, %v) : (!square, !tokens) -> !tokens
  %d = call @weighted_products(%w, %do, %v) : (!square, !tokens, !tokens) -> !row
  return %o, %d : !tokens, !row
}

// CHECK-LABEL: @pinned_sum(
// CHECK: (%i0 = 32, reduce %r1 = 32)
func.func @pinned_sum(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens) -> (!tokens, !row) {
  %p = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %o = call @mix(%p, %v) : (!square, !tokens) -> !tokens
  %zero = arith.constant 0.0 : f32
  %s = call @scores(%do, %v) : (!tokens, !tokens) -> !square
  %terms = arith.mulf %p, %s : !square
  %d = refold.map_reduce (%i = 32, reduce %j = 32) ins(%x = %terms[%i, %j] : !square) {
    refold.yield %x : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i] : !row) {pinned}
  return %o, %d : !tokens, !row
}

// REMARK: exchange-sums: declined: the sum that it could reuse needs its result
// CHECK-LABEL: @existing_sum_needs_this_one(
// CHECK: (%i0 = 32, reduce %r1 = 32)
func.func @existing_sum_needs_this_one(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens) -> (!tokens, !row) {
  %p = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %d = call @weighted_products(%p, %do, %v) : (!square, !tokens, !tokens) -> !row
  %formula = call @mix(%p, %v) : (!square, !tokens) -> !tokens
  %o = linalg.broadcast ins(%d : !row) outs(%q : !tokens) dimensions = [1]
  refold.assume_equal %formula, %o : !tokens, !tokens
  return %o, %d : !tokens, !row
}
