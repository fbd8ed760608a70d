// No square is left. values.mlir runs these.

// DEFINE: %{tier} = cat %S/../Inputs/squares.mlir %s | tensor-opt --refold-import --refold-tier
// RUN: %{tier}='recompute recompute-block=5 fp-reorder' \
// RUN:   | FileCheck %s --implicit-check-not=32x32xf32 --implicit-check-not=refold.loop

// dK and dV are states, and dQ is an output. A block has its two products once.

// CHECK-LABEL: @attention_gradient(
// CHECK: refold.loop {{.*}} = 32 by 5
// CHECK-COUNT-5: reduce %
// CHECK-NOT: reduce %
// CHECK: return
func.func @attention_gradient(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens, %m: !row, %l: !row)
    -> (!tokens, !tokens, !tokens) attributes {no_inline} {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %visible = call @causal() : () -> !mask
  %p = call @weights(%s, %visible, %m, %l) : (!square, !mask, !row, !row) -> !square
  %dp = call @scores(%do, %v) : (!tokens, !tokens) -> !square
  %ds = arith.mulf %p, %dp : !square
  %dq = call @mix(%ds, %k) : (!square, !tokens) -> !tokens
  %dk = call @mix_back(%ds, %q) : (!square, !tokens) -> !tokens
  %dv = call @mix_back(%p, %do) : (!square, !tokens) -> !tokens
  return %dq, %dk, %dv : !tokens, !tokens, !tokens
}

// CHECK-LABEL: @sums_along_both_sides(
// CHECK: refold.loop
// CHECK-NOT: pinned
// CHECK: refold.accumulate
// CHECK-NEXT: arith.addf
func.func @sums_along_both_sides(%q: !tokens, %k: !tokens) -> !row attributes {no_inline} {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %y = call @both_sums(%s) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @minima_with_initial_values(
// CHECK: refold.loop
// CHECK: refold.accumulate
// CHECK-NEXT: arith.minimumf
func.func @minima_with_initial_values(%q: !tokens, %k: !tokens, %start: !row) -> (!row, !row)
    attributes {no_inline} {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %rows = linalg.reduce { arith.minimumf } ins(%s : !square) outs(%start : !row) dimensions = [1]
  %columns = linalg.reduce { arith.minimumf } ins(%s : !square) outs(%start : !row) dimensions = [0]
  return %rows, %columns : !row, !row
}

// Both loops compute the scores, which have to agree.

// CHECK-LABEL: @reader_waits_for_another(
// CHECK: refold.loop
// CHECK: pinned
// CHECK: refold.loop
// CHECK: pinned
func.func @reader_waits_for_another(%q: !tokens, %k: !tokens) -> !row attributes {no_inline} {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %rows = call @row_sums(%s) : (!square) -> !row
  %spread = call @by_row(%rows) : (!row) -> !square
  %scaled = arith.mulf %s, %spread : !square
  %y = call @column_sums(%scaled) : (!square) -> !row
  return %y : !row
}

// A sum over both sides keeps one of them in the loop, so that tiles do not meet in it.

// CHECK-LABEL: @total(
// CHECK: refold.loop {{.*}} carry(%{{[^ ]*}} = %{{[^ ]*}} : tensor<32xf64>)
// CHECK: outs([] : tensor<f32>)
func.func @total(%q: !tokens, %k: !tokens) -> tensor<f32> attributes {no_inline} {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %start = arith.constant dense<1000.0> : tensor<f32>
  %y = linalg.reduce { arith.addf } ins(%s : !square) outs(%start : tensor<f32>) dimensions = [0, 1]
  return %y : tensor<f32>
}

// A square that is a result too is written by the same loop.

// CHECK-LABEL: @square_is_a_result(
// CHECK-SAME: tensor<32x32xf32>
// CHECK: outs({{.*}} : tensor<32x32xf32>)
// CHECK: %[[LOOP:.*]]:2 = refold.loop {{.*}}tensor<32x32xf32>
// CHECK: refold.accumulate {{.*}} into tensor<32x32xf32>
// CHECK: refold.yield {{.*}}tensor<32x32xf32>
// CHECK: return %[[LOOP]]#1, {{.*}}tensor<32x32xf32>
func.func @square_is_a_result(%q: !tokens, %k: !tokens) -> (!square, !row) attributes {no_inline} {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %lower = call @tril(%s) : (!square) -> !square
  %y = call @column_sums(%lower) : (!square) -> !row
  return %lower, %y : !square, !row
}

// CHECK-LABEL: @mask_of_data(
// CHECK: refold.loop
func.func @mask_of_data(%q: !tokens, %k: !tokens, %visible: !mask, %m: !row, %l: !row) -> !tokens
    attributes {no_inline} {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %p = call @weights(%s, %visible, %m, %l) : (!square, !mask, !row, !row) -> !square
  %y = call @mix(%p, %k) : (!square, !tokens) -> !tokens
  return %y : !tokens
}

// CHECK-LABEL: @dynamic(
// CHECK-NOT: outs({{.*}} : tensor<?x?xf32>)
// CHECK: refold.loop {{.*}} = %{{.*}} by 5
func.func @dynamic(%q: tensor<?x2xf32>, %k: tensor<?x2xf32>, %a: tensor<?xf32>, %b: tensor<?xf32>)
    -> (tensor<?xf32>, tensor<?xf32>) attributes {no_inline} {
  %zero = arith.constant 0.0 : f32
  %first = arith.constant 0 : index
  %n = tensor.dim %q, %first : tensor<?x2xf32>
  %m = tensor.dim %k, %first : tensor<?x2xf32>
  %zeros = tensor.splat %zero[%n, %m] : tensor<?x?xf32>
  %s = linalg.contract indexing_maps = [#query, #key, #score]
      ins(%q, %k : tensor<?x2xf32>, tensor<?x2xf32>) outs(%zeros : tensor<?x?xf32>) -> tensor<?x?xf32>
  %rows = linalg.reduce { arith.addf } ins(%s : tensor<?x?xf32>) outs(%a : tensor<?xf32>) dimensions = [1]
  %columns = linalg.reduce { arith.addf } ins(%s : tensor<?x?xf32>) outs(%b : tensor<?xf32>) dimensions = [0]
  return %rows, %columns : tensor<?xf32>, tensor<?xf32>
}

// A few elements need no loop.

// CHECK-LABEL: @diagonal(
// CHECK-NEXT: arith.constant
// CHECK-NEXT: (%i0 = 32, reduce %r1 = 2) {{.*}}%arg0[%i0, %r1] {{.*}} %arg1[%i0, %r1]
// CHECK-NOT: pinned
func.func @diagonal(%q: !tokens, %k: !tokens) -> !row attributes {no_inline} {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %y = call @diagonal_of(%s) : (!square) -> !row
  return %y : !row
}

// The maximum may be compared with the label's score, so both products are pinned.

// CHECK-LABEL: @label_and_maximum(
// CHECK-DAG: outs([%i0] : tensor<32xf32>) {{.*}}pinned
// CHECK-DAG: refold.loop
// CHECK-DAG: outs([%i0, %i1] : {{.*}}pinned
func.func @label_and_maximum(%q: !tokens, %k: !tokens, %labels: tensor<32xindex>, %start: !row)
    -> (!row, !row) attributes {no_inline} {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %picked = tensor.generate {
  ^bb0(%i: index):
    %label = tensor.extract %labels[%i] : tensor<32xindex>
    %score = tensor.extract %s[%i, %label] : !square
    tensor.yield %score : f32
  } : !row
  %top = linalg.reduce { arith.maximumf } ins(%s : !square) outs(%start : !row) dimensions = [1]
  return %picked, %top : !row, !row
}
