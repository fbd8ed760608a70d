// RUN: tensor-opt %s --refold-import --refold-attach-target=arch=haswell --refold-merge-rows | FileCheck %s
// RUN: tensor-opt %s --refold-import --refold-attach-target=arch=sm_80 --refold-merge-rows \
// RUN:   | FileCheck %s --check-prefix=GPU --implicit-check-not=tensor.collapse_shape

// GPU: %i0 = 4, %i1 = 7

#y = affine_map<(a, b, n, k) -> (a, b, n)>

// CHECK-LABEL: @short_rows(
// CHECK: (%i0 = 28, %i1 = 16, reduce %r2 = 8)
// CHECK: tensor.expand_shape
func.func @short_rows(%x: tensor<4x7x8xf32>, %w: tensor<8x16xf32>, %init: tensor<4x7x16xf32>) -> tensor<4x7x16xf32> {
  %y = linalg.contract indexing_maps = [affine_map<(a, b, n, k) -> (a, b, k)>, affine_map<(a, b, n, k) -> (k, n)>, #y]
      ins(%x, %w : tensor<4x7x8xf32>, tensor<8x16xf32>) outs(%init : tensor<4x7x16xf32>) -> tensor<4x7x16xf32>
  return %y : tensor<4x7x16xf32>
}

// CHECK-LABEL: @whole_tiles(
// CHECK: %i1 = 32, %i2 = 16
func.func @whole_tiles(%x: tensor<4x32x8xf32>, %w: tensor<8x16xf32>, %init: tensor<4x32x16xf32>) -> tensor<4x32x16xf32> {
  %y = linalg.contract indexing_maps = [affine_map<(a, b, n, k) -> (a, b, k)>, affine_map<(a, b, n, k) -> (k, n)>, #y]
      ins(%x, %w : tensor<4x32x8xf32>, tensor<8x16xf32>) outs(%init : tensor<4x32x16xf32>) -> tensor<4x32x16xf32>
  return %y : tensor<4x32x16xf32>
}

// CHECK-LABEL: @long_rows(
// CHECK: %i1 = 513, %i2 = 16
func.func @long_rows(%x: tensor<4x513x8xf32>, %w: tensor<8x16xf32>, %init: tensor<4x513x16xf32>) -> tensor<4x513x16xf32> {
  %y = linalg.contract indexing_maps = [affine_map<(a, b, n, k) -> (a, b, k)>, affine_map<(a, b, n, k) -> (k, n)>, #y]
      ins(%x, %w : tensor<4x513x8xf32>, tensor<8x16xf32>) outs(%init : tensor<4x513x16xf32>) -> tensor<4x513x16xf32>
  return %y : tensor<4x513x16xf32>
}

// CHECK-LABEL: @rows_with_gaps(
// CHECK: %i1 = 7, %i2 = 16
func.func @rows_with_gaps(%x: tensor<4x9x8xf32>, %w: tensor<8x16xf32>, %init: tensor<4x7x16xf32>) -> tensor<4x7x16xf32> {
  %rows = tensor.extract_slice %x[0, 0, 0] [4, 7, 8] [1, 1, 1] : tensor<4x9x8xf32> to tensor<4x7x8xf32>
  %y = linalg.contract indexing_maps = [affine_map<(a, b, n, k) -> (a, b, k)>, affine_map<(a, b, n, k) -> (k, n)>, #y]
      ins(%rows, %w : tensor<4x7x8xf32>, tensor<8x16xf32>) outs(%init : tensor<4x7x16xf32>) -> tensor<4x7x16xf32>
  return %y : tensor<4x7x16xf32>
}

// CHECK-LABEL: @rows_in_another_order(
// CHECK: %i1 = 7, %i2 = 16
func.func @rows_in_another_order(%x: tensor<7x4x8xf32>, %w: tensor<8x16xf32>, %init: tensor<4x7x16xf32>) -> tensor<4x7x16xf32> {
  %y = linalg.contract indexing_maps = [affine_map<(a, b, n, k) -> (b, a, k)>, affine_map<(a, b, n, k) -> (k, n)>, #y]
      ins(%x, %w : tensor<7x4x8xf32>, tensor<8x16xf32>) outs(%init : tensor<4x7x16xf32>) -> tensor<4x7x16xf32>
  return %y : tensor<4x7x16xf32>
}

// CHECK-LABEL: @batch_axis(
// CHECK: %i1 = 7, %i2 = 16
func.func @batch_axis(%x: tensor<4x7x8xf32>, %w: tensor<4x8x16xf32>, %init: tensor<4x7x16xf32>) -> tensor<4x7x16xf32> {
  %y = linalg.contract indexing_maps = [affine_map<(a, b, n, k) -> (a, b, k)>, affine_map<(a, b, n, k) -> (a, k, n)>, #y]
      ins(%x, %w : tensor<4x7x8xf32>, tensor<4x8x16xf32>) outs(%init : tensor<4x7x16xf32>) -> tensor<4x7x16xf32>
  return %y : tensor<4x7x16xf32>
}

// CHECK-LABEL: @dynamic_rows(
// CHECK: %i1 = 7, %i2 = 16
func.func @dynamic_rows(%x: tensor<?x7x8xf32>, %w: tensor<8x16xf32>, %init: tensor<?x7x16xf32>) -> tensor<?x7x16xf32> {
  %y = linalg.contract indexing_maps = [affine_map<(a, b, n, k) -> (a, b, k)>, affine_map<(a, b, n, k) -> (k, n)>, #y]
      ins(%x, %w : tensor<?x7x8xf32>, tensor<8x16xf32>) outs(%init : tensor<?x7x16xf32>) -> tensor<?x7x16xf32>
  return %y : tensor<?x7x16xf32>
}
