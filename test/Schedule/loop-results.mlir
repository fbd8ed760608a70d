// The maps that finish a loop's results run in the loop's own tasks.

// RUN: tensor-opt %s --refold-attach-target=arch=sm_80 --refold-region-fusion-hint --refold-tile \
// RUN:   | FileCheck %s --implicit-check-not='loop parallel'

!state = tensor<65536xf32>

func.func private @observe(!state)

// CHECK-LABEL: @each_result_has_a_map(
// CHECK: loop parallel
func.func @each_result_has_a_map(%x: !state) -> (!state, !state) {
  %y:2 = refold.loop (%at, %size) = 64 by 1 carry(%a = %x : !state, %b = %x : !state) {
    %next:2 = refold.map_reduce_post (%i = 65536) ins(%e = %a[%i] : !state, %f = %b[%i] : !state) {
      %sum = arith.addf %e, %f : f32
      refold.yield %sum, %e : f32, f32
    } outs([%i] : !state, [%i] : !state)
    refold.yield %next#0, %next#1 : !state, !state
  }
  %first = refold.map_reduce_post (%i = 65536) ins(%e = %y#0[%i] : !state) {
    %r = arith.negf %e : f32
    refold.yield %r : f32
  } outs([%i] : !state)
  %second = refold.map_reduce_post (%i = 65536) ins(%e = %y#1[%i] : !state) {
    %r = arith.negf %e : f32
    refold.yield %r : f32
  } outs([%i] : !state)
  return %first, %second : !state, !state
}

// CHECK-LABEL: @a_call_needs_the_first(
// CHECK: loop parallel
// CHECK: call @observe
// CHECK: loop parallel
func.func @a_call_needs_the_first(%x: !state) -> !state {
  %y:2 = refold.loop (%at, %size) = 64 by 1 carry(%a = %x : !state, %b = %x : !state) {
    %next:2 = refold.map_reduce_post (%i = 65536) ins(%e = %a[%i] : !state, %f = %b[%i] : !state) {
      %sum = arith.addf %e, %f : f32
      refold.yield %sum, %e : f32, f32
    } outs([%i] : !state, [%i] : !state)
    refold.yield %next#0, %next#1 : !state, !state
  }
  %first = refold.map_reduce_post (%i = 65536) ins(%e = %y#0[%i] : !state) {
    %r = arith.negf %e : f32
    refold.yield %r : f32
  } outs([%i] : !state)
  func.call @observe(%first) : (!state) -> ()
  %second = refold.map_reduce_post (%i = 65536) ins(%e = %y#1[%i] : !state) {
    %r = arith.negf %e : f32
    refold.yield %r : f32
  } outs([%i] : !state)
  return %second : !state
}
