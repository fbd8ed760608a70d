// RUN: tensor-opt %s --refold-rematerialize-cheap-let=launches-only --refold-gpu-outline \
// RUN:   --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not="gpu.launch "

// Only the dynamic extents are parameters, and only the argument is read-only.
// CHECK-LABEL: func @buffers(
// CHECK: gpu.launch_func @device::@kernel0
// CHECK: gpu.func @kernel0(
// CHECK-SAME: %{{[^:]*}}: memref<f32>, %{{[^:]*}}: index,
// CHECK-SAME: %{{[^:]*}}: memref<f32> {llvm.noalias, llvm.readonly}, %{{[^:]*}}: index)
// CHECK: memref.reinterpret_cast %{{.*}} to offset: [0], sizes: [%{{.*}}, 32], strides: [32, 1]
func.func @buffers(%x: memref<?x32xf32>, %n: index) -> memref<?x32xf32> {
  %one = arith.constant 1 : index
  %warp = arith.constant 32 : index
  %y = memref.alloc(%n) : memref<?x32xf32>
  gpu.launch blocks(%i, %by, %bz) in (%gx = %n, %gy = %one, %gz = %one)
             threads(%j, %ty, %tz) in (%sx = %warp, %sy = %one, %sz = %one) {
    %element = memref.load %x[%i, %j] : memref<?x32xf32>
    memref.store %element, %y[%i, %j] : memref<?x32xf32>
    gpu.terminator
  }
  return %y : memref<?x32xf32>
}

// -----

// CHECK-LABEL: func @copy(
// CHECK-NOT: memref.copy
// CHECK: gpu.launch_func
// CHECK: gpu.func
// CHECK: scf.if
// CHECK: memref.store
func.func @copy(%x: memref<?x3xf32>, %n: index) -> memref<?x3xf32> {
  %y = memref.alloc(%n) : memref<?x3xf32>
  memref.copy %x, %y : memref<?x3xf32> to memref<?x3xf32>
  return %y : memref<?x3xf32>
}

// -----

// CHECK-LABEL: func @no_blocks(
// CHECK-NOT: gpu.launch_func
// CHECK: return
func.func @no_blocks() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %zero, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
    gpu.terminator
  }
  return
}

// -----

func.func @two_axes(%n: index) {
  %one = arith.constant 1 : index
  // expected-error @below {{must have a grid and a block of one axis}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
    gpu.terminator
  }
  return
}

// -----

func.func @dynamic_block(%n: index) {
  %one = arith.constant 1 : index
  // expected-error @below {{must have a constant number of threads}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %one, %sz = %one) {
    gpu.terminator
  }
  return
}

// -----

// The third launch has the same code, but may not take its input as read-only.
// CHECK-LABEL: func @equal_launches(
// CHECK: gpu.launch_func @device::@kernel0
// CHECK: gpu.launch_func @device::@kernel0
// CHECK: gpu.launch_func @device::@kernel2
// CHECK-COUNT-2: gpu.func
// CHECK-NOT: gpu.func
func.func @equal_launches(%a: memref<3xf32>, %b: memref<3xf32>) -> memref<3xf32> {
  %x = memref.alloc() : memref<3xf32>
  %y = memref.alloc() : memref<3xf32>
  memref.copy %a, %x : memref<3xf32> to memref<3xf32>
  memref.copy %b, %y : memref<3xf32> to memref<3xf32>
  memref.copy %x, %y : memref<3xf32> to memref<3xf32>
  return %y : memref<3xf32>
}
