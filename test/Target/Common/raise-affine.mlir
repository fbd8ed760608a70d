// RUN: tensor-opt %s --refold-raise-affine --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @rows_of_a_task(
// CHECK: refold.loop parallel (%[[AT:.*]], %[[SIZE:.*]]) =
// CHECK: affine.for %[[I:.*]] = 0 to %[[SIZE]] {
// CHECK: affine.for %[[J:.*]] = 0 to 64 step 8 {
// CHECK: affine.prefetch %{{.*}}[(%[[I]] + symbol(%[[AT]])) * 64 + %[[J]]]
// CHECK: affine.vector_load %{{.*}}[(%[[I]] + symbol(%[[AT]])) * 64 + %[[J]]]
// CHECK: affine.vector_store
func.func @rows_of_a_task(%x: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  refold.loop parallel (%at, %size) = %n by 16 {
    scf.for %i = %c0 to %size step %c1 {
      scf.for %j = %c0 to %c64 step %c8 {
        %row = arith.addi %at, %i : index
        %first = arith.muli %row, %c64 : index
        %place = arith.addi %first, %j : index
        memref.prefetch %x[%place], read, locality<2>, data : memref<?xf32>
        %v = vector.load %x[%place] : memref<?xf32>, vector<8xf32>
        vector.store %v, %x[%j] : memref<?xf32>, vector<8xf32>
      }
    }
    refold.yield
  }
  return
}

// CHECK-LABEL: @least_of_two_bounds(
// CHECK: affine.for %[[I:.*]] = 0 to 100 step 16
// CHECK: affine.for %[[J:.*]] = 0 to min affine_map<(d0) -> (-d0 + 100, 16)>(%[[I]]) iter_args
// CHECK: affine.load %{{.*}}[%[[I]] * symbol(%{{.*}}) + %[[J]]]
// CHECK: affine.store
func.func @least_of_two_bounds(%x: memref<?xf32>, %stride: index, %zero: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c100 = arith.constant 100 : index
  scf.for %i = %c0 to %c100 step %c16 {
    %left = arith.subi %c100, %i : index
    %size = arith.minsi %left, %c16 : index
    %sum = scf.for %j = %c0 to %size step %c1 iter_args(%so_far = %zero) -> f32 {
      %first = arith.muli %i, %stride : index
      %place = arith.addi %first, %j : index
      %e = memref.load %x[%place] : memref<?xf32>
      %next = arith.addf %so_far, %e : f32
      scf.yield %next : f32
    }
    memref.store %sum, %x[%i] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @equal_blocks(
// CHECK: affine.for %[[AT:.*]] = 0 to 64 step 16
// CHECK: arith.addi %[[AT]]
// CHECK: affine.store %{{.*}}[%[[AT]] + 1]
func.func @equal_blocks(%x: memref<?xindex>) {
  refold.loop (%at, %size) = 64 by 16 {
    %next = affine.apply affine_map<()[s0] -> (s0 + 1)>()[%at]
    memref.store %next, %x[%next] : memref<?xindex>
    refold.yield
  }
  return
}

// CHECK-LABEL: @unequal_blocks_stay(
// CHECK: refold.loop (%[[AT:.*]], %{{.*}}) = 60 by 16
// CHECK: affine.store %{{.*}}[symbol(%[[AT]])]
func.func @unequal_blocks_stay(%x: memref<?xindex>) {
  refold.loop (%at, %size) = 60 by 16 {
    memref.store %size, %x[%at] : memref<?xindex>
    refold.yield
  }
  return
}

// CHECK-LABEL: @cast_leaves_the_loop(
// CHECK: %[[LANE:.*]] = arith.index_castui
// CHECK: affine.for
// CHECK: affine.store %{{.*}}[symbol(%[[LANE]])]
func.func @cast_leaves_the_loop(%x: memref<?xindex>, %lane: i32) {
  affine.for %i = 0 to 8 {
    %place = arith.index_castui %lane : i32 to index
    memref.store %i, %x[%place] : memref<?xindex>
  }
  return
}

// CHECK-LABEL: @accesses_that_stay(
// CHECK: affine.load
// CHECK-COUNT-4: memref.store
// CHECK: vector.load
func.func @accesses_that_stay(%x: memref<?xindex>, %rows: memref<?xvector<4xf32>>) {
  affine.for %i = 0 to 8 {
    %data = memref.load %x[%i] : memref<?xindex>
    memref.store %i, %x[%data] : memref<?xindex>
    %square = arith.muli %i, %i : index
    memref.store %i, %x[%square] : memref<?xindex>
    memref.store %i, %x[%i] {nontemporal = true} : memref<?xindex>
    memref.store %i, %x[%i] {alignment = 64} : memref<?xindex>
    %row = vector.load %rows[%i] : memref<?xvector<4xf32>>, vector<4xf32>
  }
  return
}

// CHECK-LABEL: @loops_that_stay(
// CHECK-COUNT-4: scf.for
// CHECK: memref.store
func.func @loops_that_stay(%x: memref<?xindex>, %n: index, %narrow: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  scf.for unsigned %i = %c0 to %n step %c1 {}
  scf.for %i = %one to %narrow step %one : i32 {}
  scf.for %i = %c0 to %n step %n {
    scf.for %j = %c0 to %i step %c1 {
      memref.store %j, %x[%j] : memref<?xindex>
    }
  }
  return
}

// The offset is a symbol only as long as this loop is there.
// CHECK-LABEL: @scope_that_stays(
// CHECK: refold.loop
// CHECK: affine.for
func.func @scope_that_stays(%x: memref<?xindex>) {
  refold.loop (%at, %size) = 64 by 8 {
    affine.for %i = 0 to %at {
      affine.store %i, %x[%i + symbol(%at)] : memref<?xindex>
    }
    refold.yield
  }
  return
}
