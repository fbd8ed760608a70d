// RUN: tensor-opt %s --refold-import --refold-tier='winograd winograd-tile=2 explain' \
// RUN:   --verify-diagnostics -o %t
// RUN: FileCheck %s --input-file %t

// The member leaves its own output alone.
// RUN: tensor-opt %t --refold-tier='winograd winograd-tile=2' | FileCheck %s

// A constant filter is transformed in f64, and that is to happen once.
// CHECK-LABEL: @constant_filter(
// CHECK: outs([%i0] : tensor<4xf64>)
// CHECK: %[[U:.*]] = bufferization.alloc_tensor() copy({{.*}}) {refold.prepared} : tensor<4xf32>
// CHECK: %[[D:.*]] = refold.map_reduce_post (%i0 = 4, %i1 = 5) ins(%x0 = %arg0[%i0 + %i1 * 2]
// CHECK: %[[V:.*]] = refold.map_reduce_post (%i0 = 4, %i1 = 5) ins({{.*}}%[[D]][0, %i1]
// CHECK-NOT: arith.mulf
// CHECK: %[[M:.*]] = refold.map_reduce_post (%i0 = 4, %i1 = 5) ins({{.*}}%[[U]][%i0] {{.*}}%[[V]][%i0, %i1]
// CHECK: %[[Y:.*]] = refold.map_reduce_post (%i0 = 2, %i1 = 5) ins({{.*}}%[[M]][0, %i1]
// CHECK: tensor.collapse_shape %[[Y]] {{.*}} tensor<5x2xf32> into tensor<10xf32>
func.func @constant_filter(%x: tensor<12xf32>, %init: tensor<10xf32>) -> tensor<10xf32> {
  %w = arith.constant dense<[2.0, 4.0, 6.0]> : tensor<3xf32>
  // expected-remark @below {{winograd: applied: a convolution runs in tiles of 2}}
  %y = linalg.conv_1d ins(%x, %w : tensor<12xf32>, tensor<3xf32>) outs(%init : tensor<10xf32>) -> tensor<10xf32>
  return %y : tensor<10xf32>
}

// Only the channels are still summed over, and the overhang is cut off.
// CHECK-LABEL: @two_windows(
// CHECK-NOT: reduce %
// CHECK: refold.map_reduce_post (%i0 = 4, %i1 = 6, %i2 = 3, %i3 = 5, %i4 = 4, reduce %r5 = 7, %i6 = 16)
// CHECK-NOT: reduce %
// CHECK: tensor.collapse_shape {{.*}} tensor<3x5x2x4x2x16xf32> into tensor<3x10x8x16xf32>
// CHECK: outs({{.*}} : tensor<3x9x8x16xf32>)
func.func @two_windows(%x: tensor<3x11x12x7xf32>, %w: tensor<3x5x7x16xf32>, %init: tensor<3x9x8x16xf32>)
    -> tensor<3x9x8x16xf32> {
  // expected-remark @below {{winograd: applied}}
  %y = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<3x11x12x7xf32>, tensor<3x5x7x16xf32>)
      outs(%init : tensor<3x9x8x16xf32>) -> tensor<3x9x8x16xf32>
  return %y : tensor<3x9x8x16xf32>
}
