// RUN: tensor-opt %s --refold-fusion | FileCheck %s

// CHECK-LABEL: @three_terms(
// CHECK-COUNT-3: math.fma
// CHECK-NOT: tensor<64x64xf32>
func.func @three_terms(%a: tensor<64x3xf32>, %b: tensor<64x3xf32>) -> tensor<64xf32> {
  %start = arith.constant 0.0 : f32
  %s = refold.map_reduce (%i = 64, %j = 64, reduce %d = 3)
      ins(%x = %a[%i, %d] : tensor<64x3xf32>, %y = %b[%j, %d] : tensor<64x3xf32>) {
    %product = arith.mulf %x, %y : f32
    refold.yield %product : f32
  } from(%start : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<64x64xf32>) {licence = #refold.licence<contract>}
  %m = refold.map_reduce (%i = 64, reduce %j = 64) ins(%x = %s[%i, %j] : tensor<64x64xf32>) {
    refold.yield %x : f32
  } from(%start : f32) combine(%total: f32, %term: f32) {
    %next = arith.maximumf %total, %term : f32
    refold.yield %next : f32
  } outs([%i] : tensor<64xf32>)
  return %m : tensor<64xf32>
}

// CHECK-LABEL: @no_licence_to_contract(
// CHECK-COUNT-3: arith.mulf
// CHECK-NOT: tensor<64x64xf32>
func.func @no_licence_to_contract(%a: tensor<64x3xf32>, %b: tensor<64x3xf32>) -> tensor<64xf32> {
  %start = arith.constant 0.0 : f32
  %s = refold.map_reduce (%i = 64, %j = 64, reduce %d = 3)
      ins(%x = %a[%i, %d] : tensor<64x3xf32>, %y = %b[%j, %d] : tensor<64x3xf32>) {
    %product = arith.mulf %x, %y : f32
    refold.yield %product : f32
  } from(%start : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<64x64xf32>)
  %m = refold.map_reduce (%i = 64, reduce %j = 64) ins(%x = %s[%i, %j] : tensor<64x64xf32>) {
    refold.yield %x : f32
  } from(%start : f32) combine(%total: f32, %term: f32) {
    %next = arith.maximumf %total, %term : f32
    refold.yield %next : f32
  } outs([%i] : tensor<64xf32>)
  return %m : tensor<64xf32>
}

// CHECK-LABEL: @five_terms(
// CHECK: outs({{.*}} tensor<64x64xf32>)
func.func @five_terms(%a: tensor<64x5xf32>, %b: tensor<64x5xf32>) -> tensor<64xf32> {
  %start = arith.constant 0.0 : f32
  %s = refold.map_reduce (%i = 64, %j = 64, reduce %d = 5)
      ins(%x = %a[%i, %d] : tensor<64x5xf32>, %y = %b[%j, %d] : tensor<64x5xf32>) {
    %product = arith.mulf %x, %y : f32
    refold.yield %product : f32
  } from(%start : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<64x64xf32>) {licence = #refold.licence<contract>}
  %m = refold.map_reduce (%i = 64, reduce %j = 64) ins(%x = %s[%i, %j] : tensor<64x64xf32>) {
    refold.yield %x : f32
  } from(%start : f32) combine(%total: f32, %term: f32) {
    %next = arith.maximumf %total, %term : f32
    refold.yield %next : f32
  } outs([%i] : tensor<64xf32>)
  return %m : tensor<64xf32>
}

// CHECK-LABEL: @start_is_added_last(
// CHECK: outs({{.*}} tensor<64x64xf32>)
func.func @start_is_added_last(%a: tensor<64x3xf32>, %b: tensor<64x3xf32>) -> tensor<64xf32> {
  %start = arith.constant 1.0 : f32
  %s = refold.map_reduce (%i = 64, %j = 64, reduce %d = 3)
      ins(%x = %a[%i, %d] : tensor<64x3xf32>, %y = %b[%j, %d] : tensor<64x3xf32>) {
    %product = arith.mulf %x, %y : f32
    refold.yield %product : f32
  } from(%start : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<64x64xf32>) {licence = #refold.licence<contract>}
  %m = refold.map_reduce (%i = 64, reduce %j = 64) ins(%x = %s[%i, %j] : tensor<64x64xf32>) {
    refold.yield %x : f32
  } from(%start : f32) combine(%total: f32, %term: f32) {
    %next = arith.maximumf %total, %term : f32
    refold.yield %next : f32
  } outs([%i] : tensor<64xf32>)
  return %m : tensor<64xf32>
}

// CHECK-LABEL: @matrix_unit_may_take_it(
// CHECK: outs({{.*}} tensor<64x64xf32>)
func.func @matrix_unit_may_take_it(%a: tensor<64x3xf32>, %b: tensor<64x3xf32>) -> tensor<64xf32> {
  %start = arith.constant 0.0 : f32
  %s = refold.map_reduce (%i = 64, %j = 64, reduce %d = 3)
      ins(%x = %a[%i, %d] : tensor<64x3xf32>, %y = %b[%j, %d] : tensor<64x3xf32>) {
    %product = arith.mulf %x, %y : f32
    refold.yield %product : f32
  } from(%start : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<64x64xf32>) {licence = #refold.licence<contract, reorder, tf32>}
  %m = refold.map_reduce (%i = 64, reduce %j = 64) ins(%x = %s[%i, %j] : tensor<64x64xf32>) {
    refold.yield %x : f32
  } from(%start : f32) combine(%total: f32, %term: f32) {
    %next = arith.maximumf %total, %term : f32
    refold.yield %next : f32
  } outs([%i] : tensor<64xf32>)
  return %m : tensor<64xf32>
}
