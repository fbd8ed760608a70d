// An automatic block size has to pay. One that is given does not.

// DEFINE: %{tier} = cat %S/../Inputs/squares.mlir %s \
// DEFINE:   | tensor-opt --refold-import --refold-attach-target='arch=haswell block=8 l2-bytes=1024' --refold-tier
// RUN: %{tier}='recompute fp-reorder explain' 2> %t \
// RUN:   | FileCheck %s --check-prefixes=CHECK,AUTO --implicit-check-not=refold.loop
// RUN: FileCheck %s --check-prefix=REMARK < %t
// RUN: %{tier}='recompute fp-reorder recompute-block=8' \
// RUN:   | FileCheck %s --check-prefixes=CHECK,GIVEN --implicit-check-not=refold.loop

// The schedule fuses whole rows by itself.

// CHECK-LABEL: @one_reader(
// AUTO: tensor<32x32xf32>
// GIVEN: refold.loop
func.func @one_reader(%q: !tokens, %k: !tokens) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %y = call @row_sums(%s) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @one_reader_that_skips(
// CHECK: refold.loop
func.func @one_reader_that_skips(%q: !tokens, %k: !tokens) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %lower = call @tril(%s) : (!square) -> !square
  %y = call @row_sums(%lower) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @one_reader_of_two_products(
// CHECK: refold.loop
func.func @one_reader_of_two_products(%q: !tokens, %k: !tokens, %v: !tokens) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %t = call @scores(%q, %v) : (!tokens, !tokens) -> !square
  %both = arith.mulf %s, %t : !square
  %y = call @row_sums(%both) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @two_readers_of_rows(
// CHECK: refold.loop
func.func @two_readers_of_rows(%q: !tokens, %k: !tokens) -> (!row, !tokens) {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %y = call @row_sums(%s) : (!square) -> !row
  %z = call @mix(%s, %k) : (!square, !tokens) -> !tokens
  return %y, %z : !row, !tokens
}

// These squares are only twice as large as their factors.

// CHECK-LABEL: @near_square_once(
// CHECK: refold.loop
func.func @near_square_once(%q: tensor<32x8xf32>, %k: tensor<8x32xf32>) -> !row {
  %zeros = arith.constant dense<0.0> : !square
  %s = linalg.matmul ins(%q, %k : tensor<32x8xf32>, tensor<8x32xf32>) outs(%zeros : !square) -> !square
  %y = call @both_sums(%s) : (!square) -> !row
  return %y : !row
}

// REMARK: recompute: declined: its square is too small to be worth computing twice
// CHECK-LABEL: @near_square_twice(
// AUTO: outs({{.*}} : tensor<32x32xf32>)
// GIVEN-COUNT-2: refold.loop
func.func @near_square_twice(%q: tensor<32x8xf32>, %k: tensor<8x32xf32>) -> !row {
  %zeros = arith.constant dense<0.0> : !square
  %s = linalg.matmul ins(%q, %k : tensor<32x8xf32>, tensor<8x32xf32>) outs(%zeros : !square) -> !square
  %rows = call @row_sums(%s) : (!square) -> !row
  %spread = call @by_row(%rows) : (!row) -> !square
  %scaled = arith.mulf %s, %spread : !square
  %y = call @column_sums(%scaled) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @near_square_of_unequal_sides(
// AUTO: outs({{.*}} : tensor<64x16xf32>)
// GIVEN: refold.loop
func.func @near_square_of_unequal_sides(%x: tensor<64x8xf32>, %w: tensor<8x16xf32>) -> (tensor<64xf32>, tensor<16xf32>) {
  %zeros = arith.constant dense<0.0> : tensor<64x16xf32>
  %column = arith.constant dense<0.0> : tensor<64xf32>
  %row = arith.constant dense<0.0> : tensor<16xf32>
  %h = linalg.matmul ins(%x, %w : tensor<64x8xf32>, tensor<8x16xf32>) outs(%zeros : tensor<64x16xf32>) -> tensor<64x16xf32>
  %y = linalg.reduce { arith.addf } ins(%h : tensor<64x16xf32>) outs(%column : tensor<64xf32>) dimensions = [1]
  %z = linalg.reduce { arith.addf } ins(%h : tensor<64x16xf32>) outs(%row : tensor<16xf32>) dimensions = [0]
  return %y, %z : tensor<64xf32>, tensor<16xf32>
}

// CHECK-LABEL: @diagonal_of_far_square(
// CHECK-NOT: 32x32
func.func @diagonal_of_far_square(%q: !tokens, %k: !tokens) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %y = call @diagonal_of(%s) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @diagonal_of_near_square(
// AUTO: outs({{.*}} : tensor<32x32xf32>)
// GIVEN-NOT: 32x32
func.func @diagonal_of_near_square(%q: tensor<32x8xf32>, %k: tensor<8x32xf32>) -> !row {
  %zeros = arith.constant dense<0.0> : !square
  %s = linalg.matmul ins(%q, %k : tensor<32x8xf32>, tensor<8x32xf32>) outs(%zeros : !square) -> !square
  %y = call @diagonal_of(%s) : (!square) -> !row
  return %y : !row
}
