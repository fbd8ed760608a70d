// An automatic block size has to pay. One that is given does not.

// RUN: tensor-opt %s --refold-import --refold-attach-target='block=16 l2-bytes=1024' \
// RUN:   --refold-tier='online-softmax explain' --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=refold.loop
// RUN: tensor-opt %s --refold-import --refold-attach-target='block=16 l2-bytes=1024' \
// RUN:   --refold-tier='online-softmax online-softmax-block=16' \
// RUN:   | FileCheck %s --check-prefixes=CHECK,GIVEN --implicit-check-not=refold.loop

// CHECK-LABEL: @one_block(
func.func @one_block(%x: tensor<16xf32>) -> tensor<16xf32> {
  // expected-remark @below {{declined: its 16 terms fit in one block of 16}}
  %y = linalg.softmax dimension(0) ins(%x : tensor<16xf32>) outs(%x : tensor<16xf32>) -> tensor<16xf32>
  return %y : tensor<16xf32>
}

// CHECK-LABEL: @weights_stay_in_cache(
// GIVEN: refold.loop
func.func @weights_stay_in_cache(%x: tensor<17xf32>) -> tensor<17xf32> {
  // expected-remark @below {{declined: every weight is needed anyway}}
  %y = linalg.softmax dimension(0) ins(%x : tensor<17xf32>) outs(%x : tensor<17xf32>) -> tensor<17xf32>
  return %y : tensor<17xf32>
}

// CHECK-LABEL: @weights_leave_the_cache(
// CHECK: refold.loop
func.func @weights_leave_the_cache(%x: tensor<4096xf32>) -> tensor<4096xf32> {
  // expected-remark @below {{online-softmax: applied}}
  %y = linalg.softmax dimension(0) ins(%x : tensor<4096xf32>) outs(%x : tensor<4096xf32>)
      -> tensor<4096xf32>
  return %y : tensor<4096xf32>
}

// CHECK-LABEL: @long_row_streams(
// CHECK: refold.loop
func.func @long_row_streams(%x: tensor<257xf32>, %init: tensor<f32>) -> tensor<f32> {
  // expected-remark @below {{by blocks of 256}}
  %y = linalg.softmax dimension(0) ins(%x : tensor<257xf32>) outs(%x : tensor<257xf32>) -> tensor<257xf32>
  %mean = linalg.dot ins(%x, %y : tensor<257xf32>, tensor<257xf32>) outs(%init : tensor<f32>) -> tensor<f32>
  return %mean : tensor<f32>
}

// CHECK-LABEL: @short_row(
// GIVEN: refold.loop
func.func @short_row(%x: tensor<256xf32>, %init: tensor<f32>) -> tensor<f32> {
  // expected-remark @below {{declined: a row stays in cache}}
  %y = linalg.softmax dimension(0) ins(%x : tensor<256xf32>) outs(%x : tensor<256xf32>) -> tensor<256xf32>
  // expected-remark @below {{declined: without its factor the sum would need f64}}
  %mean = linalg.dot ins(%x, %y : tensor<256xf32>, tensor<256xf32>) outs(%init : tensor<f32>) -> tensor<f32>
  return %mean : tensor<f32>
}
