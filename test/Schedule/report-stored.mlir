// RUN: tensor-opt %s -o %t
// RUN: tensor-opt %s --refold-report-stored=explain --verify-diagnostics | diff - %t
// RUN: tensor-opt %s --refold-report-stored -o /dev/null 2>&1 | not grep 'remark:'

// The pass only looks at sizes and uses, so a call stands for any op.

!row = tensor<512xf32>
!square = tensor<512x512xf32>

func.func private @outer(!row) -> !square
func.func private @narrow_outer(!row) -> tensor<512x511xf32>
func.func private @grow(tensor<512x129xf32>) -> !square
func.func private @map(!square) -> !square
func.func private @dynamic_scores(tensor<?x?xf32>) -> tensor<?x?xf32>

func.func @one_reader(%x: !row) -> !row {
  // expected-remark @below {{1048576 bytes, because its reader cannot compute it tile by tile}}
  %s = call @outer(%x) : (!row) -> !square
  %y = refold.map_reduce_post (%i = 512) ins(%e = %s[%i, %i] : !square) {
    refold.yield %e : f32
  } outs([%i] : !row)
  return %y : !row
}

func.func @two_readers(%x: !row) -> (!row, !row) {
  // expected-remark @below {{because its readers cannot share its tiles}}
  %s = call @outer(%x) : (!row) -> !square
  %y = refold.map_reduce_post (%i = 512) ins(%e = %s[%i, 0] : !square) {
    refold.yield %e : f32
  } outs([%i] : !row)
  %z = refold.map_reduce_post (%i = 512) ins(%e = %s[0, %i] : !square) {
    refold.yield %e : f32
  } outs([%i] : !row)
  return %y, %z : !row, !row
}

// A map of a square is one too, but a result is no intermediate.
func.func @other_ops(%x: !row) -> !square {
  // expected-remark @below {{because func.call needs all of it}}
  %s = call @outer(%x) : (!row) -> !square
  // expected-remark @below {{because func.call needs all of it}}
  %t = call @map(%s) : (!square) -> !square
  %u = call @map(%t) : (!square) -> !square
  return %u : !square
}

func.func @reshaped(%x: !row, %i: index) -> f32 {
  // expected-remark @below {{because it is reshaped in a way that no tile can follow}}
  %s = call @outer(%x) : (!row) -> !square
  %flat = tensor.collapse_shape %s [[0, 1]] : !square into tensor<262144xf32>
  %y = tensor.extract %flat[%i] : tensor<262144xf32>
  return %y : f32
}

func.func @reshaped_result(%x: !row) -> tensor<262144xf32> {
  %s = call @outer(%x) : (!row) -> !square
  %flat = tensor.collapse_shape %s [[0, 1]] : !square into tensor<262144xf32>
  return %flat : tensor<262144xf32>
}

func.func @dynamic(%q: tensor<?x?xf32>, %i: index) -> f32 {
  // expected-remark @below {{a square of dynamic size, because tensor.extract needs all of it}}
  %s = call @dynamic_scores(%q) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  %y = tensor.extract %s[%i, %i] : tensor<?x?xf32>
  return %y : f32
}

func.func @under_one_mebibyte(%x: !row, %i: index) -> f32 {
  %s = call @narrow_outer(%x) : (!row) -> tensor<512x511xf32>
  %y = tensor.extract %s[%i, %i] : tensor<512x511xf32>
  return %y : f32
}

func.func @grows_too_little(%x: tensor<512x129xf32>, %i: index) -> f32 {
  %s = call @grow(%x) : (tensor<512x129xf32>) -> !square
  %y = tensor.extract %s[%i, %i] : !square
  return %y : f32
}

// The remark stands where a loop computes the tiles, and not at the tensor that it fills.
func.func @filled_by_a_loop(%x: !row, %n: index) -> f32 {
  %empty = tensor.empty() : !square
  %s = refold.loop parallel (%at, %size) = 512 by 64 carry(%whole = %empty : !square) {
    // expected-remark @below {{because tensor.extract needs all of it}}
    %tile = refold.map_reduce_post (%i = 64, %j = 512) ins(%e = %x[%j] : !row) {
      refold.yield %e : f32
    } outs([%i, %j] : tensor<64x512xf32>)
    %next = refold.accumulate %tile into %whole[%at, 0] : tensor<64x512xf32> into !square
    refold.yield %next : !square
  }
  %y = tensor.extract %s[%n, %n] : !square
  return %y : f32
}

// Rows that are picked from a table are no square.
func.func @embedding(%table: tensor<8x512xf32>, %ids: tensor<512xindex>, %n: index) -> f32 {
  %rows = refold.map_reduce_post (%i = 512, %j = 512) ins(%id = %ids[%i] : tensor<512xindex>) {
    %e = tensor.extract %table[%id, %j] : tensor<8x512xf32>
    refold.yield %e : f32
  } outs([%i, %j] : !square)
  %y = tensor.extract %rows[%n, %n] : !square
  return %y : f32
}
