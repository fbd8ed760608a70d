// RUN: tensor-opt %s --split-input-file --refold-import=explain --verify-diagnostics | FileCheck %s
// RUN: tensor-opt %s --split-input-file --refold-import --refold-tier=explain --verify-diagnostics -o /dev/null

// CHECK-LABEL: @long_recurrence(
// CHECK: affine.for
func.func @long_recurrence(%x: memref<8xf32>) {
  // expected-remark @below {{an iteration needs more of what earlier ones have written}}
  affine.for %i = 2 to 8 {
    %before = affine.load %x[%i - 2] : memref<8xf32>
    %next = math.exp %before : f32
    affine.store %next, %x[%i] : memref<8xf32>
  }
  return
}

// -----

// CHECK-LABEL: @stores_meet(
// CHECK: affine.for
func.func @stores_meet(%x: memref<9xf32>, %a: f32, %b: f32) {
  // expected-remark @below {{may reach an element that another iteration writes}}
  affine.for %i = 0 to 8 {
    affine.store %a, %x[%i] : memref<9xf32>
    affine.store %b, %x[%i + 1] : memref<9xf32>
  }
  return
}

// -----

// No two iterations meet, but neither index is a digit of the subscript.
// CHECK-LABEL: @interleaved(
// CHECK: affine.for
func.func @interleaved(%x: memref<12xf32>, %a: f32) {
  // expected-remark @below {{do not tell which iteration wrote an element}}
  affine.for %i = 0 to 2 {
    affine.for %j = 0 to 3 {
      affine.store %a, %x[%i * 3 + %j * 2] : memref<12xf32>
    }
  }
  return
}

// -----

// CHECK-LABEL: @scatter(
// CHECK: affine.for
func.func @scatter(%x: memref<8xindex>) {
  // expected-remark @below {{a subscript of a store is not linear}}
  affine.for %i = 0 to 8 {
    %at = affine.load %x[%i] : memref<8xindex>
    memref.store %i, %x[%at] : memref<8xindex>
  }
  return
}

// -----

// CHECK-LABEL: @dynamic_step(
// CHECK: scf.for
func.func @dynamic_step(%x: memref<?xindex>, %n: index, %step: index) {
  // expected-remark @below {{the step of a loop is not a constant}}
  scf.for %i = %step to %n step %step {
    memref.store %i, %x[%i] : memref<?xindex>
  }
  return
}

// -----

// CHECK-LABEL: @bound_is_data(
// CHECK: scf.for
func.func @bound_is_data(%x: memref<8x8xindex>) {
  %c1 = arith.constant 1 : index
  // expected-remark @below {{a bound of a loop is not linear}}
  affine.for %i = 0 to 8 {
    %n = affine.load %x[%i, 0] : memref<8x8xindex>
    scf.for %j = %c1 to %n step %c1 {
      memref.store %j, %x[%i, %j] : memref<8x8xindex>
    }
  }
  return
}

// -----

// CHECK-LABEL: @search(
// CHECK: scf.while
func.func @search(%x: memref<8xi1>, %from: index) -> index {
  %c1 = arith.constant 1 : index
  // expected-remark @below {{'scf.while' has no known trip count}}
  %end = scf.while (%i = %from) : (index) -> index {
    %more = memref.load %x[%i] : memref<8xi1>
    scf.condition(%more) %i : index
  } do {
  ^bb0(%i: index):
    %next = arith.addi %i, %c1 : index
    scf.yield %next : index
  }
  return %end : index
}

// -----

func.func private @print(f32)

// CHECK-LABEL: @calls(
// CHECK: affine.for
func.func @calls(%x: memref<8xf32>) {
  // expected-remark @below {{'func.call' has no place in a formula (line}}
  affine.for %i = 0 to 8 {
    %value = affine.load %x[%i] : memref<8xf32>
    func.call @print(%value) : (f32) -> ()
  }
  return
}

// -----

// CHECK-LABEL: @vectors(
// CHECK: affine.for
func.func @vectors(%x: memref<8xf32>, %v: vector<4xf32>) {
  // expected-remark @below {{has a type that is no scalar}}
  affine.for %i = 0 to 8 step 4 {
    vector.store %v, %x[%i] : memref<8xf32>, vector<4xf32>
  }
  return
}

// -----

// CHECK-LABEL: @past_the_end(
// CHECK: affine.for
func.func @past_the_end(%x: memref<8xf32>, %a: f32) {
  // expected-remark @below {{an access is out of bounds}}
  affine.for %i = 0 to 9 {
    affine.store %a, %x[%i] : memref<8xf32>
  }
  return
}

// -----

memref.global @shared : memref<8xf32>

// CHECK-LABEL: @argument_may_be_a_global(
// CHECK: affine.for
func.func @argument_may_be_a_global(%y: memref<8xf32>) {
  %x = memref.get_global @shared : memref<8xf32>
  // expected-remark @below {{it writes argument 0, which may share memory with the global @shared; mark distinct arguments with llvm.noalias}}
  affine.for %i = 0 to 8 {
    %value = affine.load %x[7 - %i] : memref<8xf32>
    affine.store %value, %y[%i] : memref<8xf32>
  }
  return
}

// -----

// CHECK-LABEL: @selected_buffer(
// CHECK: affine.for
func.func @selected_buffer(%a: memref<8xf32> {llvm.noalias}, %b: memref<8xf32> {llvm.noalias}, %c: i1) {
  %x = arith.select %c, %a, %b : memref<8xf32>
  // expected-remark @below {{may share memory with the result of 'arith.select'}}
  affine.for %i = 0 to 8 {
    %value = affine.load %x[7 - %i] : memref<8xf32>
    affine.store %value, %a[%i] : memref<8xf32>
  }
  return
}

// -----

// CHECK-LABEL: @branches(
// CHECK: affine.for
func.func @branches(%x: memref<8xf32>, %a: f32, %c: i1) {
  cf.cond_br %c, ^fill, ^exit
^fill:
  // expected-remark @below {{its function has unstructured control flow}}
  affine.for %i = 0 to 8 {
    affine.store %a, %x[%i] : memref<8xf32>
  }
  cf.br ^exit
^exit:
  return
}
