// A block is skipped where a mask makes the terms of all readers zero.

// DEFINE: %{tier} = cat %S/../Inputs/squares.mlir %s | tensor-opt --refold-import --refold-tier
// RUN: %{tier}='recompute recompute-block=8 fp-reorder' \
// RUN:   | FileCheck %s --implicit-check-not=' if %'
// RUN: %{tier}='recompute recompute-block=8 fp-reorder training' | FileCheck %s --check-prefix=TRAINING

// TRAINING-LABEL: @selected(
// TRAINING-NOT: tensor<i1>
// CHECK-LABEL: @selected(
// CHECK: refold.yield {{.*}} if %
func.func @selected(%q: !tokens, %k: !tokens) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %lower = call @tril(%s) : (!square) -> !square
  %y = call @both_sums(%lower) : (!square) -> !row
  return %y : !row
}

// In training, a mask of data could hide a NaN in Q or K from every row.

// TRAINING-LABEL: @selected_by_data(
// TRAINING-COUNT-2: outs([] : tensor<i1>)
// TRAINING: refold.loop
// CHECK-LABEL: @selected_by_data(
// CHECK-NOT: tensor<i1>
// CHECK: refold.yield {{.*}} if %
func.func @selected_by_data(%q: !tokens, %k: !tokens, %visible: !mask) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %kept = call @keep(%s, %visible) : (!square, !mask) -> !square
  %y = call @both_sums(%kept) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @selected_by_the_scores(
// CHECK: refold.loop
func.func @selected_by_the_scores(%q: !tokens, %k: !tokens) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %zeros = arith.constant dense<0.0> : !square
  %positive = arith.cmpf ogt, %s, %zeros : !square
  %kept = call @keep(%s, %positive) : (!square, !mask) -> !square
  %y = call @both_sums(%kept) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @one_reader_has_no_mask(
// CHECK: refold.loop
func.func @one_reader_has_no_mask(%q: !tokens, %k: !tokens) -> (!row, !row) {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %lower = call @tril(%s) : (!square) -> !square
  %y = call @row_sums(%lower) : (!square) -> !row
  %z = call @column_sums(%s) : (!square) -> !row
  return %y, %z : !row, !row
}

// CHECK-LABEL: @multiplied(
// CHECK: arith.cmpf une
// CHECK: refold.yield {{.*}} if %
func.func @multiplied(%q: !tokens, %k: !tokens, %factors: !square) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %kept = arith.mulf %s, %factors : !square
  %y = call @both_sums(%kept) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @zero_survives_tanh(
// CHECK: refold.yield {{.*}} if %
func.func @zero_survives_tanh(%q: !tokens, %k: !tokens) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %lower = call @tril(%s) : (!square) -> !square
  %mapped = math.tanh %lower : !square
  %y = call @both_sums(%mapped) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @zero_does_not_survive_exp(
// CHECK: refold.loop
func.func @zero_does_not_survive_exp(%q: !tokens, %k: !tokens) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %lower = call @tril(%s) : (!square) -> !square
  %mapped = math.exp %lower : !square
  %y = call @both_sums(%mapped) : (!square) -> !row
  return %y : !row
}

// No row of a causal mask is empty, so the test needs no statistics.

// CHECK-LABEL: @weight_times_gradient(
// CHECK-NOT: arith.cmpf
// CHECK: refold.yield {{.*}} if %
func.func @weight_times_gradient(%q: !tokens, %k: !tokens, %m: !row, %l: !row) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %visible = call @causal() : () -> !mask
  %p = call @weights(%s, %visible, %m, %l) : (!square, !mask, !row, !row) -> !square
  %terms = arith.mulf %p, %s : !square
  %y = call @both_sums(%terms) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @weight_times_its_logarithm(
// CHECK: refold.loop
func.func @weight_times_its_logarithm(%q: !tokens, %k: !tokens, %m: !row, %l: !row) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %visible = call @causal() : () -> !mask
  %p = call @weights(%s, %visible, %m, %l) : (!square, !mask, !row, !row) -> !square
  %log = math.log %p : !square
  %terms = arith.mulf %p, %log : !square
  %y = call @both_sums(%terms) : (!square) -> !row
  return %y : !row
}

// A block runs if a row's maximum is -inf or its sum is 0, since its weights are then NaN.

// CHECK-LABEL: @row_may_be_empty(
// CHECK-DAG: arith.cmpf ule
// CHECK-DAG: arith.cmpf ueq
// CHECK: refold.yield {{.*}} if %
func.func @row_may_be_empty(%q: !tokens, %k: !tokens, %visible: !mask, %m: !row, %l: !row) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %p = call @weights(%s, %visible, %m, %l) : (!square, !mask, !row, !row) -> !square
  %y = call @both_sums(%p) : (!square) -> !row
  return %y : !row
}

// The first guard tests only indices, and spares the scan of the data.

// CHECK-LABEL: @indices_and_data(
// CHECK: refold.yield {{.*}} if %{{[0-9]+}}, %
func.func @indices_and_data(%q: !tokens, %k: !tokens, %visible: !mask) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %lower = call @tril(%s) : (!square) -> !square
  %kept = call @keep(%lower, %visible) : (!square, !mask) -> !square
  %y = call @both_sums(%kept) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @maximum_over_minus_infinity(
// CHECK: refold.yield {{.*}} if %
func.func @maximum_over_minus_infinity(%q: !tokens, %k: !tokens, %visible: !mask, %start: !row) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %fill = arith.constant dense<0xFF800000> : !square
  %masked = arith.select %visible, %s, %fill : !mask, !square
  %y = linalg.reduce { arith.maximumf } ins(%masked : !square) outs(%start : !row) dimensions = [1]
  return %y : !row
}

// CHECK-LABEL: @minimum_over_minus_infinity(
// CHECK: refold.loop
func.func @minimum_over_minus_infinity(%q: !tokens, %k: !tokens, %visible: !mask, %start: !row) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %fill = arith.constant dense<0xFF800000> : !square
  %masked = arith.select %visible, %s, %fill : !mask, !square
  %y = linalg.reduce { arith.minimumf } ins(%masked : !square) outs(%start : !row) dimensions = [1]
  return %y : !row
}

// An added mask may be finite, so a second guard looks at the scores too.

// CHECK-LABEL: @added_mask(
// CHECK: arith.constant -5.000000e+03
// CHECK: refold.yield {{.*}} if %{{[0-9]+}}, %
func.func @added_mask(%q: !tokens, %k: !tokens, %bias: !square, %m: !row) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %maxima = call @by_row(%m) : (!row) -> !square
  %masked = arith.addf %s, %bias : !square
  %shifted = arith.subf %masked, %maxima : !square
  %p = math.exp %shifted : !square
  %y = call @both_sums(%p) : (!square) -> !row
  return %y : !row
}

func.func private @divide_where(%s: !square, %l: !row, %flags: !mask) -> !row {
  %divisors = call @by_row(%l) : (!row) -> !square
  %quotients = arith.divf %s, %divisors : !square
  %kept = call @keep(%quotients, %flags) : (!square, !mask) -> !square
  %y = call @both_sums(%kept) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @flag_of_a_divisor(
// CHECK: refold.loop
func.func @flag_of_a_divisor(%q: !tokens, %k: !tokens, %l: !row, %live: tensor<32xi1>) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %empty = tensor.empty() : !mask
  %flags = linalg.broadcast ins(%live : tensor<32xi1>) outs(%empty : !mask) dimensions = [1]
  %y = call @divide_where(%s, %l, %flags) : (!square, !row, !mask) -> !row
  return %y : !row
}

// CHECK-LABEL: @flag_of_the_other_side(
// CHECK: refold.yield {{.*}} if %
func.func @flag_of_the_other_side(%q: !tokens, %k: !tokens, %l: !row, %live: tensor<32xi1>) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %empty = tensor.empty() : !mask
  %flags = linalg.broadcast ins(%live : tensor<32xi1>) outs(%empty : !mask) dimensions = [0]
  %y = call @divide_where(%s, %l, %flags) : (!square, !row, !mask) -> !row
  return %y : !row
}
