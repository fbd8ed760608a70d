// RUN: tensor-opt %s --refold-normalize-atomics | FileCheck %s

// CHECK-LABEL: @generic(
// CHECK: memref.atomic_rmw addi %arg1
// CHECK: memref.atomic_rmw maxs %arg1
// CHECK: memref.atomic_rmw assign %arg1
// CHECK-COUNT-2: memref.generic_atomic_rmw
func.func @generic(%m: memref<i32>, %v: i32) {
  %0 = memref.generic_atomic_rmw %m[] : memref<i32> {
  ^bb0(%x: i32):
    %y = arith.addi %v, %x : i32
    memref.atomic_yield %y : i32
  }
  %1 = memref.generic_atomic_rmw %m[] : memref<i32> {
  ^bb0(%x: i32):
    %less = arith.cmpi slt, %x, %v : i32
    %y = arith.select %less, %v, %x : i32
    memref.atomic_yield %y : i32
  }
  %2 = memref.generic_atomic_rmw %m[] : memref<i32> {
  ^bb0(%x: i32):
    memref.atomic_yield %v : i32
  }
  %doubles = memref.generic_atomic_rmw %m[] : memref<i32> {
  ^bb0(%x: i32):
    %y = arith.addi %x, %x : i32
    memref.atomic_yield %y : i32
  }
  %negates = memref.generic_atomic_rmw %m[] : memref<i32> {
  ^bb0(%x: i32):
    %y = arith.subi %v, %x : i32
    memref.atomic_yield %y : i32
  }
  return
}

// CHECK-LABEL: @selected(
// CHECK: %[[ZERO:.*]] = arith.constant -0.000000e+00
// CHECK-NEXT: %[[V:.*]] = arith.select %arg2, %arg1, %[[ZERO]]
// CHECK-NEXT: memref.atomic_rmw addf %[[V]]
// CHECK-NEXT: return
func.func @selected(%m: memref<f32>, %v: f32, %c: i1) {
  scf.if %c {
    %old = memref.atomic_rmw addf %v, %m[] : (f32, memref<f32>) -> f32
  }
  return
}

// CHECK-LABEL: @load_keeps_its_guard(
// CHECK: %[[V:.*]] = affine.if
// CHECK-NEXT: affine.load
// CHECK: memref.atomic_rmw minu %[[V]]
func.func @load_keeps_its_guard(%m: memref<8xi32>, %a: memref<4xi32>) {
  affine.for %i = 0 to 8 {
    affine.if affine_set<(i) : (3 - i >= 0)>(%i) {
      %v = affine.load %a[%i] : memref<4xi32>
      %old = memref.atomic_rmw minu %v, %m[%i] : (i32, memref<8xi32>) -> i32
    }
  }
  return
}

memref.global "private" constant @table : memref<i32> = dense<1>

// Out of bounds, with no identity, before a store, read-only, and freed.
// CHECK-LABEL: @guarded(
// CHECK-COUNT-5: scf.if %arg3 {
func.func @guarded(%m: memref<8xi32>, %i: index, %v: i32, %c: i1, %gone: memref<i32>) {
  %zero = arith.constant 0 : index
  scf.if %c {
    %old = memref.atomic_rmw addi %v, %m[%i] : (i32, memref<8xi32>) -> i32
  }
  scf.if %c {
    %old = memref.atomic_rmw assign %v, %m[%zero] : (i32, memref<8xi32>) -> i32
  }
  scf.if %c {
    %old = memref.atomic_rmw addi %v, %m[%zero] : (i32, memref<8xi32>) -> i32
    memref.store %v, %m[%i] : memref<8xi32>
  }
  %table = memref.get_global @table : memref<i32>
  scf.if %c {
    %old = memref.atomic_rmw addi %v, %table[] : (i32, memref<i32>) -> i32
  }
  memref.dealloc %gone : memref<i32>
  scf.if %c {
    %old = memref.atomic_rmw addi %v, %gone[] : (i32, memref<i32>) -> i32
  }
  return
}

func.func private @release(memref<?xi32>)

// The condition may say that neither a view nor a callee has freed the buffer.
// CHECK-LABEL: @freed_indirectly(
// CHECK: memref.dealloc
// CHECK: call @release
// CHECK: scf.if
// CHECK-NEXT: memref.atomic_rmw addi %arg1
// CHECK: scf.if
// CHECK-NEXT: memref.atomic_rmw addi %arg1
// CHECK: %[[V:.*]] = arith.select %arg0, %arg1
// CHECK-NEXT: memref.atomic_rmw addi %[[V]]
// CHECK: call @release
func.func @freed_indirectly(%c: i1, %v: i32, %a: memref<4xi32>, %b: memref<4xi32>, %kept: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %viewA = memref.cast %a : memref<4xi32> to memref<?xi32>
  %viewB = memref.cast %b : memref<4xi32> to memref<?xi32>
  %viewKept = memref.cast %kept : memref<4xi32> to memref<?xi32>
  scf.if %c {
  } else {
    memref.dealloc %viewA : memref<?xi32>
    func.call @release(%viewB) : (memref<?xi32>) -> ()
  }
  scf.if %c {
    %0 = memref.atomic_rmw addi %v, %a[%c0] : (i32, memref<4xi32>) -> i32
  }
  scf.if %c {
    %1 = memref.atomic_rmw addi %v, %b[%c0] : (i32, memref<4xi32>) -> i32
  }
  scf.if %c {
    %2 = memref.atomic_rmw addi %v, %kept[%c0] : (i32, memref<4xi32>) -> i32
  }
  scf.if %c {
    func.call @release(%viewKept) : (memref<?xi32>) -> ()
  }
  return
}
