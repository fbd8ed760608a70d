// An assumption moves to the stage behind a view, where a rewrite looks for it.

// RUN: tensor-opt %s --refold-import | FileCheck %s

// CHECK-LABEL: @behind_a_collapse(
// CHECK: %[[FORMULA:.*]] = refold.map_reduce_post {{.*}} %arg0[
// CHECK: %[[SAVED:.*]] = refold.map_reduce_post {{.*}} %arg1[%i0 * 4 + %i1]
// CHECK: refold.assume_equal %[[FORMULA]], %[[SAVED]]
func.func @behind_a_collapse(%x: tensor<?x4xf32>, %saved: tensor<?xf32>) {
  %y = math.exp %x : tensor<?x4xf32>
  %flat = tensor.collapse_shape %y [[0, 1]] : tensor<?x4xf32> into tensor<?xf32>
  refold.assume_equal %flat, %saved : tensor<?xf32>, tensor<?xf32>
  return
}

// CHECK-LABEL: @behind_a_cast(
// CHECK: %[[FORMULA:.*]] = refold.map_reduce_post
// CHECK: refold.assume_equal %[[FORMULA]], %arg1
func.func @behind_a_cast(%x: tensor<8xf32>, %saved: tensor<?xf32>) {
  %y = math.exp %x : tensor<8xf32>
  %any = tensor.cast %y : tensor<8xf32> to tensor<?xf32>
  refold.assume_equal %any, %saved : tensor<?xf32>, tensor<?xf32>
  return
}

// CHECK-LABEL: @not_behind_an_unranked_cast(
// CHECK: %[[RANKED:.*]] = tensor.cast
// CHECK: refold.assume_equal %[[RANKED]], %arg1
func.func @not_behind_an_unranked_cast(%x: tensor<*xf32>, %saved: tensor<8xf32>) {
  %ranked = tensor.cast %x : tensor<*xf32> to tensor<8xf32>
  refold.assume_equal %ranked, %saved : tensor<8xf32>, tensor<8xf32>
  return
}

// A slice says nothing about the other elements.

// CHECK-LABEL: @not_behind_a_slice(
// CHECK: refold.assume_equal {{.*}} : tensor<4xf32>, tensor<4xf32>
func.func @not_behind_a_slice(%x: tensor<8xf32>, %saved: tensor<4xf32>) {
  %y = math.exp %x : tensor<8xf32>
  %half = tensor.extract_slice %y[0] [4] [1] : tensor<8xf32> to tensor<4xf32>
  refold.assume_equal %half, %saved : tensor<4xf32>, tensor<4xf32>
  return
}
