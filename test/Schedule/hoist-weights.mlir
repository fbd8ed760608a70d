// RUN: tensor-opt %s --split-input-file --refold-import --refold-hoist-weights | FileCheck %s

// The wide value between the two maps is no obstacle.
// CHECK-LABEL: @chain(
// CHECK-SAME: %[[W:[^ ]*]]: tensor<64xbf16> {refold.weight}
// CHECK: %[[U:.*]] = call @prepare(%[[W]]) : (tensor<64xbf16>) -> tensor<64xbf16>
// CHECK-NOT: math.rsqrt
// CHECK: %[[U]][%i1]
// CHECK: func.func private @prepare({{.*}} attributes {refold.prepares}
// CHECK: math.rsqrt
func.func @chain(%x: tensor<8x64xbf16>, %w: tensor<64xbf16> {refold.weight}) -> tensor<8x64xbf16> {
  %wide = arith.extf %w : tensor<64xbf16> to tensor<64xf32>
  %root = math.rsqrt %wide : tensor<64xf32>
  %u = arith.truncf %root : tensor<64xf32> to tensor<64xbf16>
  %y = refold.map_reduce (%i = 8, %j = 64) ins(%a = %x[%i, %j] : tensor<8x64xbf16>, %b = %u[%j] : tensor<64xbf16>) {
    %p = arith.mulf %a, %b : bf16
    refold.yield %p : bf16
  } outs([%i, %j] : tensor<8x64xbf16>)
  return %y : tensor<8x64xbf16>
}

// -----

// CHECK-LABEL: @part_of_a_stage(
// CHECK: call @prepare(%arg1) : (tensor<64xf32>) -> tensor<64xf32>
// CHECK-NOT: math.rsqrt
// CHECK: @prepare(
// CHECK: math.rsqrt
func.func @part_of_a_stage(%x: tensor<8x64xf32>, %w: tensor<64xf32> {refold.weight}) -> tensor<8x64xf32> {
  %y = refold.map_reduce (%i = 8, %j = 64) ins(%a = %x[%i, %j] : tensor<8x64xf32>, %b = %w[%j] : tensor<64xf32>) {
    %root = math.rsqrt %b : f32
    %p = arith.mulf %a, %root : f32
    refold.yield %p : f32
  } outs([%i, %j] : tensor<8x64xf32>)
  return %y : tensor<8x64xf32>
}

// -----

// CHECK-LABEL: @unmarked(
// CHECK-NOT: call
// CHECK: math.rsqrt
func.func @unmarked(%x: tensor<64xf32>, %v: tensor<64xf32> {refold.weight}, %w: tensor<64xf32>) -> tensor<64xf32> {
  %root = math.rsqrt %w : tensor<64xf32>
  %scaled = arith.mulf %root, %v : tensor<64xf32>
  %y = arith.mulf %x, %scaled : tensor<64xf32>
  return %y : tensor<64xf32>
}

// -----

// CHECK-LABEL: @dynamic(
// CHECK-NOT: call
// CHECK: math.rsqrt
func.func @dynamic(%x: tensor<?xf32>, %w: tensor<?xf32> {refold.weight}) -> tensor<?xf32> {
  %root = math.rsqrt %w : tensor<?xf32>
  %y = arith.mulf %x, %root : tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// It is smaller than the whole weight, but larger than what is read of that.
// CHECK-LABEL: @widened_slice(
// CHECK-NOT: call
// CHECK: math.exp
func.func @widened_slice(%x: tensor<64xf32>, %w: tensor<512xbf16> {refold.weight}) -> tensor<64xf32> {
  %slice = tensor.extract_slice %w[64] [64] [1] : tensor<512xbf16> to tensor<64xbf16>
  %wide = arith.extf %slice : tensor<64xbf16> to tensor<64xf32>
  %u = math.exp %wide : tensor<64xf32>
  %y = arith.mulf %x, %u : tensor<64xf32>
  return %y : tensor<64xf32>
}

// -----

// Each half of the bytes would be as large as both.
// CHECK-LABEL: @nibbles(
// CHECK-NOT: call
// CHECK: arith.andi
func.func @nibbles(%x: tensor<64xi8>, %w: tensor<64xi8> {refold.weight}) -> (tensor<64xi8>, tensor<64xi8>) {
  %mask = arith.constant dense<15> : tensor<64xi8>
  %four = arith.constant dense<4> : tensor<64xi8>
  %low = arith.andi %w, %mask : tensor<64xi8>
  %high = arith.shrui %w, %four : tensor<64xi8>
  %y = arith.muli %x, %low : tensor<64xi8>
  %z = arith.muli %x, %high : tensor<64xi8>
  return %y, %z : tensor<64xi8>, tensor<64xi8>
}

// -----

// CHECK-LABEL: @sums_of_rows(
// CHECK: call @prepare(%arg1) : (tensor<16x256xi8>) -> tensor<16xi32>
func.func @sums_of_rows(%x: tensor<16xi32>, %w: tensor<16x256xi8> {refold.weight}) -> tensor<16xi32> {
  %zeros = arith.constant dense<0> : tensor<16xi32>
  %wide = arith.extsi %w : tensor<16x256xi8> to tensor<16x256xi32>
  %sums = linalg.reduce { arith.addi } ins(%wide : tensor<16x256xi32>) outs(%zeros : tensor<16xi32>) dimensions = [1]
  %y = arith.subi %x, %sums : tensor<16xi32>
  return %y : tensor<16xi32>
}

// -----

// CHECK-LABEL: @broadcast(
// CHECK-NOT: call
// CHECK: arith.addf
func.func @broadcast(%x: tensor<8x8xf32>, %w: tensor<8xf32> {refold.weight}) -> tensor<8x8xf32> {
  %table = refold.map_reduce (%i = 8, %j = 8) ins(%a = %w[%i] : tensor<8xf32>, %b = %w[%j] : tensor<8xf32>) {
    %s = arith.addf %a, %b : f32
    refold.yield %s : f32
  } outs([%i, %j] : tensor<8x8xf32>)
  %y = arith.mulf %x, %table : tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// -----

// The gather has to follow the check of its indices.
// CHECK-LABEL: @gather(
// CHECK-NOT: call
// CHECK: cf.assert
// CHECK: tensor.extract %arg1
func.func @gather(%x: tensor<8xf32>, %w: tensor<64xf32> {refold.weight}, %at: tensor<8xindex> {refold.weight})
    -> tensor<8xf32> {
  %picked = linalg.map ins(%at : tensor<8xindex>) outs(%x : tensor<8xf32>) (%i: index, %old: f32) {
    %e = tensor.extract %w[%i] : tensor<64xf32>
    linalg.yield %e : f32
  }
  %y = arith.mulf %x, %picked : tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @many_rows_and_few(
// CHECK-SAME: tensor<32x48xf32> {refold.reused, refold.weight}
// CHECK-SAME: tensor<32x40xf32> {refold.weight}
func.func @many_rows_and_few(%many: tensor<64x32xf32>, %few: tensor<2x32xf32>,
                             %v: tensor<32x48xf32> {refold.weight}, %w: tensor<32x40xf32> {refold.weight},
                             %c: tensor<64x48xf32>, %d: tensor<2x40xf32>) -> (tensor<64x48xf32>, tensor<2x40xf32>) {
  %y = linalg.matmul ins(%many, %v : tensor<64x32xf32>, tensor<32x48xf32>) outs(%c : tensor<64x48xf32>) -> tensor<64x48xf32>
  %z = linalg.matmul ins(%few, %w : tensor<2x32xf32>, tensor<32x40xf32>) outs(%d : tensor<2x40xf32>) -> tensor<2x40xf32>
  return %y, %z : tensor<64x48xf32>, tensor<2x40xf32>
}
