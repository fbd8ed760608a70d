// Work on each score that a fold can do without.

// DEFINE: %{tier} = --refold-tier='online-softmax online-softmax-block=16'
// RUN: tensor-opt %s --refold-import --refold-attach-target=arch=sm_80 %{tier} | FileCheck %s
// RUN: tensor-opt %s --refold-import --refold-attach-target=arch=znver4 %{tier} \
// RUN:   | FileCheck %s --check-prefix=CPU

!row = tensor<64xf32>
!one = tensor<f32>
!flag = tensor<i1>
!values = tensor<64x8xbf16>
!mixed = tensor<8xf32>

func.func private @scores(%k: tensor<64x8xf32>, %q: tensor<8xf32>) -> !row {
  %zeros = arith.constant dense<0.0> : !row
  %s = linalg.matvec ins(%k, %q : tensor<64x8xf32>, tensor<8xf32>) outs(%zeros : !row) -> !row
  return %s : !row
}

func.func private @weights(%x: !row) -> !row {
  %lowest = arith.constant dense<0xFF800000> : !one
  %top = linalg.reduce { arith.maximumf } ins(%x : !row) outs(%lowest : !one) dimensions = [0]
  %m = linalg.broadcast ins(%top : !one) outs(%x : !row) dimensions = [0]
  %d = arith.subf %x, %m : !row
  %e = math.exp %d : !row
  return %e : !row
}

func.func private @sum(%x: !row) -> !one {
  %zero = arith.constant dense<0.0> : !one
  %s = linalg.reduce { arith.addf } ins(%x : !row) outs(%zero : !one) dimensions = [0]
  return %s : !one
}

func.func private @any_other(%x: !row, %value: f32) -> !flag {
  %false = arith.constant dense<false> : !flag
  %values = tensor.splat %value : !row
  %differs = arith.cmpf une, %x, %values : !row
  %any = linalg.reduce { arith.ori } ins(%differs : tensor<64xi1>) outs(%false : !flag) dimensions = [0]
  return %any : !flag
}

func.func private @attend(%y: !row, %scale: f32, %v: !values) -> !mixed {
  %zeros = arith.constant dense<0.0> : !mixed
  %scales = tensor.splat %scale : !row
  %x = arith.mulf %y, %scales : !row
  %e = call @weights(%x) : (!row) -> !row
  %h = arith.truncf %e : !row to tensor<64xbf16>
  %mixed = linalg.vecmat ins(%h, %v : tensor<64xbf16>, !values) outs(%zeros : !mixed) -> !mixed
  return %mixed : !mixed
}

// CHECK-LABEL: @any_score_is_left(
// CHECK-NOT: arith.cmpf une
// CHECK: merge(
// CHECK: arith.cmpf une
func.func @any_score_is_left(%k: tensor<64x8xf32>, %q: tensor<8xf32>) -> (!one, !flag) {
  %value = arith.constant 0xFF800000 : f32
  %x = call @scores(%k, %q) : (tensor<64x8xf32>, tensor<8xf32>) -> !row
  %e = call @weights(%x) : (!row) -> !row
  %sum = call @sum(%e) : (!row) -> !one
  %any = call @any_other(%x, %value) : (!row, f32) -> !flag
  return %sum, %any : !one, !flag
}

// CHECK-LABEL: @any_score_is_not_zero(
// CHECK: refold.loop
// CHECK: arith.cmpf une
// CHECK: merge(
func.func @any_score_is_not_zero(%k: tensor<64x8xf32>, %q: tensor<8xf32>) -> (!one, !flag) {
  %value = arith.constant 0.0 : f32
  %x = call @scores(%k, %q) : (tensor<64x8xf32>, tensor<8xf32>) -> !row
  %e = call @weights(%x) : (!row) -> !row
  %sum = call @sum(%e) : (!row) -> !one
  %any = call @any_other(%x, %value) : (!row, f32) -> !flag
  return %sum, %any : !one, !flag
}

// CHECK-LABEL: @scale_in_the_exponent(
// CHECK-NOT: arith.mulf
// CHECK: arith.maximumf
// CHECK: %[[GAP:.*]] = arith.subf
// CHECK-NEXT: arith.mulf %[[GAP]]
// CPU-LABEL: @scale_in_the_exponent(
// CPU: arith.mulf
// CPU: arith.maximumf
// CPU: merge(
func.func @scale_in_the_exponent(%y: !row, %v: !values) -> !mixed {
  %scale = arith.constant 0.3 : f32
  %mixed = call @attend(%y, %scale, %v) : (!row, f32, !values) -> !mixed
  return %mixed : !mixed
}

// CHECK-LABEL: @negative_scale(
// CHECK: arith.mulf
// CHECK: arith.maximumf
// CHECK: merge(
// CPU-LABEL: @negative_scale(
func.func @negative_scale(%y: !row, %v: !values) -> !mixed {
  %scale = arith.constant -0.3 : f32
  %mixed = call @attend(%y, %scale, %v) : (!row, f32, !values) -> !mixed
  return %mixed : !mixed
}

// CHECK-LABEL: @weights_of_f32(
// CHECK: arith.mulf
// CHECK: arith.maximumf
// CHECK: merge(
func.func @weights_of_f32(%y: !row) -> !one {
  %scales = arith.constant dense<0.3> : !row
  %x = arith.mulf %y, %scales : !row
  %e = call @weights(%x) : (!row) -> !row
  %sum = call @sum(%e) : (!row) -> !one
  return %sum : !one
}
