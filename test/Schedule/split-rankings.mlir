// RUN: tensor-opt %s --refold-import --refold-attach-target='arch=haswell cores=4' \
// RUN:   --refold-block-reductions | FileCheck %s

// CHECK-LABEL: @second_greatest(
// CHECK: (reduce %{{.*}} = 3)
// CHECK: (reduce %{{.*}} = 128, %{{.*}} = 32)
// CHECK: (reduce %{{.*}} = 2, reduce %{{.*}} = 32)
func.func @second_greatest(%a: tensor<4099xi32>) -> tensor<i32> {
  %start = arith.constant -2147483648 : i32
  %r:2 = refold.map_reduce (reduce %i = 4099) ins(%x = %a[%i] : tensor<4099xi32>) {
    refold.yield %x, %x : i32, i32
  } from(%start : i32, %start : i32) combine(%first: i32, %second: i32, %x: i32, %unused: i32) {
    %winner = arith.maxsi %first, %x : i32
    %loser = arith.minsi %first, %x : i32
    %next = arith.maxsi %second, %loser : i32
    refold.yield %winner, %next : i32, i32
  } outs([] : tensor<i32>, [] : tensor<i32>)
  return %r#1 : tensor<i32>
}

// CHECK-LABEL: @short_row(
// CHECK: (reduce %{{.*}} = 100)
func.func @short_row(%a: tensor<100xi32>) -> tensor<i32> {
  %start = arith.constant -2147483648 : i32
  %r:2 = refold.map_reduce (reduce %i = 100) ins(%x = %a[%i] : tensor<100xi32>) {
    refold.yield %x, %x : i32, i32
  } from(%start : i32, %start : i32) combine(%first: i32, %second: i32, %x: i32, %unused: i32) {
    %winner = arith.maxsi %first, %x : i32
    %loser = arith.minsi %first, %x : i32
    %next = arith.maxsi %second, %loser : i32
    refold.yield %winner, %next : i32, i32
  } outs([] : tensor<i32>, [] : tensor<i32>)
  return %r#1 : tensor<i32>
}

// CHECK-LABEL: @start_would_count_in_each_part(
// CHECK: (reduce %{{.*}} = 4099)
func.func @start_would_count_in_each_part(%a: tensor<4099xi32>) -> tensor<i32> {
  %start = arith.constant 0 : i32
  %r:2 = refold.map_reduce (reduce %i = 4099) ins(%x = %a[%i] : tensor<4099xi32>) {
    refold.yield %x, %x : i32, i32
  } from(%start : i32, %start : i32) combine(%first: i32, %second: i32, %x: i32, %unused: i32) {
    %winner = arith.maxsi %first, %x : i32
    %loser = arith.minsi %first, %x : i32
    %next = arith.maxsi %second, %loser : i32
    refold.yield %winner, %next : i32, i32
  } outs([] : tensor<i32>, [] : tensor<i32>)
  return %r#1 : tensor<i32>
}

// CHECK-LABEL: @another_combiner(
// CHECK: (reduce %{{.*}} = 4099)
func.func @another_combiner(%a: tensor<4099xi32>) -> tensor<i32> {
  %start = arith.constant -2147483648 : i32
  %r:2 = refold.map_reduce (reduce %i = 4099) ins(%x = %a[%i] : tensor<4099xi32>) {
    refold.yield %x, %x : i32, i32
  } from(%start : i32, %start : i32) combine(%first: i32, %second: i32, %x: i32, %unused: i32) {
    %winner = arith.maxsi %first, %x : i32
    %loser = arith.xori %first, %x : i32
    %next = arith.maxsi %second, %loser : i32
    refold.yield %winner, %next : i32, i32
  } outs([] : tensor<i32>, [] : tensor<i32>)
  return %r#1 : tensor<i32>
}
