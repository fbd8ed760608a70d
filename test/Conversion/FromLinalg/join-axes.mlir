// RUN: tensor-opt %s --refold-import --mlir-print-local-scope | FileCheck %s

#parts = affine_map<(a, b) -> (a, b)>
#swapped = affine_map<(a, b) -> (b, a)>
#outer = affine_map<(a, b) -> (a)>
#none = affine_map<(a, b) -> ()>

// CHECK-LABEL: @sum_of_parts_joins(
// CHECK: (reduce %r0 = 12)
func.func @sum_of_parts_joins(%x: tensor<12xf32>, %z: tensor<f32>) -> tensor<f32> {
  %parts = tensor.expand_shape %x [[0, 1]] output_shape [4, 3] : tensor<12xf32> into tensor<4x3xf32>
  %y = linalg.generic {indexing_maps = [#parts, #none], iterator_types = ["reduction", "reduction"]}
      ins(%parts : tensor<4x3xf32>) outs(%z : tensor<f32>) {
  ^bb0(%e: f32, %s: f32):
    %t = arith.addf %s, %e : f32
    linalg.yield %t : f32
  } -> tensor<f32>
  return %y : tensor<f32>
}

// CHECK-LABEL: @chain_joins(
// CHECK: (%i0 = 12)
// CHECK: (reduce %r0 = 12)
func.func @chain_joins(%x: tensor<12xf32>, %z: tensor<f32>) -> tensor<f32> {
  %parts = tensor.expand_shape %x [[0, 1]] output_shape [4, 3] : tensor<12xf32> into tensor<4x3xf32>
  %exp = math.exp %parts : tensor<4x3xf32>
  %y = linalg.generic {indexing_maps = [#parts, #none], iterator_types = ["reduction", "reduction"]}
      ins(%exp : tensor<4x3xf32>) outs(%z : tensor<f32>) {
  ^bb0(%e: f32, %s: f32):
    %t = arith.addf %s, %e : f32
    linalg.yield %t : f32
  } -> tensor<f32>
  return %y : tensor<f32>
}

// CHECK-LABEL: @sum_in_another_order_stays(
// CHECK: (reduce %r0 = 3, reduce %r1 = 4)
func.func @sum_in_another_order_stays(%x: tensor<12xf32>, %z: tensor<f32>) -> tensor<f32> {
  %parts = tensor.expand_shape %x [[0, 1]] output_shape [4, 3] : tensor<12xf32> into tensor<4x3xf32>
  %y = linalg.generic {indexing_maps = [#swapped, #none], iterator_types = ["reduction", "reduction"]}
      ins(%parts : tensor<4x3xf32>) outs(%z : tensor<f32>) {
  ^bb0(%e: f32, %s: f32):
    %t = arith.addf %s, %e : f32
    linalg.yield %t : f32
  } -> tensor<f32>
  return %y : tensor<f32>
}

// CHECK-LABEL: @sum_of_one_part_stays(
// CHECK: (%i0 = 4, %i1 = 3)
// CHECK: (%i0 = 4, reduce %r1 = 3)
func.func @sum_of_one_part_stays(%x: tensor<12xf32>, %z: tensor<4xf32>) -> tensor<4xf32> {
  %parts = tensor.expand_shape %x [[0, 1]] output_shape [4, 3] : tensor<12xf32> into tensor<4x3xf32>
  %exp = math.exp %parts : tensor<4x3xf32>
  %y = linalg.generic {indexing_maps = [#parts, #outer], iterator_types = ["parallel", "reduction"]}
      ins(%exp : tensor<4x3xf32>) outs(%z : tensor<4xf32>) {
  ^bb0(%e: f32, %s: f32):
    %t = arith.addf %s, %e : f32
    linalg.yield %t : f32
  } -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @index_of_a_part_stays(
// CHECK: (reduce %r0 = 4, reduce %r1 = 3)
func.func @index_of_a_part_stays(%x: tensor<12xf32>, %z: tensor<f32>) -> tensor<f32> {
  %parts = tensor.expand_shape %x [[0, 1]] output_shape [4, 3] : tensor<12xf32> into tensor<4x3xf32>
  %y = linalg.generic {indexing_maps = [#parts, #none], iterator_types = ["reduction", "reduction"]}
      ins(%parts : tensor<4x3xf32>) outs(%z : tensor<f32>) {
  ^bb0(%e: f32, %s: f32):
    %b = linalg.index 1 : index
    %n = arith.index_cast %b : index to i32
    %w = arith.sitofp %n : i32 to f32
    %p = arith.mulf %e, %w : f32
    %t = arith.addf %s, %p : f32
    linalg.yield %t : f32
  } -> tensor<f32>
  return %y : tensor<f32>
}

// CHECK-LABEL: @result_in_parts_stays(
// CHECK: (%i0 = 4, %i1 = 3)
func.func @result_in_parts_stays(%x: tensor<12xf32>) -> tensor<4x3xf32> {
  %parts = tensor.expand_shape %x [[0, 1]] output_shape [4, 3] : tensor<12xf32> into tensor<4x3xf32>
  %exp = math.exp %parts : tensor<4x3xf32>
  return %exp : tensor<4x3xf32>
}

// CHECK-LABEL: @argument_in_parts_stays(
// CHECK: (%i0 = 4, %i1 = 3)
func.func @argument_in_parts_stays(%x: tensor<12xf32>, %z: tensor<4x3xf32>) -> tensor<12xf32> {
  %parts = tensor.expand_shape %x [[0, 1]] output_shape [4, 3] : tensor<12xf32> into tensor<4x3xf32>
  %sum = arith.addf %parts, %z : tensor<4x3xf32>
  %y = tensor.collapse_shape %sum [[0, 1]] : tensor<4x3xf32> into tensor<12xf32>
  return %y : tensor<12xf32>
}
