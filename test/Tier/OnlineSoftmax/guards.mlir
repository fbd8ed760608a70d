// A fold gets a guard exactly where a whole block may change nothing.

// RUN: tensor-opt %s --refold-import --refold-tier='online-softmax online-softmax-block=16' \
// RUN:   | FileCheck %s --implicit-check-not=' if %'

!row = tensor<64xf32>
!one = tensor<f32>
!mask = tensor<64xi1>

func.func private @scores(%k: tensor<64x8xf32>, %q: tensor<8xf32>) -> !row {
  %zeros = arith.constant dense<0.0> : !row
  %s = linalg.matvec ins(%k, %q : tensor<64x8xf32>, tensor<8xf32>) outs(%zeros : !row) -> !row
  return %s : !row
}

func.func private @fill(%keep: !mask, %x: !row, %value: f32) -> !row {
  %fill = tensor.splat %value : !row
  %y = arith.select %keep, %x, %fill : !mask, !row
  return %y : !row
}

func.func private @sum_of_weights(%x: !row) -> !one {
  %lowest = arith.constant dense<0xFF800000> : !one
  %zero = arith.constant dense<0.0> : !one
  %top = linalg.reduce { arith.maximumf } ins(%x : !row) outs(%lowest : !one) dimensions = [0]
  %m = linalg.broadcast ins(%top : !one) outs(%x : !row) dimensions = [0]
  %d = arith.subf %x, %m : !row
  %e = math.exp %d : !row
  %s = linalg.reduce { arith.addf } ins(%e : !row) outs(%zero : !one) dimensions = [0]
  return %s : !one
}

// CHECK-LABEL: @no_mask(
// CHECK: refold.loop
func.func @no_mask(%k: tensor<64x8xf32>, %q: tensor<8xf32>) -> !one {
  %s = call @scores(%k, %q) : (tensor<64x8xf32>, tensor<8xf32>) -> !row
  %x = math.tanh %s : !row
  %sum = call @sum_of_weights(%x) : (!row) -> !one
  return %sum : !one
}

// CHECK-LABEL: @infinite_fill(
// CHECK: refold.loop
// CHECK: refold.yield {{.*}} if %{{[0-9]+}} : tensor<16xi1>
func.func @infinite_fill(%k: tensor<64x8xf32>, %q: tensor<8xf32>, %keep: !mask) -> !one {
  %s = call @scores(%k, %q) : (tensor<64x8xf32>, tensor<8xf32>) -> !row
  %fill = arith.constant 0xFF800000 : f32
  %x = call @fill(%keep, %s, %fill) : (!mask, !row, f32) -> !row
  %sum = call @sum_of_weights(%x) : (!row) -> !one
  return %sum : !one
}

// A finite fill is measured against the running maximum.
// CHECK-LABEL: @distant_fill(
// CHECK: refold.loop
// CHECK: arith.cmpf uge
// CHECK: refold.yield {{.*}} if %{{[0-9]+}} : tensor<16xi1>
func.func @distant_fill(%k: tensor<64x8xf32>, %q: tensor<8xf32>, %keep: !mask) -> !one {
  %s = call @scores(%k, %q) : (tensor<64x8xf32>, tensor<8xf32>) -> !row
  %fill = arith.constant -1.0e9 : f32
  %x = call @fill(%keep, %s, %fill) : (!mask, !row, f32) -> !row
  %sum = call @sum_of_weights(%x) : (!row) -> !one
  return %sum : !one
}

// CHECK-LABEL: @near_fill(
// CHECK: refold.loop
func.func @near_fill(%k: tensor<64x8xf32>, %q: tensor<8xf32>, %keep: !mask) -> !one {
  %s = call @scores(%k, %q) : (tensor<64x8xf32>, tensor<8xf32>) -> !row
  %fill = arith.constant -50.0 : f32
  %x = call @fill(%keep, %s, %fill) : (!mask, !row, f32) -> !row
  %sum = call @sum_of_weights(%x) : (!row) -> !one
  return %sum : !one
}

// CHECK-LABEL: @positive_scale(
// CHECK: refold.loop
// CHECK: refold.yield {{.*}} if %{{[0-9]+}} : tensor<16xi1>
func.func @positive_scale(%k: tensor<64x8xf32>, %q: tensor<8xf32>, %keep: !mask) -> !one {
  %s = call @scores(%k, %q) : (tensor<64x8xf32>, tensor<8xf32>) -> !row
  %fill = arith.constant 0xFF800000 : f32
  %masked = call @fill(%keep, %s, %fill) : (!mask, !row, f32) -> !row
  %scale = arith.constant dense<0.5> : !row
  %x = arith.mulf %masked, %scale : !row
  %sum = call @sum_of_weights(%x) : (!row) -> !one
  return %sum : !one
}

// CHECK-LABEL: @negative_scale(
// CHECK: refold.loop
func.func @negative_scale(%k: tensor<64x8xf32>, %q: tensor<8xf32>, %keep: !mask) -> !one {
  %s = call @scores(%k, %q) : (tensor<64x8xf32>, tensor<8xf32>) -> !row
  %fill = arith.constant 0xFF800000 : f32
  %masked = call @fill(%keep, %s, %fill) : (!mask, !row, f32) -> !row
  %scale = arith.constant dense<-0.5> : !row
  %x = arith.mulf %masked, %scale : !row
  %sum = call @sum_of_weights(%x) : (!row) -> !one
  return %sum : !one
}

// CHECK-LABEL: @scaled_finite_fill(
// CHECK: refold.loop
func.func @scaled_finite_fill(%k: tensor<64x8xf32>, %q: tensor<8xf32>, %keep: !mask) -> !one {
  %s = call @scores(%k, %q) : (tensor<64x8xf32>, tensor<8xf32>) -> !row
  %fill = arith.constant -1.0e9 : f32
  %masked = call @fill(%keep, %s, %fill) : (!mask, !row, f32) -> !row
  %scale = arith.constant dense<1.0e-9> : !row
  %x = arith.mulf %masked, %scale : !row
  %sum = call @sum_of_weights(%x) : (!row) -> !one
  return %sum : !one
}

// CHECK-LABEL: @capped_fill(
// CHECK: refold.loop
func.func @capped_fill(%k: tensor<64x8xf32>, %q: tensor<8xf32>, %keep: !mask) -> !one {
  %s = call @scores(%k, %q) : (tensor<64x8xf32>, tensor<8xf32>) -> !row
  %fill = arith.constant 0xFF800000 : f32
  %masked = call @fill(%keep, %s, %fill) : (!mask, !row, f32) -> !row
  %x = math.tanh %masked : !row
  %sum = call @sum_of_weights(%x) : (!row) -> !one
  return %sum : !one
}

// CHECK-LABEL: @mask_of_the_scores(
// CHECK: refold.loop
func.func @mask_of_the_scores(%k: tensor<64x8xf32>, %q: tensor<8xf32>) -> !one {
  %s = call @scores(%k, %q) : (tensor<64x8xf32>, tensor<8xf32>) -> !row
  %zeros = arith.constant dense<0.0> : !row
  %keep = arith.cmpf ogt, %s, %zeros : !row
  %fill = arith.constant 0xFF800000 : f32
  %x = call @fill(%keep, %s, %fill) : (!mask, !row, f32) -> !row
  %sum = call @sum_of_weights(%x) : (!row) -> !one
  return %sum : !one
}

// Infinities show before the scores are computed, and finite masks after.
// CHECK-LABEL: @added_mask(
// CHECK: refold.loop
// CHECK: refold.yield {{.*}} if %{{[0-9]+}}, %{{[0-9]+}} : tensor<16xi1>, tensor<16xi1>
func.func @added_mask(%k: tensor<64x8xf32>, %q: tensor<8xf32>, %bias: !row) -> !one {
  %s = call @scores(%k, %q) : (tensor<64x8xf32>, tensor<8xf32>) -> !row
  %x = arith.addf %s, %bias : !row
  %sum = call @sum_of_weights(%x) : (!row) -> !one
  return %sum : !one
}

func.func private @add_fill(%k: tensor<64x8xf32>, %q: tensor<8xf32>, %keep: !mask, %fill: f32,
    %scale: f32) -> !one {
  %raw = call @scores(%k, %q) : (tensor<64x8xf32>, tensor<8xf32>) -> !row
  %scales = tensor.splat %scale : !row
  %s = arith.mulf %raw, %scales : !row
  %zeros = arith.constant dense<0.0> : !row
  %bias = call @fill(%keep, %zeros, %fill) : (!mask, !row, f32) -> !row
  %x = arith.addf %s, %bias : !row
  %sum = call @sum_of_weights(%x) : (!row) -> !one
  return %sum : !one
}

// No score that was scaled down makes up for the lowest float, so that shows before them too.
// CHECK-LABEL: @added_lowest(
// CHECK: refold.yield {{.*}} if %{{[0-9]+}}, %{{[0-9]+}} : tensor<16xi1>, tensor<16xi1>
func.func @added_lowest(%k: tensor<64x8xf32>, %q: tensor<8xf32>, %keep: !mask) -> !one {
  %fill = arith.constant 0xFF7FFFFF : f32
  %scale = arith.constant 0.5 : f32
  %sum = call @add_fill(%k, %q, %keep, %fill, %scale) : (tensor<64x8xf32>, tensor<8xf32>, !mask, f32, f32) -> !one
  return %sum : !one
}

// CHECK-LABEL: @added_lowest_may_meet_the_largest(
// CHECK: refold.yield {{.*}} if %{{[0-9]+}} : tensor<16xi1>
func.func @added_lowest_may_meet_the_largest(%k: tensor<64x8xf32>, %q: tensor<8xf32>, %keep: !mask) -> !one {
  %fill = arith.constant 0xFF7FFFFF : f32
  %scale = arith.constant 1.0 : f32
  %sum = call @add_fill(%k, %q, %keep, %fill, %scale) : (tensor<64x8xf32>, tensor<8xf32>, !mask, f32, f32) -> !one
  return %sum : !one
}

// CHECK-LABEL: @added_distant_fill(
// CHECK: refold.yield {{.*}} if %{{[0-9]+}} : tensor<16xi1>
func.func @added_distant_fill(%k: tensor<64x8xf32>, %q: tensor<8xf32>, %keep: !mask) -> !one {
  %fill = arith.constant -1.0e35 : f32
  %scale = arith.constant 0.5 : f32
  %sum = call @add_fill(%k, %q, %keep, %fill, %scale) : (tensor<64x8xf32>, tensor<8xf32>, !mask, f32, f32) -> !one
  return %sum : !one
}

// CHECK-LABEL: @sibling_counts_masked_scores(
// CHECK: refold.loop
// CHECK: arith.minimumf
// CHECK: } merge
func.func @sibling_counts_masked_scores(%k: tensor<64x8xf32>, %q: tensor<8xf32>, %keep: !mask,
    %init: !one) -> (!one, !one) {
  %s = call @scores(%k, %q) : (tensor<64x8xf32>, tensor<8xf32>) -> !row
  %fill = arith.constant 0xFF800000 : f32
  %x = call @fill(%keep, %s, %fill) : (!mask, !row, f32) -> !row
  %sum = call @sum_of_weights(%x) : (!row) -> !one
  %least = linalg.reduce { arith.minimumf } ins(%x : !row) outs(%init : !one) dimensions = [0]
  return %sum, %least : !one, !one
}
