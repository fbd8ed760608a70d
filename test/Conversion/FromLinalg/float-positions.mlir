// RUN: tensor-opt %s --refold-import | FileCheck %s

// CHECK-LABEL: @exact_in_f16(
// CHECK-NOT: arith.cmpf
// CHECK: arith.cmpi sge
func.func @exact_in_f16() -> tensor<2049x2049xi1> {
  %n = refold.map_reduce (%i = 2049) {
    %count = arith.index_cast %i : index to i64
    %x = arith.sitofp %count : i64 to f16
    refold.yield %x : f16
  } outs([%i] : tensor<2049xf16>)
  %mask = refold.map_reduce (%i = 2049, %j = 2049)
      ins(%row = %n[%i] : tensor<2049xf16>, %column = %n[%j] : tensor<2049xf16>) {
    %seen = arith.cmpf oge, %row, %column : f16
    refold.yield %seen : i1
  } outs([%i, %j] : tensor<2049x2049xi1>)
  return %mask : tensor<2049x2049xi1>
}

// CHECK-LABEL: @too_many_for_f16(
// CHECK: arith.cmpf oge
func.func @too_many_for_f16() -> tensor<2050x2050xi1> {
  %n = refold.map_reduce (%i = 2050) {
    %count = arith.index_cast %i : index to i64
    %x = arith.sitofp %count : i64 to f16
    refold.yield %x : f16
  } outs([%i] : tensor<2050xf16>)
  %mask = refold.map_reduce (%i = 2050, %j = 2050)
      ins(%row = %n[%i] : tensor<2050xf16>, %column = %n[%j] : tensor<2050xf16>) {
    %seen = arith.cmpf oge, %row, %column : f16
    refold.yield %seen : i1
  } outs([%i, %j] : tensor<2050x2050xi1>)
  return %mask : tensor<2050x2050xi1>
}

// CHECK-LABEL: @step_of_a_quarter(
// CHECK-NOT: arith.cmpf
// CHECK: arith.cmpi sge
func.func @step_of_a_quarter() -> tensor<64x64xi1> {
  %n = refold.map_reduce (%i = 64) {
    %count = arith.index_cast %i : index to i64
    %x = arith.sitofp %count : i64 to f32
    %step = arith.constant 0.25 : f32
    %y = arith.mulf %x, %step : f32
    refold.yield %y : f32
  } outs([%i] : tensor<64xf32>)
  %mask = refold.map_reduce (%i = 64, %j = 64)
      ins(%row = %n[%i] : tensor<64xf32>, %column = %n[%j] : tensor<64xf32>) {
    %seen = arith.cmpf oge, %row, %column : f32
    refold.yield %seen : i1
  } outs([%i, %j] : tensor<64x64xi1>)
  return %mask : tensor<64x64xi1>
}

// CHECK-LABEL: @step_that_rounds(
// CHECK: arith.cmpf oge
func.func @step_that_rounds() -> tensor<64x64xi1> {
  %n = refold.map_reduce (%i = 64) {
    %count = arith.index_cast %i : index to i64
    %x = arith.sitofp %count : i64 to f32
    %step = arith.constant 0.1 : f32
    %y = arith.mulf %x, %step : f32
    refold.yield %y : f32
  } outs([%i] : tensor<64xf32>)
  %mask = refold.map_reduce (%i = 64, %j = 64)
      ins(%row = %n[%i] : tensor<64xf32>, %column = %n[%j] : tensor<64xf32>) {
    %seen = arith.cmpf oge, %row, %column : f32
    refold.yield %seen : i1
  } outs([%i, %j] : tensor<64x64xi1>)
  return %mask : tensor<64x64xi1>
}

// CHECK-LABEL: @constant_that_counts(
// CHECK: arith.sitofp
func.func @constant_that_counts() -> tensor<4xf32> {
  %n = arith.constant dense<[-0.5, 0.0, 0.5, 1.0]> : tensor<4xf32>
  return %n : tensor<4xf32>
}

// CHECK-LABEL: @constant_with_a_negative_zero(
// CHECK: arith.constant dense<
func.func @constant_with_a_negative_zero() -> tensor<4xf32> {
  %n = arith.constant dense<[-0.5, -0.0, 0.5, 1.0]> : tensor<4xf32>
  return %n : tensor<4xf32>
}

// CHECK-LABEL: @constant_that_skips(
// CHECK: arith.constant dense<
func.func @constant_that_skips() -> tensor<4xf32> {
  %n = arith.constant dense<[-0.5, 0.0, 0.5, 1.5]> : tensor<4xf32>
  return %n : tensor<4xf32>
}
