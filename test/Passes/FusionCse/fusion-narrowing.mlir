// RUN: tensor-opt %s --refold-fusion | FileCheck %s

// CHECK-LABEL: @key_leaves_its_row(
// CHECK: arith.trunci
// CHECK: outs({{.*}} tensor<32xi16>)
func.func @key_leaves_its_row(%seeds: tensor<32xi64>, %a: tensor<32x64xi16>) -> tensor<32x64xi16> {
  %y = refold.map_reduce (%i = 32, %j = 64)
      ins(%seed = %seeds[%i] : tensor<32xi64>, %x = %a[%i, %j] : tensor<32x64xi16>) {
    %0 = arith.muli %seed, %seed : i64
    %1 = arith.xori %0, %seed : i64
    %2 = arith.muli %1, %seed : i64
    %3 = arith.xori %2, %seed : i64
    %4 = arith.muli %3, %seed : i64
    %5 = arith.xori %4, %seed : i64
    %6 = arith.muli %5, %seed : i64
    %key = arith.trunci %6 : i64 to i16
    %mixed = arith.xori %x, %key : i16
    refold.yield %mixed : i16
  } outs([%i, %j] : tensor<32x64xi16>)
  return %y : tensor<32x64xi16>
}

// CHECK-LABEL: @short_row(
// CHECK-NOT: tensor<32xi16>
// CHECK: return
func.func @short_row(%seeds: tensor<32xi64>, %a: tensor<32x4xi16>) -> tensor<32x4xi16> {
  %y = refold.map_reduce (%i = 32, %j = 4)
      ins(%seed = %seeds[%i] : tensor<32xi64>, %x = %a[%i, %j] : tensor<32x4xi16>) {
    %0 = arith.muli %seed, %seed : i64
    %1 = arith.xori %0, %seed : i64
    %2 = arith.muli %1, %seed : i64
    %3 = arith.xori %2, %seed : i64
    %4 = arith.muli %3, %seed : i64
    %5 = arith.xori %4, %seed : i64
    %6 = arith.muli %5, %seed : i64
    %key = arith.trunci %6 : i64 to i16
    %mixed = arith.xori %x, %key : i16
    refold.yield %mixed : i16
  } outs([%i, %j] : tensor<32x4xi16>)
  return %y : tensor<32x4xi16>
}

// CHECK-LABEL: @narrow_seed(
// CHECK-NOT: tensor<32xi16>
// CHECK: return
func.func @narrow_seed(%seeds: tensor<32xi32>, %a: tensor<32x64xi16>) -> tensor<32x64xi16> {
  %y = refold.map_reduce (%i = 32, %j = 64)
      ins(%seed = %seeds[%i] : tensor<32xi32>, %x = %a[%i, %j] : tensor<32x64xi16>) {
    %0 = arith.muli %seed, %seed : i32
    %1 = arith.xori %0, %seed : i32
    %2 = arith.muli %1, %seed : i32
    %3 = arith.xori %2, %seed : i32
    %4 = arith.muli %3, %seed : i32
    %5 = arith.xori %4, %seed : i32
    %6 = arith.muli %5, %seed : i32
    %key = arith.trunci %6 : i32 to i16
    %mixed = arith.xori %x, %key : i16
    refold.yield %mixed : i16
  } outs([%i, %j] : tensor<32x64xi16>)
  return %y : tensor<32x64xi16>
}
