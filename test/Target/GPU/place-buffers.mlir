// RUN: tensor-opt %s --refold-gpu-place-buffers --split-input-file --verify-diagnostics | FileCheck %s

#lanes = #refold.schedule<vector -1 unroll [64] threads [0, 0, 0, 0, 0] by [1, 2, 4, 8, 16]>
#pairs = #refold.schedule<vector -1 unroll [64] threads [0, 0, 0, 0, 0] by [2, 4, 8, 16, 32]>
#looped = #refold.schedule<vector -1 unroll [32] threads [0, 0, 0, 0, 0] by [1, 2, 4, 8, 16]>
!row = memref<64xf32>

// CHECK-LABEL: @spaces(
// CHECK: memref.alloc() : memref<64xf32, #gpu.address_space<private>>
// CHECK-COUNT-4: memref.alloc() : memref<64xf32, #gpu.address_space<workgroup>>
// CHECK-NEXT: memref.alloc() : memref<65536xf32>
// CHECK-NEXT: memref.alloc(%{{.*}}) : memref<?xf32>
func.func @spaces(%s: f32, %n: index) {
  refold.loop parallel (%at, %size) = 1 by 1 {
    %agreed = memref.alloc() : !row
    %relaid = memref.alloc() : !row
    %mirrored = memref.alloc() : !row
    %looped = memref.alloc() : !row
    %partial = memref.alloc() : !row
    %large = memref.alloc() : memref<65536xf32>
    %unbounded = memref.alloc(%n) : memref<?xf32>
    refold.map_reduce_post (%i = 64)
        ins(%a = %agreed[%i] : !row, %b = %relaid[%i] : !row, %c = %mirrored[63 - %i] : !row,
            %d = %large[%i + 1] : memref<65536xf32>) {
      %ab = arith.addf %a, %b : f32
      %cd = arith.addf %c, %d : f32
      %sum = arith.addf %ab, %cd : f32
      refold.yield %sum : f32
    } outs(%agreed[%i] : !row) {schedule = #lanes}
    refold.map_reduce_post (%i = 64) {
      refold.yield %s : f32
    } outs(%relaid[%i] : !row) {schedule = #pairs}
    refold.map_reduce_post (%i = 64) {
      refold.yield %s : f32
    } outs(%looped[%i] : !row) {schedule = #looped}
    refold.map_reduce_post (%i = 60) {
      refold.yield %s : f32
    } outs(%partial[%i] : !row) {schedule = #lanes}
    refold.yield
  }
  return
}

// -----

func.func @no_layout(%y: memref<64xf32>, %s: f32) {
  refold.loop parallel (%at, %size) = 1 by 1 {
    // expected-error @below {{has no schedule for threads}}
    refold.map_reduce_post (%i = 64) {
      refold.yield %s : f32
    } outs(%y[%i] : memref<64xf32>)
    refold.yield
  }
  return
}

// -----

#lanes = #refold.schedule<vector -1 unroll [64] threads [0, 0, 0, 0, 0] by [1, 2, 4, 8, 16]>

func.func @no_licence_to_reorder(%y: memref<f32>, %s: f32) {
  refold.loop parallel (%at, %size) = 1 by 1 {
    // expected-error @below {{may not divide its terms among threads}}
    refold.map_reduce_post (reduce %i = 64) {
      refold.yield %s : f32
    } from(%s : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } outs(%y[] : memref<f32>) {schedule = #lanes}
    refold.yield
  }
  return
}

// -----

#block = #refold.schedule<vector -1 unroll [1024] threads [0, 0, 0, 0, 0, 0, 0, 0, 0, 0] by [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]>
#lanes = #refold.schedule<vector -1 unroll [1024] threads [0, 0, 0, 0, 0] by [1, 2, 4, 8, 16]>

func.func @threads_differ(%y: memref<1024xf32>, %z: memref<1024xf32>, %s: f32) {
  refold.loop parallel (%at, %size) = 1 by 1 {
    refold.map_reduce_post (%i = 1024) {
      refold.yield %s : f32
    } outs(%y[%i] : memref<1024xf32>) {schedule = #block}
    // expected-error @below {{has other threads than the stage before it}}
    refold.map_reduce_post (%i = 1024) {
      refold.yield %s : f32
    } outs(%z[%i] : memref<1024xf32>) {schedule = #lanes}
    refold.yield
  }
  return
}
