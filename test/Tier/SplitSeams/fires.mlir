// Each reader of a square ends up reading all of it, and no more. values.mlir runs these.

// RUN: cat %S/../Inputs/squares.mlir %s \
// RUN:   | tensor-opt --refold-import --refold-tier='split-seams recompute-block=8 fp-reorder' \
// RUN:   | FileCheck %s --implicit-check-not=32x33 --implicit-check-not='= 33' --implicit-check-not='= 64'

// CHECK-LABEL: @sink_column(
// CHECK: (%i0 = 32, reduce %r1 = 32)
// CHECK-NOT: else
func.func @sink_column(%q: !tokens, %k: !tokens, %x: !row) -> !row attributes {no_inline} {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %sink = tensor.expand_shape %x [[0, 1]] output_shape [32, 1] : !row into tensor<32x1xf32>
  %joined = tensor.concat dim(1) %s, %sink : (!square, tensor<32x1xf32>) -> tensor<32x33xf32>
  %lowest = arith.constant dense<0xFF800000> : !row
  %y = linalg.reduce { arith.maximumf } ins(%joined : tensor<32x33xf32>) outs(%lowest : !row) dimensions = [1]
  return %y : !row
}

// Only the first piece starts from the initial value.

// CHECK-LABEL: @two_squares(
// CHECK-COUNT-2: (%i0 = 32, reduce %r1 = 32)
func.func @two_squares(%q: !tokens, %k: !tokens, %v: !tokens, %start: !row) -> !row attributes {no_inline} {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %t = call @scores(%q, %v) : (!tokens, !tokens) -> !square
  %joined = tensor.concat dim(1) %s, %t : (!square, !square) -> tensor<32x64xf32>
  %y = linalg.reduce { arith.addf } ins(%joined : tensor<32x64xf32>) outs(%start : !row) dimensions = [1]
  return %y : !row
}

// CHECK-LABEL: @seam_between_rows(
// CHECK-DAG: (%i0 = 3, reduce %r1 = 32)
// CHECK-DAG: (%i0 = 32, reduce %r1 = 32)
// CHECK: outs([%i0] : tensor<35xf32>)
func.func @seam_between_rows(%q: !tokens, %k: !tokens) -> tensor<35xf32> attributes {no_inline} {
  %one = arith.constant 1.0 : f32
  %zeros = arith.constant dense<0.0> : tensor<35xf32>
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %padded = tensor.pad %s low[3, 0] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : f32
  } : !square to tensor<35x32xf32>
  %y = linalg.reduce { arith.addf } ins(%padded : tensor<35x32xf32>) outs(%zeros : tensor<35xf32>) dimensions = [1]
  return %y : tensor<35xf32>
}

// CHECK-LABEL: @slice(
// CHECK-NOT: 32x32
// CHECK: (%i0 = 32, %i1 = 15, reduce %r2 = 2) {{.*}} %arg1[%i1 * 2 + 1, %r2]
// CHECK-NOT: 32x32
func.func @slice(%q: !tokens, %k: !tokens, %start: !row) -> !row attributes {no_inline} {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %odd = tensor.extract_slice %s[0, 1] [32, 15] [1, 2] : !square to tensor<32x15xf32>
  %y = linalg.reduce { arith.addf } ins(%odd : tensor<32x15xf32>) outs(%start : !row) dimensions = [1]
  return %y : !row
}

// CHECK-LABEL: @slice_and_whole(
// CHECK-DAG: tensor<32x32xf32>) {{.*}}pinned
// CHECK-DAG: tensor<32x20xf32>) {{.*}}pinned
func.func @slice_and_whole(%q: !tokens, %k: !tokens) -> !row attributes {no_inline} {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %start = call @column_sums(%s) : (!square) -> !row
  %last = tensor.extract_slice %s[0, 12] [32, 20] [1, 1] : !square to tensor<32x20xf32>
  %y = linalg.reduce { arith.addf } ins(%last : tensor<32x20xf32>) outs(%start : !row) dimensions = [1]
  return %y : !row
}

// CHECK-LABEL: @dynamic_pieces(
// CHECK: reduce %r1 = %{{.*}} %arg2[%i0, %r1]
// CHECK: reduce %r1 = %{{.*}}[%i0, %r1] : tensor<32x?xf32>)
func.func @dynamic_pieces(%q: !tokens, %k: tensor<?x2xf32>, %bias: tensor<32x?xf32>, %start: !row) -> !row
    attributes {no_inline} {
  %zero = arith.constant 0.0 : f32
  %first = arith.constant 0 : index
  %n = tensor.dim %k, %first : tensor<?x2xf32>
  %zeros = tensor.splat %zero[%n] : tensor<32x?xf32>
  %s = linalg.contract indexing_maps = [#query, #key, #score]
      ins(%q, %k : !tokens, tensor<?x2xf32>) outs(%zeros : tensor<32x?xf32>) -> tensor<32x?xf32>
  %joined = tensor.concat dim(1) %bias, %s : (tensor<32x?xf32>, tensor<32x?xf32>) -> tensor<32x?xf32>
  %y = linalg.reduce { arith.addf } ins(%joined : tensor<32x?xf32>) outs(%start : !row) dimensions = [1]
  return %y : !row
}

// A maximum and its position are split together.

// CHECK-LABEL: @position_of_the_maximum(
// CHECK: (%i0 = 32, reduce %r1 = 32)
func.func @position_of_the_maximum(%q: !tokens, %k: !tokens, %x: !row) -> !row attributes {no_inline} {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %sink = tensor.expand_shape %x [[0, 1]] output_shape [32, 1] : !row into tensor<32x1xf32>
  %joined = tensor.concat dim(1) %s, %sink : (!square, tensor<32x1xf32>) -> tensor<32x33xf32>
  %lowest = arith.constant dense<0xFF800000> : !row
  %first = arith.constant dense<0> : tensor<32xi32>
  %best:2 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%joined : tensor<32x33xf32>) outs(%lowest, %first : !row, tensor<32xi32>) {
  ^bb0(%new: f32, %old: f32, %at: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %greater = arith.cmpf ogt, %old, %new : f32
    %nan = arith.cmpf une, %old, %old : f32
    %wins = arith.ori %greater, %nan : i1
    %equal = arith.cmpf oeq, %old, %new : f32
    %earlier = arith.cmpi slt, %at, %here : i32
    %tie = arith.andi %equal, %earlier : i1
    %stays = arith.ori %wins, %tie : i1
    %value = arith.select %wins, %old, %new : f32
    %place = arith.select %stays, %at, %here : i32
    linalg.yield %value, %place : f32, i32
  } -> (!row, tensor<32xi32>)
  %y = arith.sitofp %best#1 : tensor<32xi32> to !row
  return %y : !row
}
