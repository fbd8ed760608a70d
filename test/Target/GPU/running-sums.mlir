// RUN: tensor-opt %s --refold-attach-target=arch=sm_80 --refold-gpu-launch \
// RUN:   | FileCheck %s --strict-whitespace

// A shuffle with eight spaces before it is inside the loop, and one with six is after it.

#lanes = #refold.schedule<vector -1 unroll [64] threads [0, 0, 0, 0, 0] by [1, 2, 4, 8, 16]>
#warps = #refold.schedule<vector -1 unroll [64] threads [0, 0, 0, 0, 0, 0] by [1, 2, 4, 8, 16, 32]>
#licence = #refold.licence<contract, reorder>
!all = memref<1024xf32>
!own = memref<f32, #gpu.address_space<private>>

// CHECK-LABEL: @decayed_sum(
// CHECK: scf.for
// CHECK-NOT: gpu.shuffle
// CHECK: {{^      %.*}}gpu.shuffle
func.func @decayed_sum(%x: !all, %g: f32) {
  %zero = arith.constant 0.0 : f32
  refold.loop parallel (%task, %one) = 1 by 1 {
    %state = memref.alloc() : !own
    refold.loop (%at, %size) = 1024 by 64 {
      refold.map_reduce_post (reduce %i = 64) ins(%e = %x[%at + %i] : !all) {
        refold.yield %e : f32
      } from(%zero : f32) combine(%sum: f32, %term: f32) {
        %next = arith.addf %sum, %term : f32
        refold.yield %next : f32
      } post(%sum: f32) ins(%old = %state[] : !own) {
        %decayed = arith.mulf %old, %g : f32
        %next = arith.addf %sum, %decayed : f32
        refold.yield %next : f32
      } outs(%state[] : !own) {licence = #licence, schedule = #lanes}
      refold.yield
    }
    refold.yield
  }
  return
}

// CHECK-LABEL: @state_is_squared(
// CHECK: scf.for
// CHECK: {{^        %.*}}gpu.shuffle
func.func @state_is_squared(%x: !all, %g: f32) {
  %zero = arith.constant 0.0 : f32
  refold.loop parallel (%task, %one) = 1 by 1 {
    %state = memref.alloc() : !own
    refold.loop (%at, %size) = 1024 by 64 {
      refold.map_reduce_post (reduce %i = 64) ins(%e = %x[%at + %i] : !all) {
        refold.yield %e : f32
      } from(%zero : f32) combine(%sum: f32, %term: f32) {
        %next = arith.addf %sum, %term : f32
        refold.yield %next : f32
      } post(%sum: f32) ins(%old = %state[] : !own) {
        %square = arith.mulf %old, %old : f32
        %next = arith.addf %sum, %square : f32
        refold.yield %next : f32
      } outs(%state[] : !own) {licence = #licence, schedule = #lanes}
      refold.yield
    }
    refold.yield
  }
  return
}

// CHECK-LABEL: @total_is_clamped(
// CHECK: scf.for
// CHECK: {{^        %.*}}gpu.shuffle
func.func @total_is_clamped(%x: !all, %g: f32) {
  %zero = arith.constant 0.0 : f32
  refold.loop parallel (%task, %one) = 1 by 1 {
    %state = memref.alloc() : !own
    refold.loop (%at, %size) = 1024 by 64 {
      refold.map_reduce_post (reduce %i = 64) ins(%e = %x[%at + %i] : !all) {
        refold.yield %e : f32
      } from(%zero : f32) combine(%sum: f32, %term: f32) {
        %next = arith.addf %sum, %term : f32
        refold.yield %next : f32
      } post(%sum: f32) ins(%old = %state[] : !own) {
        %total = arith.addf %sum, %old : f32
        %next = arith.minimumf %total, %g : f32
        refold.yield %next : f32
      } outs(%state[] : !own) {licence = #licence, schedule = #lanes}
      refold.yield
    }
    refold.yield
  }
  return
}

// CHECK-LABEL: @terms_span_warps(
// CHECK: scf.for
// CHECK: {{^        %.*}}gpu.shuffle
func.func @terms_span_warps(%x: !all, %g: f32) {
  %zero = arith.constant 0.0 : f32
  refold.loop parallel (%task, %one) = 1 by 1 {
    %state = memref.alloc() : !own
    refold.loop (%at, %size) = 1024 by 64 {
      refold.map_reduce_post (reduce %i = 64) ins(%e = %x[%at + %i] : !all) {
        refold.yield %e : f32
      } from(%zero : f32) combine(%sum: f32, %term: f32) {
        %next = arith.addf %sum, %term : f32
        refold.yield %next : f32
      } post(%sum: f32) ins(%old = %state[] : !own) {
        %next = arith.addf %sum, %old : f32
        refold.yield %next : f32
      } outs(%state[] : !own) {licence = #licence, schedule = #warps}
      refold.yield
    }
    refold.yield
  }
  return
}

// CHECK-LABEL: @loop_reads_the_state(
// CHECK: scf.for
// CHECK: {{^        %.*}}gpu.shuffle
func.func @loop_reads_the_state(%x: !all, %g: f32) {
  %zero = arith.constant 0.0 : f32
  refold.loop parallel (%task, %one) = 1 by 1 {
    %state = memref.alloc() : !own
    refold.loop (%at, %size) = 1024 by 64 {
      refold.map_reduce_post (reduce %i = 64) ins(%e = %x[%at + %i] : !all) {
        refold.yield %e : f32
      } from(%zero : f32) combine(%sum: f32, %term: f32) {
        %next = arith.addf %sum, %term : f32
        refold.yield %next : f32
      } post(%sum: f32) ins(%old = %state[] : !own) {
        %next = arith.addf %sum, %old : f32
        refold.yield %next : f32
      } outs(%state[] : !own) {licence = #licence, schedule = #lanes}
      refold.map_reduce_post (%i = 64) ins(%e = %state[] : !own) {
        refold.yield %e : f32
      } outs(%x[%at + %i] : !all) {schedule = #lanes}
      refold.yield
    }
    refold.yield
  }
  return
}
