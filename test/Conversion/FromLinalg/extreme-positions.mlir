// RUN: tensor-opt %s --refold-import | FileCheck %s

// CHECK-LABEL: @argmax(
// CHECK: arith.maximumf
// CHECK: arith.minsi
func.func @argmax(%a: tensor<64xf32>) -> tensor<i32> {
  %start = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0 : i32
  %r:2 = refold.map_reduce (reduce %i = 64) ins(%x = %a[%i] : tensor<64xf32>) {
    %position = arith.index_cast %i : index to i32
    refold.yield %x, %position : f32, i32
  } from(%start : f32, %zero : i32) combine(%m: f32, %p: i32, %x: f32, %q: i32) {
    %greater = arith.cmpf ogt, %m, %x : f32
    %nan = arith.cmpf une, %m, %m : f32
    %wins = arith.ori %greater, %nan : i1
    %equal = arith.cmpf oeq, %m, %x : f32
    %earlier = arith.cmpi slt, %p, %q : i32
    %tie = arith.andi %equal, %earlier : i1
    %stays = arith.ori %wins, %tie : i1
    %best = arith.select %wins, %m, %x : f32
    %at = arith.select %stays, %p, %q : i32
    refold.yield %best, %at : f32, i32
  } outs([] : tensor<f32>, [] : tensor<i32>)
  return %r#1 : tensor<i32>
}

// CHECK-LABEL: @value_is_used(
// CHECK: arith.cmpf ogt
func.func @value_is_used(%a: tensor<64xf32>) -> tensor<f32> {
  %start = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0 : i32
  %r:2 = refold.map_reduce (reduce %i = 64) ins(%x = %a[%i] : tensor<64xf32>) {
    %position = arith.index_cast %i : index to i32
    refold.yield %x, %position : f32, i32
  } from(%start : f32, %zero : i32) combine(%m: f32, %p: i32, %x: f32, %q: i32) {
    %greater = arith.cmpf ogt, %m, %x : f32
    %nan = arith.cmpf une, %m, %m : f32
    %wins = arith.ori %greater, %nan : i1
    %equal = arith.cmpf oeq, %m, %x : f32
    %earlier = arith.cmpi slt, %p, %q : i32
    %tie = arith.andi %equal, %earlier : i1
    %stays = arith.ori %wins, %tie : i1
    %best = arith.select %wins, %m, %x : f32
    %at = arith.select %stays, %p, %q : i32
    refold.yield %best, %at : f32, i32
  } outs([] : tensor<f32>, [] : tensor<i32>)
  return %r#0 : tensor<f32>
}

// CHECK-LABEL: @starts_from_nan(
// CHECK: arith.cmpf ogt
func.func @starts_from_nan(%a: tensor<64xf32>) -> tensor<i32> {
  %start = arith.constant 0x7FC00000 : f32
  %zero = arith.constant 0 : i32
  %r:2 = refold.map_reduce (reduce %i = 64) ins(%x = %a[%i] : tensor<64xf32>) {
    %position = arith.index_cast %i : index to i32
    refold.yield %x, %position : f32, i32
  } from(%start : f32, %zero : i32) combine(%m: f32, %p: i32, %x: f32, %q: i32) {
    %greater = arith.cmpf ogt, %m, %x : f32
    %nan = arith.cmpf une, %m, %m : f32
    %wins = arith.ori %greater, %nan : i1
    %equal = arith.cmpf oeq, %m, %x : f32
    %earlier = arith.cmpi slt, %p, %q : i32
    %tie = arith.andi %equal, %earlier : i1
    %stays = arith.ori %wins, %tie : i1
    %best = arith.select %wins, %m, %x : f32
    %at = arith.select %stays, %p, %q : i32
    refold.yield %best, %at : f32, i32
  } outs([] : tensor<f32>, [] : tensor<i32>)
  return %r#1 : tensor<i32>
}

// CHECK-LABEL: @positions_descend(
// CHECK: arith.cmpf ogt
func.func @positions_descend(%a: tensor<64xf32>) -> tensor<i32> {
  %start = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0 : i32
  %r:2 = refold.map_reduce (reduce %i = 64) ins(%x = %a[%i] : tensor<64xf32>) {
    %back = affine.apply affine_map<(i) -> (63 - i)>(%i)
    %position = arith.index_cast %back : index to i32
    refold.yield %x, %position : f32, i32
  } from(%start : f32, %zero : i32) combine(%m: f32, %p: i32, %x: f32, %q: i32) {
    %greater = arith.cmpf ogt, %m, %x : f32
    %nan = arith.cmpf une, %m, %m : f32
    %wins = arith.ori %greater, %nan : i1
    %equal = arith.cmpf oeq, %m, %x : f32
    %earlier = arith.cmpi slt, %p, %q : i32
    %tie = arith.andi %equal, %earlier : i1
    %stays = arith.ori %wins, %tie : i1
    %best = arith.select %wins, %m, %x : f32
    %at = arith.select %stays, %p, %q : i32
    refold.yield %best, %at : f32, i32
  } outs([] : tensor<f32>, [] : tensor<i32>)
  return %r#1 : tensor<i32>
}
