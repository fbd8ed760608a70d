// RUN: tensor-opt %s --refold-gpu-form-kernels \
// RUN:   | FileCheck %s --implicit-check-not=gpu.launch --implicit-check-not=refold.loop

// The kernel reads the scalar again, so the host's load can go.
// CHECK-LABEL: @stage(
// CHECK: refold.loop parallel {{.*}} = 5000 by 2048
// CHECK-NEXT: memref.load %arg1
func.func @stage(%y: memref<5000xf32>, %s: memref<f32>) {
  %value = memref.load %s[] : memref<f32>
  refold.map_reduce_post (%i = 5000) {
    refold.yield %value : f32
  } outs(%y[%i] : memref<5000xf32>)
  return
}

// One thread sets the old value aside.
// CHECK-LABEL: @scalar_is_overwritten(
// CHECK: %[[COPY:.*]] = memref.alloc() : memref<f32>
// CHECK: gpu.launch
// CHECK-NEXT: %[[OLD:.*]] = memref.load %arg0[%arg1]
// CHECK-NEXT: memref.store %[[OLD]], %[[COPY]][]
// CHECK: refold.loop parallel
// CHECK-NEXT: memref.load %[[COPY]][]
func.func @scalar_is_overwritten(%y: memref<5000xf32>, %at: index) {
  %value = memref.load %y[%at] : memref<5000xf32>
  refold.map_reduce_post (%i = 5000) {
    refold.yield %value : f32
  } outs(%y[%i] : memref<5000xf32>)
  return
}

// CHECK-LABEL: @scalar_loop(
// CHECK: gpu.launch
// CHECK-NEXT: scf.for
func.func @scalar_loop(%y: memref<?xindex>, %from: index, %to: index, %by: index) {
  scf.for %i = %from to %to step %by {
    memref.store %i, %y[%i] : memref<?xindex>
  }
  return
}

// CHECK-LABEL: @only_the_host_asserts(
// CHECK-NEXT: scf.for
// CHECK-NEXT: cf.assert
// CHECK: gpu.launch
func.func @only_the_host_asserts(%y: memref<?xindex>, %from: index, %to: index, %by: index, %ok: i1) {
  scf.for %i = %from to %to step %by {
    cf.assert %ok, "no"
    memref.store %i, %y[%i] : memref<?xindex>
  }
  return
}
