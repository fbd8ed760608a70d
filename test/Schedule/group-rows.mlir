// RUN: tensor-opt %s --refold-import --refold-attach-target=arch=haswell --refold-group-rows \
// RUN:   | FileCheck %s --implicit-check-not='refold.loop parallel'
// RUN: tensor-opt %s --refold-import --refold-attach-target=arch=sm_80 --refold-group-rows \
// RUN:   | FileCheck %s --check-prefix=GPU --implicit-check-not=refold.loop

// GPU: @rows_pick_weights(

!rows = tensor<64x64xf32>
!groups = tensor<64xindex>

// There is a loop for each size of block, which reads the weights where they lie.
// CHECK-LABEL: @rows_pick_weights(
// CHECK: refold.loop parallel
// CHECK: = %arg1[
// CHECK: refold.loop parallel
func.func @rows_pick_weights(%x: !rows, %w: tensor<8x32x64xf32>, %e: !groups) -> tensor<64x32xf32> {
  %zero = arith.constant 0.0 : f32
  %y = refold.map_reduce (%r = 64, %n = 32, reduce %k = 64)
      ins(%a = %x[%r, %k] : !rows, %g = %e[%r] : !groups) {
    %b = tensor.extract %w[%g, %n, %k] : tensor<8x32x64xf32>
    %product = arith.mulf %a, %b : f32
    refold.yield %product : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%r, %n] : tensor<64x32xf32>)
  return %y : tensor<64x32xf32>
}

// CHECK-LABEL: @some_rows_are_masked(
// CHECK-COUNT-2: refold.loop parallel
func.func @some_rows_are_masked(%x: !rows, %w: tensor<8x32x64xf32>, %e: !groups, %limit: index) -> tensor<64x32xf32> {
  %zero = arith.constant 0.0 : f32
  %y = refold.map_reduce (%r = 64, %n = 32, reduce %k = 64)
      ins(%a = %x[%r, %k] : !rows, %g = %e[%r] : !groups) {
    %b = tensor.extract %w[%g, %n, %k] : tensor<8x32x64xf32>
    %product = arith.mulf %a, %b : f32
    %live = arith.cmpi slt, %r, %limit : index
    %term = arith.select %live, %product, %zero : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%r, %n] : tensor<64x32xf32>)
  return %y : tensor<64x32xf32>
}

// CHECK-LABEL: @some_terms_are_masked(
// CHECK: reduce %r2 = 64
func.func @some_terms_are_masked(%x: !rows, %w: tensor<8x32x64xf32>, %e: !groups, %limit: index) -> tensor<64x32xf32> {
  %zero = arith.constant 0.0 : f32
  %y = refold.map_reduce (%r = 64, %n = 32, reduce %k = 64)
      ins(%a = %x[%r, %k] : !rows, %g = %e[%r] : !groups) {
    %b = tensor.extract %w[%g, %n, %k] : tensor<8x32x64xf32>
    %product = arith.mulf %a, %b : f32
    %live = arith.cmpi slt, %k, %limit : index
    %term = arith.select %live, %product, %zero : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%r, %n] : tensor<64x32xf32>)
  return %y : tensor<64x32xf32>
}

// CHECK-LABEL: @few_weights(
// CHECK: reduce %r2 = 64
func.func @few_weights(%x: !rows, %w: tensor<8x2x64xf32>, %e: !groups) -> tensor<64x2xf32> {
  %zero = arith.constant 0.0 : f32
  %y = refold.map_reduce (%r = 64, %n = 2, reduce %k = 64)
      ins(%a = %x[%r, %k] : !rows, %g = %e[%r] : !groups) {
    %b = tensor.extract %w[%g, %n, %k] : tensor<8x2x64xf32>
    %product = arith.mulf %a, %b : f32
    refold.yield %product : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%r, %n] : tensor<64x2xf32>)
  return %y : tensor<64x2xf32>
}

// CHECK-LABEL: @terms_pick_weights(
// CHECK: reduce %r2 = 64
func.func @terms_pick_weights(%x: !rows, %w: tensor<8x32x64xf32>, %e: !groups) -> tensor<64x32xf32> {
  %zero = arith.constant 0.0 : f32
  %y = refold.map_reduce (%r = 64, %n = 32, reduce %k = 64)
      ins(%a = %x[%r, %k] : !rows, %g = %e[%k] : !groups) {
    %b = tensor.extract %w[%g, %n, %k] : tensor<8x32x64xf32>
    %product = arith.mulf %a, %b : f32
    refold.yield %product : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%r, %n] : tensor<64x32xf32>)
  return %y : tensor<64x32xf32>
}

// CHECK-LABEL: @far_more_groups_than_rows(
// CHECK: reduce %r2 = 64
func.func @far_more_groups_than_rows(%x: !rows, %w: tensor<9000x32x64xf32>, %e: !groups) -> tensor<64x32xf32> {
  %zero = arith.constant 0.0 : f32
  %y = refold.map_reduce (%r = 64, %n = 32, reduce %k = 64)
      ins(%a = %x[%r, %k] : !rows, %g = %e[%r] : !groups) {
    %b = tensor.extract %w[%g, %n, %k] : tensor<9000x32x64xf32>
    %product = arith.mulf %a, %b : f32
    refold.yield %product : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%r, %n] : tensor<64x32xf32>)
  return %y : tensor<64x32xf32>
}

// Copying `%all` into the order of the groups would take as long as the product.
// CHECK-LABEL: @an_operand_has_every_axis(
// CHECK: reduce %r2 = 64
func.func @an_operand_has_every_axis(%all: tensor<64x32x64xf32>, %w: tensor<8x32x64xf32>, %e: !groups) -> tensor<64x32xf32> {
  %zero = arith.constant 0.0 : f32
  %y = refold.map_reduce (%r = 64, %n = 32, reduce %k = 64)
      ins(%a = %all[%r, %n, %k] : tensor<64x32x64xf32>, %g = %e[%r] : !groups) {
    %b = tensor.extract %w[%g, %n, %k] : tensor<8x32x64xf32>
    %product = arith.mulf %a, %b : f32
    refold.yield %product : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%r, %n] : tensor<64x32xf32>)
  return %y : tensor<64x32xf32>
}

// CHECK-LABEL: @groups_sum_their_rows(
// CHECK: refold.loop parallel ({{.*}}) = 8 by 1
func.func @groups_sum_their_rows(%x: !rows, %y: !rows, %e: !groups) -> tensor<8x64x64xf32> {
  %zero = arith.constant 0.0 : f32
  %d = refold.map_reduce (%g = 8, %k = 64, %n = 64, reduce %r = 64)
      ins(%a = %x[%r, %k] : !rows, %b = %y[%r, %n] : !rows, %own = %e[%r] : !groups) {
    %counts = arith.cmpi eq, %own, %g : index
    %product = arith.mulf %a, %b : f32
    %term = arith.select %counts, %product, %zero : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%g, %k, %n] : tensor<8x64x64xf32>)
  return %d : tensor<8x64x64xf32>
}

// CHECK-LABEL: @a_row_is_in_many_groups(
// CHECK: reduce %r3 = 64
func.func @a_row_is_in_many_groups(%x: !rows, %y: !rows, %e: !groups) -> tensor<8x64x64xf32> {
  %zero = arith.constant 0.0 : f32
  %d = refold.map_reduce (%g = 8, %k = 64, %n = 64, reduce %r = 64)
      ins(%a = %x[%r, %k] : !rows, %b = %y[%r, %n] : !rows, %own = %e[%r] : !groups) {
    %counts = arith.cmpi sle, %own, %g : index
    %product = arith.mulf %a, %b : f32
    %term = arith.select %counts, %product, %zero : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%g, %k, %n] : tensor<8x64x64xf32>)
  return %d : tensor<8x64x64xf32>
}
