// RUN: tensor-opt %s --refold-import --refold-attach-target=arch=haswell --refold-tier=fp-reorder \
// RUN:   --refold-bufferize --refold-cpu-layout --mlir-print-local-scope | FileCheck %s

// Two vectors of 8 make a panel, so 32 columns make two.
// CHECK-LABEL: @constant_in_panels(
// CHECK-SAME: %[[PREPARED:[^ ]*]]: memref<2x2x16xi32> {refold.prepared})
// CHECK: %[[PANELS:.*]] = memref.reinterpret_cast %[[PREPARED]]
// CHECK: %[[PANELS]][%i3, %r2, %i1]
// CHECK: func.func private @prepare()
// CHECK: (%i0 = 2, %i1 = 2, %i2 = 16) ins({{.*}}[%i1, %i0 * 16 + %i2] : memref<2x32xi32>)
func.func @constant_in_panels(%a: tensor<12x2xi32>, %c: tensor<12x32xi32>) -> tensor<12x32xi32> {
  %b = arith.constant dense<[
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31],
    [5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6]]> : tensor<2x32xi32>
  %y = linalg.matmul ins(%a, %b : tensor<12x2xi32>, tensor<2x32xi32>) outs(%c : tensor<12x32xi32>) -> tensor<12x32xi32>
  return %y : tensor<12x32xi32>
}

// The padded copy holds each element once, and the channels run innermost.
// CHECK-LABEL: @windows_share_a_copy(
// CHECK: %[[COPY:.*]] = memref.reinterpret_cast {{.*}} sizes: [26, 12]
// CHECK: reduce %r2 = 3, reduce %r3 = 12) {{.*}} %[[COPY]][%i0 + %r2, %r3]
func.func @windows_share_a_copy(%x: tensor<1x24x12xf32>, %w: tensor<3x12x32xf32>, %init: tensor<1x24x32xf32>)
    -> tensor<1x24x32xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1, 0] high[0, 1, 0] {
  ^bb0(%n: index, %i: index, %c: index):
    tensor.yield %zero : f32
  } : tensor<1x24x12xf32> to tensor<1x26x12xf32>
  %y = linalg.conv_1d_nwc_wcf ins(%padded, %w : tensor<1x26x12xf32>, tensor<3x12x32xf32>)
      outs(%init : tensor<1x24x32xf32>) -> tensor<1x24x32xf32>
  return %y : tensor<1x24x32xf32>
}

// With more channels, each run of the inner loop picks a row or its padding.
// CHECK-LABEL: @long_rows_are_read_in_place(
// CHECK: reduce %r2 = 3, reduce %r3 = 24) {{.*}} %arg0[0, %i0 + %r2 - 1, %r3]
func.func @long_rows_are_read_in_place(%x: tensor<1x24x24xf32>, %w: tensor<3x24x32xf32>, %init: tensor<1x24x32xf32>)
    -> tensor<1x24x32xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1, 0] high[0, 1, 0] {
  ^bb0(%n: index, %i: index, %c: index):
    tensor.yield %zero : f32
  } : tensor<1x24x24xf32> to tensor<1x26x24xf32>
  %y = linalg.conv_1d_nwc_wcf ins(%padded, %w : tensor<1x26x24xf32>, tensor<3x24x32xf32>)
      outs(%init : tensor<1x24x32xf32>) -> tensor<1x24x32xf32>
  return %y : tensor<1x24x32xf32>
}
