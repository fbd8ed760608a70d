// A scan within one vector takes a shuffle for each doubling of the lanes.

// RUN: tensor-opt %s --refold-attach-target=arch=haswell --refold-prepare-tiles --refold-bufferize \
// RUN:   --refold-cpu-layout --refold-cpu-vectorize | FileCheck %s --implicit-check-not=vector.shuffle

// CHECK-LABEL: @wide_sum(
// CHECK: vector.shuffle {{.*}} [8, 0, 10, 2, 12, 4, 14, 6] : vector<8xf64>
// CHECK: vector.shuffle {{.*}} [8, 9, 1, 1, 12, 13, 5, 5]
// CHECK: vector.shuffle {{.*}} [8, 9, 10, 11, 3, 3, 3, 3]
func.func @wide_sum(%x: tensor<64xf32>, %zero: f32) -> tensor<64xf32> {
  %y = refold.scan (%x : tensor<64xf32>) axis 0 from(%zero : f32) combine(%a: f32, %b: f32) {
    %sum = arith.addf %a, %b : f32
    refold.yield %sum : f32
  } {licence = #refold.licence<reorder>, wide}
  return %y : tensor<64xf32>
}

// CHECK-LABEL: @exclusive_suffix(
// CHECK: vector.shuffle {{.*}} [1, 2, 3, 4, 5, 6, 7, 15] : vector<8xi32>
// CHECK: vector.shuffle {{.*}} [1, 9, 3, 11, 5, 13, 7, 15]
// CHECK-COUNT-2: vector.shuffle
func.func @exclusive_suffix(%x: tensor<64xi32>, %zero: i32) -> tensor<64xi32> {
  %y = refold.scan (%x : tensor<64xi32>) axis 0 exclusive reverse from(%zero : i32) combine(%a: i32, %b: i32) {
    %sum = arith.addi %a, %b : i32
    refold.yield %sum : i32
  }
  return %y : tensor<64xi32>
}

// Each lane takes its terms in turn.
// CHECK-LABEL: @in_order(
// CHECK-COUNT-4: arith.addf {{.*}} : vector<4xf64>
func.func @in_order(%x: tensor<64xf32>, %zero: f32) -> tensor<64xf32> {
  %y = refold.scan (%x : tensor<64xf32>) axis 0 from(%zero : f32) combine(%a: f32, %b: f32) {
    %sum = arith.addf %a, %b : f32
    refold.yield %sum : f32
  } {wide}
  return %y : tensor<64xf32>
}
