// Each differs in one thing from a function of fires.mlir, and keeps its square.

// RUN: cat %S/../Inputs/squares.mlir %s \
// RUN:   | tensor-opt --refold-import --refold-tier='recompute recompute-block=5 fp-reorder' \
// RUN:   | FileCheck %s --implicit-check-not=refold.loop

// CHECK-LABEL: @no_larger_than_its_factors(
// CHECK: outs({{.*}} : tensor<32x32xf32>)
func.func @no_larger_than_its_factors(%q: tensor<32x16xf32>, %k: tensor<16x32xf32>) -> !row {
  %zeros = arith.constant dense<0.0> : !square
  %s = linalg.matmul ins(%q, %k : tensor<32x16xf32>, tensor<16x32xf32>) outs(%zeros : !square) -> !square
  %y = call @both_sums(%s) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @given_whole(
// CHECK: math.exp
// CHECK: outs({{.*}} : tensor<32x32xf32>)
func.func @given_whole(%x: !square) -> !row {
  %s = math.exp %x : !square
  %y = call @both_sums(%s) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @pinned_sum(
// CHECK: outs({{.*}} : tensor<32x32xf32>)
func.func @pinned_sum(%q: !tokens, %k: !tokens) -> !row {
  %zero = arith.constant 0.0 : f32
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %y = refold.map_reduce (%i = 32, reduce %j = 32) ins(%x = %s[%i, %j] : !square) {
    refold.yield %x : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i] : !row) {pinned}
  return %y : !row
}

// Blocks would change the order of its terms.

// CHECK-LABEL: @total_with_an_unknown_combiner(
// CHECK: outs({{.*}} : tensor<32x32xf32>)
func.func @total_with_an_unknown_combiner(%q: !tokens, %k: !tokens, %start: tensor<f32>) -> tensor<f32> {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %y = linalg.reduce { math.atan2 } ins(%s : !square) outs(%start : tensor<f32>) dimensions = [0, 1]
  return %y : tensor<f32>
}

// CHECK-LABEL: @diagonal_of_a_result(
// CHECK: %[[S:.*]] = refold.map_reduce_post (%i0 = 32, %i1 = 32,
// CHECK: %[[S]][%i0, %i0]
func.func @diagonal_of_a_result(%q: !tokens, %k: !tokens) -> (!row, !square) {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %y = call @diagonal_of(%s) : (!square) -> !row
  return %y, %s : !row, !square
}

// CHECK-LABEL: @many_labels(
// CHECK: %[[S:.*]] = refold.map_reduce_post (%i0 = 32, %i1 = 32,
// CHECK: tensor.extract %[[S]]
func.func @many_labels(%q: !tokens, %k: !tokens, %labels: tensor<32x9xindex>) -> tensor<32x9xf32> {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %y = tensor.generate {
  ^bb0(%i: index, %n: index):
    %label = tensor.extract %labels[%i, %n] : tensor<32x9xindex>
    %score = tensor.extract %s[%i, %label] : !square
    tensor.yield %score : f32
  } : tensor<32x9xf32>
  return %y : tensor<32x9xf32>
}

// CHECK-LABEL: @label_among_padded_keys(
// CHECK: %[[S:.*]] = refold.map_reduce_post (%i0 = 32, %i1 = 32,
// CHECK: tensor.extract %[[S]]
func.func @label_among_padded_keys(%q: !tokens, %few: tensor<30x2xf32>, %labels: tensor<32xindex>) -> !row {
  %zero = arith.constant 0.0 : f32
  %k = tensor.pad %few low[0, 0] high[2, 0] {
  ^bb0(%j: index, %d: index):
    tensor.yield %zero : f32
  } : tensor<30x2xf32> to !tokens
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %y = tensor.generate {
  ^bb0(%i: index):
    %label = tensor.extract %labels[%i] : tensor<32xindex>
    %score = tensor.extract %s[%i, %label] : !square
    tensor.yield %score : f32
  } : !row
  return %y : !row
}
