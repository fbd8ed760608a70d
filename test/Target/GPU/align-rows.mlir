// RUN: tensor-opt %s --refold-gpu-align-rows | FileCheck %s

#lanes = #refold.schedule<vector -1 unroll [64] threads [0, 0, 0, 0, 0] by [1, 2, 4, 8, 16]>

// CHECK-LABEL: @dynamic_rows(
// CHECK-SAME: %[[X:.*]]: memref<8x?xf32>, %[[N:.*]]: index,
// CHECK: %[[MASK:.*]] = arith.constant -4
// CHECK: %[[LENGTH:.*]] = arith.andi %[[N]], %[[MASK]]
// CHECK: %[[STRIDE:.*]] = arith.andi %strides
// CHECK: %[[VIEW:.*]] = memref.reinterpret_cast {{.*}} strides: [%[[STRIDE]], 1]
// CHECK: scf.if
// CHECK: = %[[LENGTH]] by 64
// CHECK: outs(%[[VIEW]][{{.*}}>>){{$}}
// CHECK: else
// CHECK: = %[[N]] by 64
// CHECK: outs(%[[X]][{{.*}} {schedule
func.func @dynamic_rows(%x: memref<8x?xf32>, %n: index, %e: f32) {
  refold.loop parallel (%row, %one) = 8 by 1, (%at, %size) = %n by 64 {
    refold.map_reduce_post (%i = %size) {
      refold.yield %e : f32
    } outs(%x[%row, %at + %i] : memref<8x?xf32>) {schedule = #lanes}
    refold.yield
  }
  return
}

// CHECK-LABEL: @dynamic_count_of_rows(
// CHECK-NEXT: refold.loop parallel
func.func @dynamic_count_of_rows(%x: memref<?x64xf32>, %n: index, %e: f32) {
  refold.loop parallel (%row, %one) = %n by 1 {
    refold.map_reduce_post (%i = 64) {
      refold.yield %e : f32
    } outs(%x[%row, %i] : memref<?x64xf32>)
    refold.yield
  }
  return
}

// CHECK-LABEL: @small_beside_another_access(
// CHECK-NEXT: refold.loop parallel
func.func @small_beside_another_access(%x: memref<?x64xf32>, %y: memref<?xf32>, %n: index) {
  refold.loop parallel (%at, %size) = %n by 64 {
    refold.map_reduce_post (%i = %size, %j = 64) ins(%e = %y[%at + %i] : memref<?xf32>) {
      refold.yield %e : f32
    } outs(%x[%at + %i, %j] : memref<?x64xf32>)
    refold.yield
  }
  return
}

// CHECK-LABEL: @view_in_the_kernel(
// CHECK-NEXT: refold.loop parallel
func.func @view_in_the_kernel(%x: memref<8x?xf32>, %n: index, %e: f32) {
  refold.loop parallel (%row, %one) = 8 by 1 {
    %view = memref.cast %x : memref<8x?xf32> to memref<?x?xf32>
    refold.map_reduce_post (%i = %n) {
      refold.yield %e : f32
    } outs(%x[%row, %i] : memref<8x?xf32>)
    refold.yield
  }
  return
}
