// RUN: tensor-opt %s --refold-import | FileCheck %s

// CHECK-LABEL: @nibbles_need_no_check_no_wrap_and_no_i64(
// CHECK-NOT: {{cf.assert|arith.cmpi slt|i64}}
// CHECK: %[[AT:.*]] = arith.index_castui %{{.*}} : i8 to index
// CHECK-NEXT: tensor.extract %arg1[%[[AT]]]
// CHECK-NOT: cf.assert
func.func @nibbles_need_no_check_no_wrap_and_no_i64(%w: tensor<8xi8>, %table: tensor<16xf32>)
    -> tensor<16xf32> {
  %c4 = arith.constant dense<4> : tensor<8xi8>
  %c15 = arith.constant dense<15> : tensor<8xi8>
  %low = arith.andi %w, %c15 : tensor<8xi8>
  %high = arith.shrui %w, %c4 : tensor<8xi8>
  %both = tensor.concat dim(0) %low, %high : (tensor<8xi8>, tensor<8xi8>) -> tensor<16xi8>
  %long = arith.extui %both : tensor<16xi8> to tensor<16xi64>
  %y = refold.map_reduce (%i = 16) ins(%x = %long[%i] : tensor<16xi64>) {
    %zero = arith.constant 0 : i64
    %size = arith.constant 16 : i64
    %wraps = arith.cmpi slt, %x, %zero : i64
    %wrapped = arith.addi %x, %size : i64
    %chosen = arith.select %wraps, %wrapped, %x : i64
    %at = arith.index_cast %chosen : i64 to index
    %picked = tensor.extract %table[%at] : tensor<16xf32>
    refold.yield %picked : f32
  } outs([%i] : tensor<16xf32>)
  return %y : tensor<16xf32>
}

// CHECK-LABEL: @a_signed_nibble_wraps_into_bounds(
// CHECK-NOT: cf.assert
// CHECK: arith.select
// CHECK-NOT: cf.assert
func.func @a_signed_nibble_wraps_into_bounds(%w: tensor<8xi8>, %table: tensor<8xf32>) -> tensor<8xf32> {
  %y = refold.map_reduce (%i = 8) ins(%b = %w[%i] : tensor<8xi8>) {
    %zero = arith.constant 0 : i8
    %c4 = arith.constant 4 : i8
    %size = arith.constant 8 : i8
    %x = arith.shrsi %b, %c4 : i8
    %wraps = arith.cmpi slt, %x, %zero : i8
    %wrapped = arith.addi %x, %size : i8
    %chosen = arith.select %wraps, %wrapped, %x : i8
    %at = arith.index_cast %chosen : i8 to index
    %picked = tensor.extract %table[%at] : tensor<8xf32>
    refold.yield %picked : f32
  } outs([%i] : tensor<8xf32>)
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @a_table_that_is_one_short_is_checked(
// CHECK: cf.assert
func.func @a_table_that_is_one_short_is_checked(%w: tensor<8xi8>, %table: tensor<15xf32>) -> tensor<8xf32> {
  %y = refold.map_reduce (%i = 8) ins(%b = %w[%i] : tensor<8xi8>) {
    %c4 = arith.constant 4 : i8
    %x = arith.shrui %b, %c4 : i8
    %at = arith.index_cast %x : i8 to index
    %picked = tensor.extract %table[%at] : tensor<15xf32>
    refold.yield %picked : f32
  } outs([%i] : tensor<8xf32>)
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @padding_counts_among_the_values(
// CHECK: cf.assert
func.func @padding_counts_among_the_values(%w: tensor<8xi8>, %table: tensor<16xf32>) -> tensor<9xf32> {
  %c15 = arith.constant dense<15> : tensor<8xi8>
  %low = arith.andi %w, %c15 : tensor<8xi8>
  %y = refold.map_reduce (%i = 9) ins(%x = %low[%i] : tensor<8xi8> else 16 : i8) {
    %at = arith.index_cast %x : i8 to index
    %picked = tensor.extract %table[%at] : tensor<16xf32>
    refold.yield %picked : f32
  } outs([%i] : tensor<9xf32>)
  return %y : tensor<9xf32>
}

// CHECK-LABEL: @a_shift_by_any_count_gives_anything(
// CHECK: cf.assert
func.func @a_shift_by_any_count_gives_anything(%w: tensor<8xi8>, %table: tensor<16xf32>) -> tensor<8xf32> {
  %y = refold.map_reduce (%i = 8) ins(%b = %w[%i] : tensor<8xi8>) {
    %c15 = arith.constant 15 : i8
    %x = arith.shrui %c15, %b : i8
    %at = arith.index_cast %x : i8 to index
    %picked = tensor.extract %table[%at] : tensor<16xf32>
    refold.yield %picked : f32
  } outs([%i] : tensor<8xf32>)
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @a_divisor_that_may_be_zero_gives_anything(
// CHECK: cf.assert
func.func @a_divisor_that_may_be_zero_gives_anything(%w: tensor<8xi8>, %table: tensor<16xf32>) -> tensor<8xf32> {
  %y = refold.map_reduce (%i = 8) ins(%b = %w[%i] : tensor<8xi8>) {
    %c15 = arith.constant 15 : i8
    %divisor = arith.andi %b, %c15 : i8
    %x = arith.remui %b, %divisor : i8
    %at = arith.index_cast %x : i8 to index
    %picked = tensor.extract %table[%at] : tensor<16xf32>
    refold.yield %picked : f32
  } outs([%i] : tensor<8xf32>)
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @rounding_down_by_a_power_of_two(
// CHECK-DAG: arith.shrsi
// CHECK-DAG: arith.andi
// CHECK-NOT: arith.floordivsi
func.func @rounding_down_by_a_power_of_two(%w: tensor<8xi8>) -> tensor<8xi8> {
  %y = refold.map_reduce (%i = 8) ins(%b = %w[%i] : tensor<8xi8>) {
    %c16 = arith.constant 16 : i8
    %high = arith.floordivsi %b, %c16 : i8
    %whole = arith.muli %high, %c16 : i8
    %low = arith.subi %b, %whole : i8
    %sum = arith.addi %low, %high : i8
    refold.yield %sum : i8
  } outs([%i] : tensor<8xi8>)
  return %y : tensor<8xi8>
}

// CHECK-LABEL: @rounding_a_negative_number_to_zero_is_no_shift(
// CHECK: arith.divsi
func.func @rounding_a_negative_number_to_zero_is_no_shift(%w: tensor<8xi8>) -> tensor<8xi8> {
  %c16 = arith.constant dense<16> : tensor<8xi8>
  %y = arith.divsi %w, %c16 : tensor<8xi8>
  return %y : tensor<8xi8>
}
