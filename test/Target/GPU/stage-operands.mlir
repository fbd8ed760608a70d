// RUN: tensor-opt %s --refold-import --refold-attach-target='arch=sm_80 cores=1' \
// RUN:   --refold-tier=profile=balanced \
// RUN:   --refold-prepare-tiles --refold-region-fusion-hint --refold-autotune --refold-tile --refold-gpu-stage-operands \
// RUN:   | FileCheck %s --implicit-check-not=refold.loop

// CHECK-LABEL: @short_sum(
// CHECK: refold.loop parallel
// CHECK: %[[A:.*]] = refold.map_reduce_post {{.*}} ins(%x0 = %arg{{[01]}}
// CHECK: %[[B:.*]] = refold.map_reduce_post {{.*}} ins(%x0 = %arg{{[01]}}
// CHECK: reduce %r2 = 64) ins(%x0 = %[[A]][{{.*}}, %x1 = %[[B]][
func.func @short_sum(%a: tensor<32x64xf32>, %b: tensor<64x32xf32>, %c: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<32x64xf32>, tensor<64x32xf32>) outs(%c : tensor<32x32xf32>) -> tensor<32x32xf32>
  return %r : tensor<32x32xf32>
}

// CHECK-LABEL: @long_sum_is_cut(
// CHECK: refold.loop parallel
// CHECK: refold.loop {{.*}} = 1000 by 32
// CHECK: refold.map_reduce_post {{.*}} ins(%x0 = %arg{{[01]}}
// CHECK: from(%cst{{.*}} : f32)
// CHECK: post({{.*}} = %state
func.func @long_sum_is_cut(%a: tensor<32x1000xf32>, %b: tensor<1000x32xf32>, %c: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<32x1000xf32>, tensor<1000x32xf32>) outs(%c : tensor<32x32xf32>) -> tensor<32x32xf32>
  return %r : tensor<32x32xf32>
}

// CHECK-LABEL: @window_goes_tap_by_tap(
// CHECK: refold.loop parallel
// CHECK: refold.loop {{.*}} = 3 by 1, {{.*}} = 3 by 1, {{.*}} = 64 by 32
func.func @window_goes_tap_by_tap(%x: tensor<1x10x10x64xf32>, %w: tensor<3x3x64x16xf32>, %y: tensor<1x8x8x16xf32>) -> tensor<1x8x8x16xf32> {
  %r = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<1x10x10x64xf32>, tensor<3x3x64x16xf32>) outs(%y : tensor<1x8x8x16xf32>) -> tensor<1x8x8x16xf32>
  return %r : tensor<1x8x8x16xf32>
}

// CHECK-LABEL: @no_reuse(
// CHECK: refold.loop parallel
// CHECK-NEXT: reduce %r1 = 64) ins(%x0 = %arg{{[01]}}
func.func @no_reuse(%a: tensor<32x64xf32>, %x: tensor<64xf32>, %y: tensor<32xf32>) -> tensor<32xf32> {
  %r = linalg.matvec ins(%a, %x : tensor<32x64xf32>, tensor<64xf32>) outs(%y : tensor<32xf32>) -> tensor<32xf32>
  return %r : tensor<32xf32>
}
