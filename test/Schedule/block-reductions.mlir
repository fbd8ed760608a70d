// DEFINE: %{import} = tensor-opt %s --refold-import --refold-attach-target='arch=haswell cores=4'
// RUN: %{import} --refold-block-reductions \
// RUN:   | FileCheck %s --check-prefixes=CHECK,ORDERED --implicit-check-not=refold.loop --implicit-check-not=merge
// RUN: %{import} --refold-tier=fp-reorder --refold-choose-rounding --refold-block-reductions \
// RUN:   | FileCheck %s --check-prefixes=CHECK,REORDER --implicit-check-not=refold.loop

!left = tensor<64x8192xf32>
!right = tensor<8192x64xf32>
!square = tensor<64x64xf32>
#rows = affine_map<(i, j, b, t) -> (b, t, i)>
#columns = affine_map<(i, j, b, t) -> (b, t, j)>
#sum = affine_map<(i, j, b, t) -> (i, j)>

// Without the licence, each block goes on from the sum so far.
// CHECK-LABEL: @long_contraction(
// CHECK: refold.loop ({{.*}}) = 8192 by
// REORDER: } merge
func.func @long_contraction(%a: !left, %b: !right, %c: !square) -> !square {
  %y = linalg.matmul ins(%a, %b : !left, !right) outs(%c : !square) -> !square
  return %y : !square
}

// CHECK-LABEL: @short_contraction(
// CHECK: reduce %r2 = 64
func.func @short_contraction(%a: !square) -> !square {
  %y = linalg.matmul ins(%a, %a : !square, !square) outs(%a : !square) -> !square
  return %y : !square
}

// CHECK-LABEL: @one_operand_is_not_reused(
// CHECK: reduce %r1 = 8192
func.func @one_operand_is_not_reused(%a: !left, %x: tensor<8192xf32>, %c: tensor<64xf32>) -> tensor<64xf32> {
  %y = linalg.matvec ins(%a, %x : !left, tensor<8192xf32>) outs(%c : tensor<64xf32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}

// CHECK-LABEL: @producer_is_pulled(
// CHECK-NOT: math.exp
// CHECK: refold.loop
// CHECK: math.exp
func.func @producer_is_pulled(%a: !left, %b: !right, %c: !square) -> !square {
  %e = math.exp %a : !left
  %y = linalg.matmul ins(%e, %b : !left, !right) outs(%c : !square) -> !square
  return %y : !square
}

// CHECK-LABEL: @producer_with_two_readers_stays(
// CHECK: math.exp
// CHECK: refold.loop
// CHECK-NOT: math.exp
func.func @producer_with_two_readers_stays(%a: !left, %b: !right, %c: !square) -> (!square, !left) {
  %e = math.exp %a : !left
  %y = linalg.matmul ins(%e, %b : !left, !right) outs(%c : !square) -> !square
  return %y, %e : !square, !left
}

// CHECK-LABEL: @one_long_sum(
// REORDER: refold.loop
// REORDER: } merge
func.func @one_long_sum(%x: tensor<?xf32>, %c: tensor<f32>) -> tensor<f32> {
  %y = linalg.reduce { arith.addf } ins(%x : tensor<?xf32>) outs(%c : tensor<f32>) dimensions = [0]
  return %y : tensor<f32>
}

// CHECK-LABEL: @maximum_needs_no_licence(
// CHECK: refold.loop
// CHECK: } merge
func.func @maximum_needs_no_licence(%x: tensor<?xf32>, %c: tensor<f32>) -> tensor<f32> {
  %y = linalg.reduce { arith.maximumf } ins(%x : tensor<?xf32>) outs(%c : tensor<f32>) dimensions = [0]
  return %y : tensor<f32>
}

// CHECK-LABEL: @enough_sums_for_the_cores(
// CHECK: reduce %r1 = %
func.func @enough_sums_for_the_cores(%x: tensor<512x?xf32>, %c: tensor<512xf32>) -> tensor<512xf32> {
  %y = linalg.reduce { arith.addf } ins(%x : tensor<512x?xf32>) outs(%c : tensor<512xf32>) dimensions = [1]
  return %y : tensor<512xf32>
}

// CHECK-LABEL: @long_rows_are_streamed(
// CHECK: refold.loop ({{.*}}) = 128 by 4
// REORDER: } merge
func.func @long_rows_are_streamed(%x: tensor<2x128xf32>, %w: tensor<128x512xf32>, %c: tensor<2x512xf32>) -> tensor<2x512xf32> {
  %y = linalg.matmul ins(%x, %w : tensor<2x128xf32>, tensor<128x512xf32>) outs(%c : tensor<2x512xf32>) -> tensor<2x512xf32>
  return %y : tensor<2x512xf32>
}

// CHECK-LABEL: @short_rows_are_not(
// CHECK: reduce %r2 = 128
func.func @short_rows_are_not(%x: tensor<2x128xf32>, %w: tensor<128x64xf32>, %c: tensor<2x64xf32>) -> tensor<2x64xf32> {
  %y = linalg.matmul ins(%x, %w : tensor<2x128xf32>, tensor<128x64xf32>) outs(%c : tensor<2x64xf32>) -> tensor<2x64xf32>
  return %y : tensor<2x64xf32>
}

// CHECK-LABEL: @reused_rows_are_not(
// CHECK: reduce %r2 = 128
func.func @reused_rows_are_not(%x: tensor<16x128xf32>, %w: tensor<128x512xf32>, %c: tensor<16x512xf32>) -> tensor<16x512xf32> {
  %y = linalg.matmul ins(%x, %w : tensor<16x128xf32>, tensor<128x512xf32>) outs(%c : tensor<16x512xf32>) -> tensor<16x512xf32>
  return %y : tensor<16x512xf32>
}

// CHECK-LABEL: @few_rows_are_not(
// CHECK: reduce %r2 = 32
func.func @few_rows_are_not(%x: tensor<2x32xf32>, %w: tensor<32x512xf32>, %c: tensor<2x512xf32>) -> tensor<2x512xf32> {
  %y = linalg.matmul ins(%x, %w : tensor<2x32xf32>, tensor<32x512xf32>) outs(%c : tensor<2x512xf32>) -> tensor<2x512xf32>
  return %y : tensor<2x512xf32>
}

// A weight's gradient sums over a few sequences. One of those is too large a block, so the tokens are cut,
// which reorders the terms.

// CHECK-LABEL: @few_long_sequences(
// ORDERED: refold.loop ({{.*}}) = 2 by 1
// REORDER: refold.loop ({{.*}}) = 4096 by
// REORDER: } merge
func.func @few_long_sequences(%x: tensor<2x4096x64xf32>, %dy: tensor<2x4096x64xf32>, %c: !square) -> !square {
  %y = linalg.contract indexing_maps = [#rows, #columns, #sum]
      ins(%x, %dy : tensor<2x4096x64xf32>, tensor<2x4096x64xf32>) outs(%c : !square) -> !square
  return %y : !square
}

// CHECK-LABEL: @many_short_sequences(
// CHECK: refold.loop ({{.*}}) = 512 by
// REORDER: } merge
func.func @many_short_sequences(%x: tensor<512x16x64xf32>, %dy: tensor<512x16x64xf32>, %c: !square) -> !square {
  %y = linalg.contract indexing_maps = [#rows, #columns, #sum]
      ins(%x, %dy : tensor<512x16x64xf32>, tensor<512x16x64xf32>) outs(%c : !square) -> !square
  return %y : !square
}

// As in a batch norm. The 64 results make one task, unlike those of @one_operand_is_not_reused.
// CHECK-LABEL: @few_long_columns(
// REORDER: refold.loop ({{.*}}) = 8192 by 512
// REORDER: } merge
func.func @few_long_columns(%b: !right, %c: tensor<64xf32>) -> tensor<64xf32> {
  %y = linalg.reduce { arith.addf } ins(%b : !right) outs(%c : tensor<64xf32>) dimensions = [0]
  return %y : tensor<64xf32>
}
