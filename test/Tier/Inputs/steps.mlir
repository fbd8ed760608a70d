// The pieces of a recurrence of 40 steps, whose state is 4 x 4.

!series = tensor<40x4xf32>
!state = tensor<4x4xf32>
!row = tensor<4xf32>

func.func private @at(%x: !series, %t: index) -> !row {
  %row = tensor.extract_slice %x[%t, 0] [1, 4] [1, 1] : !series to !row
  return %row : !row
}

func.func private @put(%row: !row, %y: !series, %t: index) -> !series {
  %more = tensor.insert_slice %row into %y[%t, 0] [1, 4] [1, 1] : !row into !series
  return %more : !series
}

// S + k v^T
func.func private @write(%s: !state, %k: !row, %v: !row) -> !state {
  %next = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%k, %v : !row, !row) outs(%s : !state) {
  ^bb0(%key: f32, %value: f32, %old: f32):
    %term = arith.mulf %key, %value : f32
    %sum = arith.addf %old, %term : f32
    linalg.yield %sum : f32
  } -> !state
  return %next : !state
}

// q^T S
func.func private @read(%q: !row, %s: !state) -> !row {
  %zeros = arith.constant dense<0.0> : !row
  %y = linalg.vecmat ins(%q, %s : !row, !state) outs(%zeros : !row) -> !row
  return %y : !row
}

// diag(g) S
func.func private @decay(%g: !row, %s: !state) -> !state {
  %rows = linalg.broadcast ins(%g : !row) outs(%s : !state) dimensions = [1]
  %next = arith.mulf %rows, %s : !state
  return %next : !state
}
