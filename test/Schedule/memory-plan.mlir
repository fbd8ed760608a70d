// The plan ends by storing how many bytes of scratch memory a run needs.

// RUN: tensor-opt %s --refold-cpu-interface --canonicalize --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not='memref.alloc('

// Each buffer is rounded up to whole cache lines.
// CHECK-LABEL: @refold_plan(
// CHECK: arith.constant 896 : index
func.func @overlapping(%x: memref<100xf32>) {
  %a = memref.alloc() : memref<100xf32>
  memref.copy %x, %a : memref<100xf32> to memref<100xf32>
  %b = memref.alloc() : memref<100xf32>
  memref.copy %a, %b : memref<100xf32> to memref<100xf32>
  return
}

// -----

// CHECK-LABEL: @refold_plan(
// CHECK: arith.constant 448 : index
func.func @one_after_another(%x: memref<100xf32>) {
  %a = memref.alloc() : memref<100xf32>
  memref.copy %x, %a : memref<100xf32> to memref<100xf32>
  %b = memref.alloc() : memref<100xf32>
  memref.copy %x, %b : memref<100xf32> to memref<100xf32>
  return
}

// -----

// CHECK-LABEL: @refold_plan(
// CHECK: arith.constant 896 : index
func.func @alive_through_a_view(%x: memref<100xf32>) {
  %a = memref.alloc() : memref<100xf32>
  %view = memref.cast %a : memref<100xf32> to memref<?xf32>
  %b = memref.alloc() : memref<100xf32>
  memref.copy %view, %b : memref<?xf32> to memref<100xf32>
  return
}

// -----

// CHECK-LABEL: @refold_plan(
// CHECK: %[[SHARE:.*]] = arith.constant 448 : index
// CHECK: arith.muli %arg2, %[[SHARE]]
// CHECK-LABEL: @task(
// CHECK: arith.muli %arg2
// CHECK: memref.view
func.func @one_for_each_thread(%x: memref<100xf32>) {
  refold.loop parallel (%at, %size) = 64 by 1 {
    %own = memref.alloc() : memref<100xf32>
    memref.copy %x, %own : memref<100xf32> to memref<100xf32>
    refold.yield
  }
  return
}

// -----

// The first buffer is dead when the third is made, and the second is not.
// CHECK-LABEL: @refold_plan(
// CHECK: %[[SHARE:.*]] = arith.constant 896 : index
// CHECK: arith.muli %arg2, %[[SHARE]]
func.func @shared_within_a_task(%x: memref<100xf32>) {
  refold.loop parallel (%at, %size) = 64 by 1 {
    %a = memref.alloc() : memref<100xf32>
    memref.copy %x, %a : memref<100xf32> to memref<100xf32>
    %b = memref.alloc() : memref<100xf32>
    memref.copy %a, %b : memref<100xf32> to memref<100xf32>
    %c = memref.alloc() : memref<100xf32>
    memref.copy %b, %c : memref<100xf32> to memref<100xf32>
    refold.yield
  }
  return
}

// -----

// CHECK-LABEL: @refold_plan(
// CHECK: arith.constant 448 : index
func.func @shared_within_a_branch(%x: memref<100xf32>, %p: i1) {
  scf.if %p {
    %a = memref.alloc() : memref<100xf32>
    memref.copy %x, %a : memref<100xf32> to memref<100xf32>
    %b = memref.alloc() : memref<100xf32>
    memref.copy %x, %b : memref<100xf32> to memref<100xf32>
  }
  return
}

// -----

// CHECK-LABEL: @refold_plan(
// CHECK: %[[SHARE:.*]] = arith.constant 896 : index
// CHECK: arith.muli %arg2, %[[SHARE]]
func.func @alive_through_a_selection(%x: memref<100xf32>, %p: i1) {
  refold.loop parallel (%at, %size) = 64 by 1 {
    %a = memref.alloc() : memref<100xf32>
    %either = arith.select %p, %a, %x : memref<100xf32>
    %b = memref.alloc() : memref<100xf32>
    memref.copy %either, %b : memref<100xf32> to memref<100xf32>
    refold.yield
  }
  return
}

// -----

// CHECK-LABEL: @refold_run(
// CHECK: %[[HEAP:.*]] = memref.alloc(
// CHECK: memref.dealloc %[[HEAP]]
func.func @size_that_is_data(%x: memref<?xindex>, %at: index) {
  %n = memref.load %x[%at] : memref<?xindex>
  %a = memref.alloc(%n) : memref<?xindex>
  memref.copy %a, %x : memref<?xindex> to memref<?xindex>
  return
}
