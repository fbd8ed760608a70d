// RUN: tensor-opt %s --refold-import | FileCheck %s --implicit-check-not=affine.for

// CHECK-LABEL: @recurrence(
// CHECK: refold.loop {{.*}} = 7 by 1
// CHECK: math.exp
func.func @recurrence(%x: memref<8xf32>) {
  affine.for %i = 1 to 8 {
    %before = affine.load %x[%i - 1] : memref<8xf32>
    %next = math.exp %before : f32
    affine.store %next, %x[%i] : memref<8xf32>
  }
  return
}
