// RUN: tensor-opt %s --refold-import --refold-attach-target=arch=haswell --refold-tier=fp-reorder \
// RUN:   --refold-bufferize --refold-cpu-layout --refold-cpu-vectorize | FileCheck %s
// RUN: tensor-opt %s --refold-import --refold-attach-target=arch=haswell \
// RUN:   --refold-bufferize --refold-cpu-layout --refold-cpu-vectorize \
// RUN:   | FileCheck %s --check-prefix=IN-ORDER --implicit-check-not=scf.if

// IN-ORDER: arith.mulf

!out = tensor<1x7x7x32xf32>

// CHECK-LABEL: @zeros_are_skipped(
// CHECK: scf.if
// CHECK: arith.mulf
func.func @zeros_are_skipped(%x: tensor<1x7x7x16xf32>, %w: tensor<3x3x16x32xf32>, %init: !out) -> !out {
  %fill = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %i: index, %j: index, %c: index):
    tensor.yield %fill : f32
  } : tensor<1x7x7x16xf32> to tensor<1x9x9x16xf32>
  %y = linalg.conv_2d_nhwc_hwcf ins(%padded, %w : tensor<1x9x9x16xf32>, tensor<3x3x16x32xf32>) outs(%init : !out) -> !out
  return %y : !out
}

// CHECK-LABEL: @ones_count(
// CHECK-NOT: scf.if
// CHECK: arith.mulf
// CHECK-NOT: scf.if
// CHECK: return
func.func @ones_count(%x: tensor<1x7x7x16xf32>, %w: tensor<3x3x16x32xf32>, %init: !out) -> !out {
  %fill = arith.constant 1.0 : f32
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %i: index, %j: index, %c: index):
    tensor.yield %fill : f32
  } : tensor<1x7x7x16xf32> to tensor<1x9x9x16xf32>
  %y = linalg.conv_2d_nhwc_hwcf ins(%padded, %w : tensor<1x9x9x16xf32>, tensor<3x3x16x32xf32>) outs(%init : !out) -> !out
  return %y : !out
}

// CHECK-LABEL: @short_loops_run(
// CHECK-NOT: scf.if
// CHECK: arith.mulf
// CHECK-NOT: scf.if
// CHECK: return
func.func @short_loops_run(%x: tensor<1x7x7x8xf32>, %w: tensor<3x3x8x32xf32>, %init: !out) -> !out {
  %fill = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %i: index, %j: index, %c: index):
    tensor.yield %fill : f32
  } : tensor<1x7x7x8xf32> to tensor<1x9x9x8xf32>
  %y = linalg.conv_2d_nhwc_hwcf ins(%padded, %w : tensor<1x9x9x8xf32>, tensor<3x3x8x32xf32>) outs(%init : !out) -> !out
  return %y : !out
}
