// RUN: tensor-opt %s --refold-loop-licm | FileCheck %s

func.func private @check()

// CHECK-LABEL: @out_of_a_nest(
// CHECK-NEXT: arith.muli
// CHECK-NEXT: affine.for
// CHECK-NEXT: arith.addi
// CHECK-NEXT: scf.for
// CHECK-NEXT: memref.store
func.func @out_of_a_nest(%a: memref<?xindex>, %n: index) {
  affine.for %i = 0 to %n {
    scf.for %j = %i to %n step %n {
      %square = arith.muli %n, %n : index
      %sum = arith.addi %square, %i : index
      memref.store %sum, %a[%j] : memref<?xindex>
    }
  }
  return
}

// Only the load that is in bounds anyway moves.
// CHECK-LABEL: @may_not_run(
// CHECK: affine.load %arg1
// CHECK-NEXT: affine.for
// CHECK-NEXT: arith.divsi
// CHECK-NEXT: affine.store
// CHECK-NEXT: affine.load %arg2
func.func @may_not_run(%m: memref<1xi32> {llvm.noalias}, %a: memref<1xi32>, %b: memref<?xi32>,
                       %n: index, %d: i32) {
  %eight = arith.constant 8 : i32
  affine.for %i = 0 to %n {
    %q = arith.divsi %eight, %d : i32
    affine.store %q, %m[0] : memref<1xi32>
    %x = affine.load %a[0] : memref<1xi32>
    %y = affine.load %b[0] : memref<?xi32>
  }
  return
}

// CHECK-LABEL: @surely_runs(
// CHECK-NEXT: arith.divsi
// CHECK-NEXT: affine.for
// CHECK-NEXT: call @check
// CHECK-NEXT: arith.remsi
func.func @surely_runs(%x: i32, %d: i32, %e: i32) {
  affine.for %i = 0 to 4 {
    %q = arith.divsi %x, %d : i32
    func.call @check() : () -> ()
    %r = arith.remsi %x, %e : i32
  }
  return
}

// CHECK-LABEL: @written(
// CHECK-NEXT: affine.load %arg0[0]
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.load %arg0[7]
// CHECK-NEXT: affine.load %arg1[0]
func.func @written(%a: memref<8xf32>, %b: memref<8xf32>) {
  affine.for %i = 1 to 8 {
    %first = affine.load %a[0] : memref<8xf32>
    %last = affine.load %a[7] : memref<8xf32>
    %alias = affine.load %b[0] : memref<8xf32>
    affine.store %first, %a[%i] : memref<8xf32>
  }
  return
}

// CHECK-LABEL: @other_threads(
// CHECK-NEXT: gpu.thread_id
// CHECK-NEXT: affine.for
// CHECK-NEXT: gpu.lane_id
// CHECK-NEXT: gpu.shuffle
// CHECK-NEXT: memref.alloca
// CHECK-NEXT: affine.load
func.func @other_threads(%shared: memref<8xf32, #gpu.address_space<workgroup>>, %x: i32) {
  affine.for %i = 0 to 8 {
    %thread = gpu.thread_id x
    %lane = gpu.lane_id
    %y, %valid = gpu.shuffle xor %x, %x, %x : i32
    %own = memref.alloca() : memref<f32>
    %z = affine.load %shared[0] : memref<8xf32, #gpu.address_space<workgroup>>
    gpu.barrier
  }
  return
}

// CHECK-LABEL: @out_of_while(
// CHECK-NEXT: arith.muli
// CHECK-NEXT: scf.while
// CHECK: arith.divsi
func.func @out_of_while(%n: i32) {
  %r = scf.while (%i = %n) : (i32) -> i32 {
    %limit = arith.muli %n, %n : i32
    %more = arith.cmpi slt, %i, %limit : i32
    scf.condition(%more) %i : i32
  } do {
  ^bb0(%i: i32):
    %step = arith.divsi %n, %n : i32
    %next = arith.addi %i, %step : i32
    scf.yield %next : i32
  }
  return
}

func.func private @release(memref<4xf32>)

// A loop that never runs may stand after its buffers are gone.
// CHECK-LABEL: @freed_indirectly(
// CHECK: memref.load %arg4
// CHECK-NEXT: affine.for
// CHECK-NEXT: memref.load %arg1
// CHECK-NEXT: memref.load %arg2
// CHECK-NEXT: memref.load %arg3
func.func @freed_indirectly(%n: index, %a: memref<4xf32>, %b: memref<4xf32>,
                            %c: memref<4xf32>, %kept: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %view = memref.cast %a : memref<4xf32> to memref<?xf32>
  memref.dealloc %view : memref<?xf32>
  func.call @release(%b) : (memref<4xf32>) -> ()
  gpu.dealloc %c : memref<4xf32>
  affine.for %i = 0 to %n {
    %0 = memref.load %a[%c0] : memref<4xf32>
    %1 = memref.load %b[%c0] : memref<4xf32>
    %2 = memref.load %c[%c0] : memref<4xf32>
    %3 = memref.load %kept[%c0] : memref<4xf32>
  }
  func.call @release(%kept) : (memref<4xf32>) -> ()
  return
}
