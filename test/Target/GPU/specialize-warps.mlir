// RUN: tensor-opt %s --refold-attach-target=arch=sm_90a --refold-gpu-specialize-warps | FileCheck %s
// RUN: tensor-opt %s --refold-attach-target=arch=sm_90a --refold-gpu-specialize-warps \
// RUN:   --refold-gpu-synchronize --refold-gpu-launch | FileCheck %s --check-prefix=LAUNCH
// RUN: tensor-opt %s --refold-attach-target=arch=sm_90 --refold-gpu-specialize-warps \
// RUN:   | FileCheck %s --check-prefix=OLDER --implicit-check-not=nvvm

#copy = #refold.schedule<vector -1 unroll [64, 64]
                         threads [1, 1, 1, 0, 0, 0, 0] by [8, 16, 32, 1, 2, 4, 8]>
#product = #refold.schedule<vector -1 unroll [64, 64, 64]
                            threads [1, 1, 0, 0, 0, 0, 0] by [2, 4, 1, 2, 4, 16, 32] matrix [0, 1, 2]>
#square = #refold.schedule<vector -1 unroll [64, 64, 64]
                           threads [1, 1, 0, 0, 0, 0, 1] by [2, 4, 1, 2, 4, 16, 8] matrix [0, 1, 2]>
#licence = #refold.licence<contract, reorder>
!all = memref<1024x64xf16>
!tile = memref<64x64xf16, #gpu.address_space<workgroup>>
!sums = memref<64x64xf32, #gpu.address_space<private>>

// CHECK-LABEL: @fetcher(
// CHECK: %[[RING:.*]] = memref.alloc() : memref<4x64x64xf16,
// CHECK-COUNT-8: nvvm.mbarrier.init
// CHECK: gpu.barrier
// CHECK: nvvm.setmaxregister decrease 24
// CHECK: refold.loop
// CHECK: nvvm.mbarrier.try_wait.parity
// CHECK: nvvm.mbarrier.arrive.expect_tx %{{.*}}, %c8192_i32
// CHECK-NEXT: refold.map_reduce_post
// CHECK: outs(%[[RING]][
// CHECK: nvvm.setmaxregister increase 232
// CHECK: refold.loop
// CHECK: nvvm.mbarrier.try_wait.parity
// CHECK: ins(%x0 = %[[RING]][
// CHECK: nvvm.mbarrier.arrive %
// LAUNCH-LABEL: @fetcher(
// LAUNCH: gpu.launch {{.*}} = %c256
// LAUNCH: nvgpu.tma.create.descriptor {{.*}} swizzle = swizzle_128b
// LAUNCH: nvvm.cp.async.bulk.tensor
// LAUNCH: nvvm.wgmma.fence
// LAUNCH-COUNT-4: "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16
// LAUNCH: nvvm.wgmma.commit
// LAUNCH: "wgmma.wait_group.sync.aligned 0;"
// OLDER-LABEL: @fetcher(
func.func @fetcher(%x: !all) {
  %zero = arith.constant 0.0 : f32
  refold.loop parallel (%task, %one) = 1 by 1 {
    %sums = memref.alloc() : !sums
    refold.loop (%at, %size) = 1024 by 64 {
      %tile = memref.alloc() : !tile
      refold.map_reduce_post (%i = 64, %j = 64) ins(%e = %x[%at + %i, %j] : !all) {
        refold.yield %e : f16
      } outs(%tile[%i, %j] : !tile) {schedule = #copy}
      refold.map_reduce_post (%i = 64, %j = 64, reduce %k = 64)
          ins(%a = %tile[%k, %i] : !tile, %b = %tile[%k, %j] : !tile) {
        %left = arith.extf %a : f16 to f32
        %right = arith.extf %b : f16 to f32
        %product = arith.mulf %left, %right : f32
        refold.yield %product : f32
      } from(%zero : f32) combine(%sum: f32, %term: f32) {
        %next = arith.addf %sum, %term : f32
        refold.yield %next : f32
      } outs(%sums[%i, %j] : !sums) {licence = #licence, schedule = #product}
      refold.yield
    }
    refold.yield
  }
  return
}

// The workers fetch, and fence what they have fetched.
// LAUNCH-LABEL: @unaligned_rows(
// LAUNCH: nvgpu.device_async_copy
// LAUNCH: nvvm.fence.proxy
// LAUNCH-NEXT: gpu.barrier
// LAUNCH: wgmma.mma_async
// CHECK-LABEL: @unaligned_rows(
// CHECK-NOT: nvvm
// CHECK: memref.alloc() : memref<64x64xf16,
// CHECK-NOT: nvvm
func.func @unaligned_rows(%x: memref<1024x68xf16>) {
  %zero = arith.constant 0.0 : f32
  refold.loop parallel (%task, %one) = 1 by 1 {
    %sums = memref.alloc() : !sums
    refold.loop (%at, %size) = 1024 by 64 {
      %tile = memref.alloc() : !tile
      refold.map_reduce_post (%i = 64, %j = 64) ins(%e = %x[%at + %i, %j] : memref<1024x68xf16>) {
        refold.yield %e : f16
      } outs(%tile[%i, %j] : !tile) {schedule = #copy}
      refold.map_reduce_post (%i = 64, %j = 64, reduce %k = 64)
          ins(%a = %tile[%k, %i] : !tile, %b = %tile[%k, %j] : !tile) {
        %left = arith.extf %a : f16 to f32
        %right = arith.extf %b : f16 to f32
        %product = arith.mulf %left, %right : f32
        refold.yield %product : f32
      } from(%zero : f32) combine(%sum: f32, %term: f32) {
        %next = arith.addf %sum, %term : f32
        refold.yield %next : f32
      } outs(%sums[%i, %j] : !sums) {licence = #licence, schedule = #product}
      refold.yield
    }
    refold.yield
  }
  return
}

// LAUNCH-LABEL: @warps_in_a_square(
// LAUNCH-NOT: wgmma
// LAUNCH: nvgpu.mma.sync
// CHECK-LABEL: @warps_in_a_square(
// CHECK-NOT: nvvm
// CHECK: memref.alloc() : memref<64x64xf16,
// CHECK-NOT: nvvm
func.func @warps_in_a_square(%x: !all) {
  %zero = arith.constant 0.0 : f32
  refold.loop parallel (%task, %one) = 1 by 1 {
    %sums = memref.alloc() : !sums
    refold.loop (%at, %size) = 1024 by 64 {
      %tile = memref.alloc() : !tile
      refold.map_reduce_post (%i = 64, %j = 64) ins(%e = %x[%at + %i, %j] : !all) {
        refold.yield %e : f16
      } outs(%tile[%i, %j] : !tile) {schedule = #copy}
      refold.map_reduce_post (%i = 64, %j = 64, reduce %k = 64)
          ins(%a = %tile[%k, %i] : !tile, %b = %tile[%k, %j] : !tile) {
        %left = arith.extf %a : f16 to f32
        %right = arith.extf %b : f16 to f32
        %product = arith.mulf %left, %right : f32
        refold.yield %product : f32
      } from(%zero : f32) combine(%sum: f32, %term: f32) {
        %next = arith.addf %sum, %term : f32
        refold.yield %next : f32
      } outs(%sums[%i, %j] : !sums) {licence = #licence, schedule = #square}
      refold.yield
    }
    refold.yield
  }
  return
}

// CHECK-LABEL: @source_changes(
// CHECK-NOT: nvvm
// CHECK: memref.alloc() : memref<64x64xf16,
// CHECK-NOT: nvvm
func.func @source_changes(%x: !all, %y: f16) {
  %zero = arith.constant 0.0 : f32
  refold.loop parallel (%task, %one) = 1 by 1 {
    %sums = memref.alloc() : !sums
    refold.loop (%at, %size) = 1024 by 64 {
      %tile = memref.alloc() : !tile
      refold.map_reduce_post (%i = 64, %j = 64) ins(%e = %x[%at + %i, %j] : !all) {
        refold.yield %e : f16
      } outs(%tile[%i, %j] : !tile) {schedule = #copy}
      refold.map_reduce_post (%i = 64, %j = 64, reduce %k = 64)
          ins(%a = %tile[%k, %i] : !tile, %b = %tile[%k, %j] : !tile) {
        %left = arith.extf %a : f16 to f32
        %right = arith.extf %b : f16 to f32
        %product = arith.mulf %left, %right : f32
        refold.yield %product : f32
      } from(%zero : f32) combine(%sum: f32, %term: f32) {
        %next = arith.addf %sum, %term : f32
        refold.yield %next : f32
      } outs(%sums[%i, %j] : !sums) {licence = #licence, schedule = #product}
      memref.store %y, %x[%at, %task] : !all
      refold.yield
    }
    refold.yield
  }
  return
}

// CHECK-LABEL: @workers_decide_the_trips(
// CHECK-NOT: nvvm
// CHECK: memref.alloc() : memref<64x64xf16,
// CHECK-NOT: nvvm
func.func @workers_decide_the_trips(%x: !all) {
  %zero = arith.constant 0.0 : f32
  refold.loop parallel (%task, %one) = 1 by 1 {
    %count = memref.alloc() : memref<index, #gpu.address_space<workgroup>>
    %n = memref.load %count[] : memref<index, #gpu.address_space<workgroup>>
    %sums = memref.alloc() : !sums
    refold.loop (%at, %size) = %n by 64 {
      %tile = memref.alloc() : !tile
      refold.map_reduce_post (%i = 64, %j = 64) ins(%e = %x[%at + %i, %j] : !all) {
        refold.yield %e : f16
      } outs(%tile[%i, %j] : !tile) {schedule = #copy}
      refold.map_reduce_post (%i = 64, %j = 64, reduce %k = 64)
          ins(%a = %tile[%k, %i] : !tile, %b = %tile[%k, %j] : !tile) {
        %left = arith.extf %a : f16 to f32
        %right = arith.extf %b : f16 to f32
        %product = arith.mulf %left, %right : f32
        refold.yield %product : f32
      } from(%zero : f32) combine(%sum: f32, %term: f32) {
        %next = arith.addf %sum, %term : f32
        refold.yield %next : f32
      } outs(%sums[%i, %j] : !sums) {licence = #licence, schedule = #product}
      refold.yield
    }
    refold.yield
  }
  return
}

// CHECK-LABEL: @buffer_in_global_memory(
// CHECK-NOT: nvvm
// CHECK: memref.alloc() : memref<64x64xf16,
// CHECK-NOT: nvvm
func.func @buffer_in_global_memory(%x: !all) {
  %zero = arith.constant 0.0 : f32
  refold.loop parallel (%task, %one) = 1 by 1 {
    %spilled = memref.alloc() : memref<64xf32>
    %sums = memref.alloc() : !sums
    refold.loop (%at, %size) = 1024 by 64 {
      %tile = memref.alloc() : !tile
      refold.map_reduce_post (%i = 64, %j = 64) ins(%e = %x[%at + %i, %j] : !all) {
        refold.yield %e : f16
      } outs(%tile[%i, %j] : !tile) {schedule = #copy}
      refold.map_reduce_post (%i = 64, %j = 64, reduce %k = 64)
          ins(%a = %tile[%k, %i] : !tile, %b = %tile[%k, %j] : !tile) {
        %left = arith.extf %a : f16 to f32
        %right = arith.extf %b : f16 to f32
        %product = arith.mulf %left, %right : f32
        refold.yield %product : f32
      } from(%zero : f32) combine(%sum: f32, %term: f32) {
        %next = arith.addf %sum, %term : f32
        refold.yield %next : f32
      } outs(%sums[%i, %j] : !sums) {licence = #licence, schedule = #product}
      refold.yield
    }
    refold.yield
  }
  return
}
