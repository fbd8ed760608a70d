// RUN: tensor-opt %s --refold-strength-reduce | FileCheck %s
// RUN: tensor-opt %s --refold-strength-reduce=multiply-high=false | FileCheck %s --check-prefix=POWERS

// CHECK-LABEL: @powers(
// CHECK: arith.shli
// CHECK: arith.shrui
// CHECK: arith.andi
// CHECK: arith.shrsi
func.func @powers(%x: vector<4xi32>) {
  %eight = arith.constant dense<8> : vector<4xi32>
  %0 = arith.muli %eight, %x : vector<4xi32>
  %1 = arith.divui %x, %eight : vector<4xi32>
  %2 = arith.remui %x, %eight : vector<4xi32>
  %3 = arith.floordivsi %x, %eight : vector<4xi32>
  return
}

// CHECK-LABEL: @signs(
// CHECK: affine.for %[[I:.*]] = 0
// CHECK-NEXT: arith.constant 3
// CHECK-NEXT: arith.shrui %[[I]]
// CHECK-NEXT: }
// CHECK: arith.addi
// CHECK: arith.shrsi
func.func @signs(%n: index) {
  %eight = arith.constant 8 : index
  affine.for %i = 0 to %n {
    %plain = arith.divsi %i, %eight : index
  }
  affine.for %i = -1 to %n {
    %corrected = arith.divsi %i, %eight : index
  }
  return
}

// CHECK-LABEL: @other_divisors(
// CHECK: arith.mului_extended
// CHECK: arith.mulsi_extended
// CHECK: arith.divui %arg0, %c0_i32
// CHECK-NEXT: arith.divsi %arg0, %c-1_i32
// POWERS-LABEL: @other_divisors(
// POWERS: arith.divui %arg0, %c7_i32
func.func @other_divisors(%x: i32) {
  %seven = arith.constant 7 : i32
  %zero = arith.constant 0 : i32
  %minus = arith.constant -1 : i32
  %0 = arith.divui %x, %seven : i32
  %1 = arith.remsi %x, %seven : i32
  %2 = arith.divui %x, %zero : i32
  %3 = arith.divsi %x, %minus : i32
  return
}

// The reciprocal of 3 rounds, and that of 2^127 is not normal.
// CHECK-LABEL: @floats(
// CHECK: arith.addf %arg0, %arg0
// CHECK-NEXT: arith.constant -2.500000e-01
// CHECK-NEXT: arith.mulf
// CHECK-COUNT-2: arith.divf
func.func @floats(%x: f32) {
  %two = arith.constant 2.0 : f32
  %four = arith.constant -4.0 : f32
  %three = arith.constant 3.0 : f32
  %huge = arith.constant 0x7F000000 : f32
  %0 = arith.mulf %x, %two : f32
  %1 = arith.divf %x, %four : f32
  %2 = arith.divf %x, %three : f32
  %3 = arith.divf %x, %huge : f32
  return
}

// CHECK-LABEL: @stage_holds_no_wide_product(
// CHECK: arith.divsi
func.func @stage_holds_no_wide_product(%x: tensor<8xi64>) -> tensor<8xi64> {
  %c = arith.constant 12 : i64
  %n = refold.map_reduce_post (%i = 8) ins(%e = %x[%i] : tensor<8xi64>) {
    %v = arith.divsi %e, %c : i64
    refold.yield %v : i64
  } outs([%i] : tensor<8xi64>)
  return %n : tensor<8xi64>
}
