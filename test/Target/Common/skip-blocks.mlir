// RUN: tensor-opt %s --refold-skip-blocks --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=scf.if --implicit-check-not='yield if'

!mask = memref<8x16xi1>

// The first test skips empty blocks, and the second finds those that need the mask.
// CHECK-LABEL: @guard_on_indices(
// CHECK-NOT: memref.alloc
// CHECK: scf.if
// CHECK: scf.if
// CHECK: arith.select
// CHECK: } else {
// CHECK-NEXT: refold.map_reduce_post
// CHECK-NEXT: refold.yield
func.func @guard_on_indices(%x: memref<8x64xf32>, %row: index) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  refold.loop (%at, %size) = 64 by 16 {
    %live = memref.alloc() : !mask
    refold.map_reduce_post (%i = 8, %j = 16) {
      %gap = affine.apply affine_map<(i, j)[r, c] -> (i + r - j - c)>(%i, %j)[%row, %at]
      %keep = arith.cmpi sge, %gap, %c0 : index
      refold.yield %keep : i1
    } outs(%live[%i, %j] : !mask)
    refold.map_reduce_post (%i = 8, %j = 16) ins(%e = %x[%i, %at + %j] : memref<8x64xf32>) {
      %gap = affine.apply affine_map<(i, j)[r, c] -> (i + r - j - c)>(%i, %j)[%row, %at]
      %keep = arith.cmpi sge, %gap, %c0 : index
      %kept = arith.select %keep, %e, %zero : f32
      refold.yield %kept : f32
    } outs(%x[%i, %at + %j] : memref<8x64xf32>)
    refold.yield if %live : !mask
  }
  return
}

// No corner tells whether a mask that is data holds everywhere.
// CHECK-LABEL: @guard_on_data(
// CHECK: refold.map_reduce_post (reduce %{{.*}} = 16)
// CHECK: arith.ori
// CHECK: %[[ANY:.*]] = memref.load
// CHECK: scf.if %[[ANY]]
// CHECK: arith.select
func.func @guard_on_data(%x: memref<8x64xf32>, %keys: memref<64xi1>) {
  %zero = arith.constant 0.0 : f32
  refold.loop (%at, %size) = 64 by 16 {
    %live = memref.alloc() : !mask
    refold.map_reduce_post (%i = 8, %j = 16) ins(%keep = %keys[%at + %j] : memref<64xi1>) {
      refold.yield %keep : i1
    } outs(%live[%i, %j] : !mask)
    refold.map_reduce_post (%i = 8, %j = 16)
        ins(%e = %x[%i, %at + %j] : memref<8x64xf32>, %keep = %keys[%at + %j] : memref<64xi1>) {
      %kept = arith.select %keep, %e, %zero : f32
      refold.yield %kept : f32
    } outs(%x[%i, %at + %j] : memref<8x64xf32>)
    refold.yield if %live : !mask
  }
  return
}

func.func private @observe(!mask)

// A guard only permits a skip, so one that is not understood is dropped.
// CHECK-LABEL: @guard_from_outside(
// CHECK: call @observe
func.func @guard_from_outside(%live: !mask) {
  refold.loop (%at, %size) = 64 by 16 {
    func.call @observe(%live) : (!mask) -> ()
    refold.yield if %live : !mask
  }
  return
}

// CHECK-LABEL: @guard_with_another_reader(
// CHECK: refold.map_reduce_post
// CHECK: call @observe
func.func @guard_with_another_reader(%keep: i1) {
  refold.loop (%at, %size) = 64 by 16 {
    %live = memref.alloc() : !mask
    refold.map_reduce_post (%i = 8, %j = 16) {
      refold.yield %keep : i1
    } outs(%live[%i, %j] : !mask)
    func.call @observe(%live) : (!mask) -> ()
    refold.yield if %live : !mask
  }
  return
}

// CHECK-LABEL: @guard_on_tensors(
// CHECK: refold.yield %{{.*}} if %arg1
func.func @guard_on_tensors(%x: tensor<8xf32>, %live: tensor<8xi1>) -> tensor<8xf32> {
  %y = refold.loop (%at, %size) = 64 by 16 carry(%state = %x : tensor<8xf32>) {
    refold.yield %state : tensor<8xf32> if %live : tensor<8xi1>
  }
  return %y : tensor<8xf32>
}
