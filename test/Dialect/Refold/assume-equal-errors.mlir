// RUN: tensor-opt %s --split-input-file --verify-diagnostics

func.func @c1_elements_differ(%formula: tensor<8xf32>, %saved: tensor<8xf16>) {
  // expected-error @below {{requires the same element type for all operands}}
  refold.assume_equal %formula, %saved : tensor<8xf32>, tensor<8xf16>
  return
}

// -----

func.func @c1_shapes_differ(%formula: tensor<8xf32>, %saved: tensor<9xf32>) {
  // expected-error @below {{requires the same shape for all operands}}
  refold.assume_equal %formula, %saved : tensor<8xf32>, tensor<9xf32>
  return
}
