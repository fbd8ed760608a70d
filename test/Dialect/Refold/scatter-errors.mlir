// RUN: tensor-opt %s --split-input-file --verify-diagnostics

func.func @c1_elements_differ(%v: tensor<3xf16>, %x: tensor<4xf32>, %i: tensor<3xi64>) {
  // expected-error @below {{cannot put 'tensor<3xf16>' into 'tensor<4xf32>'}}
  %y = refold.scatter %v into %x[%i : tensor<3xi64>] : tensor<3xf16> into tensor<4xf32>
  return
}

// -----

func.func @c1_ranks_differ(%v: tensor<3xf32>, %x: tensor<4x2xf32>, %i: tensor<3xi64>) {
  // expected-error @below {{cannot put 'tensor<3xf32>' into 'tensor<4x2xf32>'}}
  %y = refold.scatter %v into %x[%i : tensor<3xi64>] : tensor<3xf32> into tensor<4x2xf32>
  return
}

// -----

func.func @c2_indices_of_rank_0(%v: tensor<3xf32>, %x: tensor<4xf32>, %i: tensor<i64>) {
  // expected-error @below {{expects its indices to have a dimension}}
  %y = refold.scatter %v into %x[%i : tensor<i64>] : tensor<3xf32> into tensor<4xf32>
  return
}

// -----

func.func @c2_indices_of_higher_rank(%v: tensor<3xf32>, %x: tensor<4xf32>, %i: tensor<3x1xi64>) {
  // expected-error @below {{to start with the shape of 'tensor<3x1xi64>'}}
  %y = refold.scatter %v into %x[%i : tensor<3x1xi64>] : tensor<3xf32> into tensor<4xf32>
  return
}

// -----

func.func @c3_rows_differ(%v: tensor<3x5xf32>, %x: tensor<4x6xf32>, %i: tensor<3xi64>) {
  // expected-error @below {{to differ only in dimension 0}}
  %y = refold.scatter %v into %x[%i : tensor<3xi64>] : tensor<3x5xf32> into tensor<4x6xf32>
  return
}

// -----

func.func @c4_combiner_takes_one(%v: tensor<3xf32>, %x: tensor<4xf32>, %i: tensor<3xi64>) {
  // expected-error @below {{combiner}}
  %y = refold.scatter %v into %x[%i : tensor<3xi64>] : tensor<3xf32> into tensor<4xf32>
      combine(%old: f32) {
    refold.yield %old : f32
  }
  return
}
