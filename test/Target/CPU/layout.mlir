// DEFINE: %{layout} = --refold-bufferize --refold-cpu-layout --mlir-print-local-scope
// RUN: tensor-opt %s --refold-import --refold-attach-target=arch=haswell %{layout} \
// RUN:   | FileCheck %s --check-prefixes=CHECK,ORDERED -DWIDTH=2 --implicit-check-not=memref.reinterpret_cast
// RUN: tensor-opt %s --refold-import --refold-attach-target=arch=znver4 --refold-tier=fp-reorder %{layout} \
// RUN:   | FileCheck %s --check-prefixes=CHECK,REORDER -DWIDTH=4 --implicit-check-not=memref.reinterpret_cast

!square = tensor<128x128xf32>
!row = tensor<128xf32>

// CHECK-LABEL: @contraction(
// CHECK: schedule<vector 1 unroll [6, [[WIDTH]], {{[0-9]+}}]>
func.func @contraction(%a: !square, %wide: tensor<128x144xf32>) -> !square {
  %b = tensor.extract_slice %wide[0, 0] [128, 128] [1, 1] : tensor<128x144xf32> to !square
  %y = linalg.matmul ins(%a, %b : !square, !square) outs(%a : !square) -> !square
  return %y : !square
}

// Rows of 512 bytes fall in only 8 sets of L1.

// CHECK-LABEL: @crowded_rows_are_packed(
// CHECK: memref.reinterpret_cast {{.*}} sizes: [128, 128], strides: [1, 144]
// CHECK-NEXT: refold.map_reduce_post {{.*}} %arg1[
func.func @crowded_rows_are_packed(%a: !square, %b: !square) -> !square {
  %y = linalg.matmul ins(%a, %b : !square, !square) outs(%a : !square) -> !square
  return %y : !square
}

// CHECK-LABEL: @transposed_operand_is_packed(
// CHECK: %[[PACKED:.*]] = memref.reinterpret_cast
// CHECK: refold.map_reduce_post {{.*}} %arg1[
// CHECK: outs(%[[PACKED]][
// CHECK: refold.map_reduce_post {{.*}} %[[PACKED]][
// CHECK: schedule<vector 1 unroll [6, [[WIDTH]], {{[0-9]+}}]>
func.func @transposed_operand_is_packed(%a: !square, %wide: tensor<128x144xf32>) -> !square {
  %b = tensor.extract_slice %wide[0, 0] [128, 128] [1, 1] : tensor<128x144xf32> to !square
  %t = linalg.transpose ins(%b : !square) outs(%b : !square) permutation = [1, 0]
  %y = linalg.matmul ins(%a, %t : !square, !square) outs(%a : !square) -> !square
  return %y : !square
}

// In X^T Y, each term of a row of the result has a line of X to itself. The copy puts those side by side.

// CHECK-LABEL: @broadcast_operand_is_transposed(
// CHECK: memref.reinterpret_cast {{.*}} strides: [144, 1]
// CHECK-NEXT: refold.map_reduce_post (%[[I:.*]] = 128, %[[T:.*]] = 128) ins(%{{.*}} = %arg0[%[[T]], %[[I]]]
// CHECK: outs(%{{.*}}[%[[I]], %[[T]]]
// Y is large, so its copy is in panels.
// CHECK: memref.reinterpret_cast {{.*}} sizes: [[[PANEL:[0-9]+]], 128, {{[0-9]+}}], strides: [1, [[PANEL]],
func.func @broadcast_operand_is_transposed(%x: !square, %y: tensor<128x512xf32>) -> tensor<128x512xf32> {
  %t = linalg.transpose ins(%x : !square) outs(%x : !square) permutation = [1, 0]
  %z = linalg.matmul ins(%t, %y : !square, tensor<128x512xf32>) outs(%y : tensor<128x512xf32>) -> tensor<128x512xf32>
  return %z : tensor<128x512xf32>
}

// CHECK-LABEL: @broadcast_operand_of_few_terms_stays(
// CHECK: memref.reinterpret_cast
// CHECK: reduce %[[T:.*]] = 16) ins(%{{.*}} = %arg0[%[[T]],
func.func @broadcast_operand_of_few_terms_stays(%x: tensor<16x128xf32>, %y: tensor<16x512xf32>, %c: tensor<128x512xf32>)
    -> tensor<128x512xf32> {
  %empty = tensor.empty() : tensor<128x16xf32>
  %t = linalg.transpose ins(%x : tensor<16x128xf32>) outs(%empty : tensor<128x16xf32>) permutation = [1, 0]
  %z = linalg.matmul ins(%t, %y : tensor<128x16xf32>, tensor<16x512xf32>) outs(%c : tensor<128x512xf32>)
      -> tensor<128x512xf32>
  return %z : tensor<128x512xf32>
}

// CHECK-LABEL: @distant_rows_are_packed(
// CHECK: memref.reinterpret_cast
// CHECK-NEXT: refold.map_reduce_post {{.*}} %arg1[
func.func @distant_rows_are_packed(%a: !square, %wide: tensor<128x4096xf32>) -> !square {
  %b = tensor.extract_slice %wide[0, 0] [128, 128] [1, 1] : tensor<128x4096xf32> to !square
  %y = linalg.matmul ins(%a, %b : !square, !square) outs(%a : !square) -> !square
  return %y : !square
}

// CHECK-LABEL: @distant_rows_without_reuse_stay(
// CHECK: schedule<vector 0
func.func @distant_rows_without_reuse_stay(%x: !row, %wide: tensor<128x4096xf32>) -> !row {
  %b = tensor.extract_slice %wide[0, 0] [128, 128] [1, 1] : tensor<128x4096xf32> to !square
  %y = linalg.vecmat ins(%x, %b : !row, !square) outs(%x : !row) -> !row
  return %y : !row
}

// CHECK-LABEL: @padded_operand_is_packed(
// CHECK: memref.reinterpret_cast
// CHECK-NEXT: refold.map_reduce_post {{.*}} else 0.0
// CHECK-NOT: else
func.func @padded_operand_is_packed(%a: !square, %narrow: tensor<128x120xf32>) -> !square {
  %zero = arith.constant 0.0 : f32
  %b = tensor.pad %narrow low[0, 8] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<128x120xf32> to !square
  %y = linalg.matmul ins(%a, %b : !square, !square) outs(%a : !square) -> !square
  return %y : !square
}

// CHECK-LABEL: @operands_are_widened_once(
// CHECK: memref.reinterpret_cast
// CHECK: arith.extf
// CHECK: memref.reinterpret_cast
// CHECK: arith.extf
// CHECK: reduce %r2 = 128
// CHECK-NOT: arith.extf
func.func @operands_are_widened_once(%a: tensor<128x128xf16>, %b: tensor<128x128xf16>, %c: !square) -> !square {
  %y = linalg.matmul ins(%a, %b : tensor<128x128xf16>, tensor<128x128xf16>) outs(%c : !square) -> !square
  return %y : !square
}

!huge = tensor<8192x8192xf32>

// CHECK-LABEL: @operand_too_large_to_pack(
// CHECK: schedule<vector 1
func.func @operand_too_large_to_pack(%a: !huge, %b: !huge) -> !huge {
  %y = linalg.matmul ins(%a, %b : !huge, !huge) outs(%a : !huge) -> !huge
  return %y : !huge
}

// CHECK-LABEL: @sum_lies_along_the_lanes_only_with_a_licence(
// ORDERED: schedule<vector -1
// REORDER: schedule<vector 0
func.func @sum_lies_along_the_lanes_only_with_a_licence(%x: !row, %init: tensor<f32>) -> tensor<f32> {
  %y = linalg.reduce { arith.addf } ins(%x : !row) outs(%init : tensor<f32>) dimensions = [0]
  return %y : tensor<f32>
}

// CHECK-LABEL: @transpose_moves_squares(
// ORDERED: schedule<vector 1 unroll [8, 1]>
// REORDER: schedule<vector 1 unroll [16, 1]>
func.func @transpose_moves_squares(%a: !square) -> !square {
  %y = linalg.transpose ins(%a : !square) outs(%a : !square) permutation = [1, 0]
  return %y : !square
}

// CHECK-LABEL: @given_schedule_holds(
// CHECK: schedule<vector 0 unroll [3, 5]>
func.func @given_schedule_holds(%x: f32, %y: memref<128x128xf32>) {
  refold.map_reduce_post (%i = 128, %j = 128) {
    refold.yield %x : f32
  } outs(%y[%i, %j] : memref<128x128xf32>) {schedule = #refold.schedule<vector 0 unroll [3, 5]>}
  return
}
