// Each differs in one thing from the first function, or from a slice of fires.mlir.

// DEFINE: %{l2} = 4095
// DEFINE: %{tier} = cat %S/../Inputs/squares.mlir %s \
// DEFINE:   | tensor-opt --refold-import --refold-attach-target=l2-bytes=%{l2} --refold-tier
// RUN: %{tier}='split-seams fp-reorder explain' 2> %t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK < %t

// The first function stays too if its terms may not be reordered, or its square fits in L2.
// RUN: %{tier}=split-seams | FileCheck %s --check-prefix=WHOLE
// REDEFINE: %{l2} = 4096
// RUN: %{tier}='split-seams fp-reorder' | FileCheck %s --check-prefix=WHOLE
// WHOLE-LABEL: @split(
// WHOLE: reduce %r1 = 34
// WHOLE-LABEL: @near_square(

!joined = tensor<32x34xf32>

// REMARK: split-seams: applied: a reduction takes the pieces of a square apart
// CHECK-LABEL: @split(
// CHECK-NOT: = 34
func.func @split(%q: !tokens, %k: !tokens, %start: !row) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %joined = tensor.concat dim(1) %s, %q : (!square, !tokens) -> !joined
  %y = linalg.reduce { arith.addf } ins(%joined : !joined) outs(%start : !row) dimensions = [1]
  return %y : !row
}

// CHECK-LABEL: @near_square(
// CHECK: reduce %r1 = 34
func.func @near_square(%a: tensor<32x8xf32>, %b: tensor<8x32xf32>, %q: !tokens, %start: !row) -> !row {
  %zeros = arith.constant dense<0.0> : !square
  %s = linalg.matmul ins(%a, %b : tensor<32x8xf32>, tensor<8x32xf32>) outs(%zeros : !square) -> !square
  %joined = tensor.concat dim(1) %s, %q : (!square, !tokens) -> !joined
  %y = linalg.reduce { arith.addf } ins(%joined : !joined) outs(%start : !row) dimensions = [1]
  return %y : !row
}

// CHECK-LABEL: @square_is_a_result(
// CHECK: reduce %r1 = 34
func.func @square_is_a_result(%q: !tokens, %k: !tokens, %start: !row) -> (!row, !square) {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %joined = tensor.concat dim(1) %s, %q : (!square, !tokens) -> !joined
  %y = linalg.reduce { arith.addf } ins(%joined : !joined) outs(%start : !row) dimensions = [1]
  return %y, %s : !row, !square
}

// REMARK: split-seams: declined: its terms have to stay in order
// CHECK-LABEL: @product(
// CHECK: reduce %r1 = 34
func.func @product(%q: !tokens, %k: !tokens, %start: !row) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %joined = tensor.concat dim(1) %s, %q : (!square, !tokens) -> !joined
  %y = linalg.reduce { arith.mulf } ins(%joined : !joined) outs(%start : !row) dimensions = [1]
  return %y : !row
}

// REMARK: split-seams: declined: its terms have to stay in order
// CHECK-LABEL: @unknown_combiner(
// CHECK: reduce %r1 = 34
func.func @unknown_combiner(%q: !tokens, %k: !tokens, %start: !row) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %joined = tensor.concat dim(1) %s, %q : (!square, !tokens) -> !joined
  %y = linalg.reduce { math.atan2 } ins(%joined : !joined) outs(%start : !row) dimensions = [1]
  return %y : !row
}

// REMARK: split-seams: declined: its terms have to stay in order
// CHECK-LABEL: @pinned_sum(
// CHECK: reduce %r1 = 34
func.func @pinned_sum(%q: !tokens, %k: !tokens, %start: f32) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %joined = tensor.concat dim(1) %s, %q : (!square, !tokens) -> !joined
  %y = refold.map_reduce (%i = 32, reduce %j = 34) ins(%x = %joined[%i, %j] : !joined) {
    refold.yield %x : f32
  } from(%start : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i] : !row) {pinned}
  return %y : !row
}

// CHECK-LABEL: @slices_overlap(
// CHECK: %[[S:.*]] = refold.map_reduce_post (%i0 = 32, %i1 = 32,
// CHECK: %[[S]][%i0, %i1 + 1]
func.func @slices_overlap(%q: !tokens, %k: !tokens, %start: !row) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %left = tensor.extract_slice %s[0, 0] [32, 31] [1, 1] : !square to tensor<32x31xf32>
  %right = tensor.extract_slice %s[0, 1] [32, 31] [1, 1] : !square to tensor<32x31xf32>
  %steps = arith.subf %right, %left : tensor<32x31xf32>
  %y = linalg.reduce { arith.addf } ins(%steps : tensor<32x31xf32>) outs(%start : !row) dimensions = [1]
  return %y : !row
}

// CHECK-LABEL: @diagonal_is_no_slice(
// CHECK: %[[S:.*]] = refold.map_reduce_post (%i0 = 32, %i1 = 32,
// CHECK: %[[S]][%i0, %i0]
func.func @diagonal_is_no_slice(%q: !tokens, %k: !tokens) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %y = call @diagonal_of(%s) : (!square) -> !row
  return %y : !row
}
