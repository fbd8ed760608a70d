// RUN: tensor-opt %s --refold-gpu-form-kernels="device-asserts explain" --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=gpu.launch --implicit-check-not=memref.load

// CHECK-LABEL: @position_is_data(
// CHECK: gpu.launch
// CHECK-NEXT: memref.load %arg1
// CHECK-NEXT: arith.cmpi
// CHECK-NEXT: cf.assert
// CHECK: gpu.launch
// CHECK-NEXT: %[[AT:.*]] = memref.load %arg1
// CHECK-NEXT: memref.store %arg2, %arg0[%[[AT]]]
func.func @position_is_data(%y: memref<8xf32>, %position: memref<index>, %x: f32) {
  %length = arith.constant 8 : index
  %at = memref.load %position[] : memref<index>
  %fits = arith.cmpi ult, %at, %length : index
  cf.assert %fits, "out of bounds"
  memref.store %x, %y[%at] : memref<8xf32>
  return
}

// CHECK-LABEL: @host_knows_the_position(
// CHECK: arith.cmpi
// CHECK-NEXT: cf.assert
func.func @host_knows_the_position(%at: index) {
  %length = arith.constant 8 : index
  %fits = arith.cmpi ult, %at, %length : index
  cf.assert %fits, "out of bounds"
  return
}

// CHECK-LABEL: @extent_is_data(
// CHECK: memref.load
// CHECK-NEXT: arith.cmpi
// CHECK-NEXT: cf.assert
func.func @extent_is_data(%extent: memref<index>) -> memref<?xf32> {
  %most = arith.constant 8 : index
  // expected-remark @below {{the host waits for this value}}
  %length = memref.load %extent[] : memref<index>
  %fits = arith.cmpi ult, %length, %most : index
  cf.assert %fits, "too long"
  %y = memref.alloc(%length) : memref<?xf32>
  return %y : memref<?xf32>
}

// CHECK-LABEL: @loop_checks_and_stores(
// CHECK: gpu.launch
// CHECK-NEXT: scf.for
// CHECK-NEXT: cf.assert
func.func @loop_checks_and_stores(%y: memref<?xindex>, %from: index, %to: index, %by: index, %ok: i1) {
  // expected-remark @below {{one thread runs it}}
  scf.for %i = %from to %to step %by {
    cf.assert %ok, "no"
    memref.store %i, %y[%i] : memref<?xindex>
  }
  return
}
