// RUN: tensor-opt %s --refold-import --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @repeat_splits(
// CHECK: (%i0 = 4, %i1 = 3) ins(%x0 = %arg0[%i0]
// CHECK: tensor.collapse_shape
func.func @repeat_splits(%x: tensor<4xf32>) -> tensor<12xf32> {
  %y = tensor.generate {
  ^bb0(%i: index):
    %three = arith.constant 3 : index
    %at = arith.divsi %i, %three : index
    %e = tensor.extract %x[%at] : tensor<4xf32>
    tensor.yield %e : f32
  } : tensor<12xf32>
  return %y : tensor<12xf32>
}

// CHECK-LABEL: @repeat_that_ends_early_stays(
// CHECK: arith.divsi
func.func @repeat_that_ends_early_stays(%x: tensor<4xf32>) -> tensor<11xf32> {
  %y = tensor.generate {
  ^bb0(%i: index):
    %three = arith.constant 3 : index
    %at = arith.divsi %i, %three : index
    %e = tensor.extract %x[%at] : tensor<4xf32>
    tensor.yield %e : f32
  } : tensor<11xf32>
  return %y : tensor<11xf32>
}

// CHECK-LABEL: @division_that_rounds_up_stays(
// CHECK: arith.divsi
func.func @division_that_rounds_up_stays(%x: tensor<4xf32>) -> tensor<12xf32> {
  %y = tensor.generate {
  ^bb0(%i: index):
    %three = arith.constant 3 : index
    %one = arith.constant 1 : index
    %before = arith.subi %i, %one : index
    %at = arith.divsi %before, %three : index
    %e = tensor.extract %x[%at] : tensor<4xf32>
    tensor.yield %e : f32
  } : tensor<12xf32>
  return %y : tensor<12xf32>
}

// CHECK-LABEL: @reader_of_a_collapse_splits(
// CHECK-NEXT: %[[Y:.*]] = refold.map_reduce_post (%i0 = 2, %i1 = 4) ins(%x0 = %arg0[%i0, %i1]
// CHECK: tensor.collapse_shape %[[Y]]
func.func @reader_of_a_collapse_splits(%x: tensor<2x4xf32>) -> tensor<8xf32> {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<2x4xf32> into tensor<8xf32>
  %y = arith.negf %flat : tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @reduction_axis_splits(
// CHECK-NEXT: refold.map_reduce_post (reduce %r0 = 2, reduce %r1 = 4)
func.func @reduction_axis_splits(%x: tensor<2x4xf32>, %init: tensor<f32>) -> tensor<f32> {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<2x4xf32> into tensor<8xf32>
  %y = linalg.reduce { arith.addf } ins(%flat : tensor<8xf32>) outs(%init : tensor<f32>)
      dimensions = [0]
  return %y : tensor<f32>
}

// CHECK-LABEL: @slice_across_rows_keeps_the_collapse(
// CHECK-NEXT: %[[FLAT:.*]] = tensor.collapse_shape %arg0
// CHECK-NEXT: %[[FLAT]][%i0 + 2]
func.func @slice_across_rows_keeps_the_collapse(%x: tensor<3x4xf32>) -> tensor<8xf32> {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<3x4xf32> into tensor<12xf32>
  %y = tensor.extract_slice %flat[2] [8] [1] : tensor<12xf32> to tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @reversed_reader_splits(
// CHECK-NEXT: (%i0 = 3, %i1 = 4) ins(%x0 = %arg0[-%i0 + 2, -%i1 + 3]
func.func @reversed_reader_splits(%x: tensor<3x4xf32>) -> tensor<12xf32> {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<3x4xf32> into tensor<12xf32>
  %y = refold.map_reduce (%i = 12) ins(%e = %flat[11 - %i] : tensor<12xf32>) {
    refold.yield %e : f32
  } outs([%i] : tensor<12xf32>)
  return %y : tensor<12xf32>
}

// CHECK-LABEL: @reversed_reader_across_rows_keeps_the_collapse(
// CHECK-NEXT: %[[FLAT:.*]] = tensor.collapse_shape %arg0
// CHECK-NEXT: %[[FLAT]][-%i0 + 10]
func.func @reversed_reader_across_rows_keeps_the_collapse(%x: tensor<3x4xf32>) -> tensor<8xf32> {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<3x4xf32> into tensor<12xf32>
  %y = refold.map_reduce (%i = 8) ins(%e = %flat[10 - %i] : tensor<12xf32>) {
    refold.yield %e : f32
  } outs([%i] : tensor<8xf32>)
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @padded_reader_splits(
// CHECK-NEXT: (%i0 = 2, %i1 = 4, %i2 = 6) ins(%x0 = %arg0[%i0, %i1, %i2 - 1]
func.func @padded_reader_splits(%x: tensor<2x4x5xf32>) -> tensor<8x6xf32> {
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<2x4x5xf32> into tensor<8x5xf32>
  %y = refold.map_reduce (%i = 8, %j = 6)
      ins(%e = %rows[%i, %j - 1] : tensor<8x5xf32> else 0.0 : f32) {
    refold.yield %e : f32
  } outs([%i, %j] : tensor<8x6xf32>)
  return %y : tensor<8x6xf32>
}

// CHECK-LABEL: @padding_of_the_merged_dimension_keeps_the_collapse(
// CHECK-NEXT: tensor.collapse_shape %arg0
// CHECK-NEXT: (%i0 = 12, %i1 = 5)
func.func @padding_of_the_merged_dimension_keeps_the_collapse(%x: tensor<2x4x5xf32>)
    -> tensor<12x5xf32> {
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<2x4x5xf32> into tensor<8x5xf32>
  %y = refold.map_reduce (%i = 12, %j = 5)
      ins(%e = %rows[%i, %j] : tensor<8x5xf32> else 0.0 : f32) {
    refold.yield %e : f32
  } outs([%i, %j] : tensor<12x5xf32>)
  return %y : tensor<12x5xf32>
}

// CHECK-LABEL: @padded_window_keeps_the_collapse(
// CHECK: tensor.collapse_shape %arg0
// CHECK-NEXT: (%i0 = 8, reduce %r1 = 6)
func.func @padded_window_keeps_the_collapse(%x: tensor<2x4x5xf32>, %zero: f32) -> tensor<8xf32> {
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<2x4x5xf32> into tensor<8x5xf32>
  %y = refold.map_reduce (%i = 8, reduce %j = 6)
      ins(%e = %rows[%i, %j - 1] : tensor<8x5xf32> else 0.0 : f32) {
    refold.yield %e : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i] : tensor<8xf32>)
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @gather_splits(
// CHECK: tensor.extract %arg0[%i0, %i1, %{{.*}}]
func.func @gather_splits(%x: tensor<2x4x5xf32>, %column: index) -> tensor<8xf32> {
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<2x4x5xf32> into tensor<8x5xf32>
  %y = tensor.generate {
  ^bb0(%i: index):
    %at = arith.remui %i, %column : index
    %e = tensor.extract %rows[%i, %at] : tensor<8x5xf32>
    tensor.yield %e : f32
  } : tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @gather_along_the_merged_dimension_keeps_the_collapse(
// CHECK: %[[ROWS:.*]] = tensor.collapse_shape %arg0
// CHECK: tensor.extract %[[ROWS]]
func.func @gather_along_the_merged_dimension_keeps_the_collapse(%x: tensor<2x4x5xf32>,
    %row: index) -> tensor<5xf32> {
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<2x4x5xf32> into tensor<8x5xf32>
  %y = tensor.generate {
  ^bb0(%i: index):
    %at = arith.remui %i, %row : index
    %e = tensor.extract %rows[%at, %i] : tensor<8x5xf32>
    tensor.yield %e : f32
  } : tensor<5xf32>
  return %y : tensor<5xf32>
}

// CHECK-LABEL: @scan_splits(
// CHECK-NEXT: refold.scan (%arg0 : tensor<2x4x5xf32>) axis 2
func.func @scan_splits(%x: tensor<2x4x5xf32>, %zero: f32) -> tensor<8x5xf32> {
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<2x4x5xf32> into tensor<8x5xf32>
  %y = refold.scan (%rows : tensor<8x5xf32>) axis 1 from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  }
  return %y : tensor<8x5xf32>
}

// CHECK-LABEL: @scan_along_the_merged_dimension_keeps_the_collapse(
// CHECK: refold.scan ({{.*}} : tensor<8x5xf32>) axis 0
func.func @scan_along_the_merged_dimension_keeps_the_collapse(%x: tensor<2x4x5xf32>, %zero: f32)
    -> tensor<8x5xf32> {
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<2x4x5xf32> into tensor<8x5xf32>
  %y = refold.scan (%rows : tensor<8x5xf32>) axis 0 from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  }
  return %y : tensor<8x5xf32>
}

// CHECK-LABEL: @returned_collapse_comes_last(
// CHECK: math.exp
// CHECK: math.sin
// CHECK: tensor.collapse_shape
// CHECK-NEXT: return
func.func @returned_collapse_comes_last(%x: tensor<2x4xf32>) -> (tensor<8xf32>, tensor<2x4xf32>) {
  %e = math.exp %x : tensor<2x4xf32>
  %flat = tensor.collapse_shape %e [[0, 1]] : tensor<2x4xf32> into tensor<8xf32>
  %s = math.sin %e : tensor<2x4xf32>
  return %flat, %s : tensor<8xf32>, tensor<2x4xf32>
}

// CHECK-LABEL: @producer_takes_its_readers_axes(
// CHECK-NEXT: refold.map_reduce_post (%i0 = 2, %i1 = 4) ins(%x0 = %arg0[%i0 * 4 + %i1]
// CHECK-NEXT: math.exp
func.func @producer_takes_its_readers_axes(%x: tensor<8xf32>) -> tensor<2x4xf32> {
  %flat = math.exp %x : tensor<8xf32>
  %rows = tensor.expand_shape %flat [[0, 1]] output_shape [2, 4] : tensor<8xf32> into tensor<2x4xf32>
  %y = arith.negf %rows : tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @reader_that_sums_each_row_leaves_the_producer(
// CHECK-NEXT: refold.map_reduce_post (%i0 = 8)
// CHECK-NEXT: math.exp
func.func @reader_that_sums_each_row_leaves_the_producer(%x: tensor<8xf32>, %init: tensor<2xf32>)
    -> tensor<2xf32> {
  %flat = math.exp %x : tensor<8xf32>
  %rows = tensor.expand_shape %flat [[0, 1]] output_shape [2, 4] : tensor<8xf32> into tensor<2x4xf32>
  %y = linalg.reduce { arith.addf } ins(%rows : tensor<2x4xf32>) outs(%init : tensor<2xf32>)
      dimensions = [1]
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @overlapping_windows_leave_the_producer(
// CHECK: refold.map_reduce_post (%i0 = 8)
// CHECK-NEXT: math.exp
func.func @overlapping_windows_leave_the_producer(%x: tensor<8xf32>, %w: tensor<2xf32>,
    %init: tensor<7xf32>) -> tensor<7xf32> {
  %e = math.exp %x : tensor<8xf32>
  %y = linalg.conv_1d ins(%e, %w : tensor<8xf32>, tensor<2xf32>) outs(%init : tensor<7xf32>)
      -> tensor<7xf32>
  return %y : tensor<7xf32>
}
