// RUN: tensor-opt %s --refold-attach-target=arch=haswell --refold-cpu-layout \
// RUN:   | FileCheck %s --implicit-check-not=memref.reinterpret_cast

!tall = memref<512x64xf32>

// CHECK-LABEL: @fixed_operand_is_packed_once(
// CHECK: memref.reinterpret_cast
// CHECK: refold.loop
func.func @fixed_operand_is_packed_once(%a: !tall, %b: !tall, %y: !tall, %zero: f32) {
  refold.loop (%at, %size) = 512 by 64 {
    refold.map_reduce_post (%i = 64, %j = 64, reduce %k = 64)
        ins(%p = %a[%at + %i, %k] : !tall, %q = %b[%j, %k] : !tall) {
      %product = arith.mulf %p, %q : f32
      refold.yield %product : f32
    } from(%zero : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } outs(%y[%at + %i, %j] : !tall)
    refold.yield
  }
  return
}

// CHECK-LABEL: @moving_operand_is_packed_in_each_block(
// CHECK: refold.loop
// CHECK: memref.reinterpret_cast
func.func @moving_operand_is_packed_in_each_block(%a: !tall, %b: !tall, %y: !tall, %zero: f32) {
  refold.loop (%at, %size) = 512 by 64 {
    refold.map_reduce_post (%i = 64, %j = 64, reduce %k = 64)
        ins(%p = %a[%at + %i, %k] : !tall, %q = %b[%at + %j, %k] : !tall) {
      %product = arith.mulf %p, %q : f32
      refold.yield %product : f32
    } from(%zero : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } outs(%y[%at + %i, %j] : !tall)
    refold.yield
  }
  return
}

// CHECK-LABEL: @each_task_packs_its_own(
// CHECK: refold.loop
// CHECK: memref.reinterpret_cast
func.func @each_task_packs_its_own(%a: !tall, %b: !tall, %y: !tall, %zero: f32) {
  refold.loop parallel (%at, %size) = 512 by 64 {
    refold.map_reduce_post (%i = 64, %j = 64, reduce %k = 64)
        ins(%p = %a[%at + %i, %k] : !tall, %q = %b[%at + %j, %k] : !tall) {
      %product = arith.mulf %p, %q : f32
      refold.yield %product : f32
    } from(%zero : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } outs(%y[%at + %i, %j] : !tall)
    refold.yield
  }
  return
}

// CHECK-LABEL: @tasks_share_a_packing(
// CHECK: memref.reinterpret_cast
// CHECK: refold.loop
func.func @tasks_share_a_packing(%a: !tall, %b: !tall, %y: !tall, %zero: f32) {
  refold.loop parallel (%at, %size) = 512 by 64 {
    refold.map_reduce_post (%i = 64, %j = 64, reduce %k = 64)
        ins(%p = %a[%at + %i, %k] : !tall, %q = %b[%j, %k] : !tall) {
      %product = arith.mulf %p, %q : f32
      refold.yield %product : f32
    } from(%zero : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } outs(%y[%at + %i, %j] : !tall)
    refold.yield
  }
  return
}

// CHECK-LABEL: @two_stages_share_a_packing(
// CHECK: memref.reinterpret_cast
// CHECK: refold.loop
func.func @two_stages_share_a_packing(%a: !tall, %b: !tall, %y: !tall, %zero: f32) {
  refold.loop (%at, %size) = 512 by 64 {
    refold.map_reduce_post (%i = 64, %j = 64, reduce %k = 64)
        ins(%p = %a[%at + %i, %k] : !tall, %q = %b[%j, %k] : !tall) {
      %product = arith.mulf %p, %q : f32
      refold.yield %product : f32
    } from(%zero : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } outs(%y[%at + %i, %j] : !tall)
    refold.map_reduce_post (%i = 64, %j = 64, reduce %k = 64)
        ins(%p = %a[%at + %i, %k] : !tall, %q = %b[%j, %k] : !tall) {
      %product = arith.mulf %p, %q : f32
      refold.yield %product : f32
    } from(%zero : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } outs(%y[%at + %i, %j] : !tall)
    refold.yield
  }
  return
}

// CHECK-LABEL: @operand_that_the_loop_writes(
// CHECK: refold.loop
// CHECK: memref.reinterpret_cast
func.func @operand_that_the_loop_writes(%a: !tall, %b: !tall, %y: !tall, %zero: f32) {
  refold.loop (%at, %size) = 512 by 64 {
    refold.map_reduce_post (%i = 64, %j = 64, reduce %k = 64)
        ins(%p = %a[%at + %i, %k] : !tall, %q = %b[%j, %k] : !tall) {
      %product = arith.mulf %p, %q : f32
      refold.yield %product : f32
    } from(%zero : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } outs(%y[%at + %i, %j] : !tall)
    refold.map_reduce_post (%i = 64, %j = 64) ins(%e = %y[%at + %i, %j] : !tall) {
      refold.yield %e : f32
    } outs(%b[%i, %j] : !tall)
    refold.yield
  }
  return
}

// The task's own buffer takes the layout that both its stages want.
// CHECK-LABEL: @own_buffer_is_transposed(
// CHECK: memref.reinterpret_cast {{.*}} sizes: [32, 64], strides: [1, 32]
// CHECK-COUNT-2: schedule<vector 0
func.func @own_buffer_is_transposed(%x: !tall, %y: !tall) {
  refold.loop parallel (%at, %size) = 512 by 64 {
    %own = memref.alloc() : memref<32x64xf32>
    refold.map_reduce_post (%i = 32, %j = 64) ins(%e = %x[%at + %j, %i] : !tall) {
      refold.yield %e : f32
    } outs(%own[%i, %j] : memref<32x64xf32>)
    refold.map_reduce_post (%i = 32, %j = 64) ins(%e = %own[%i, %j] : memref<32x64xf32>) {
      refold.yield %e : f32
    } outs(%y[%at + %j, %i] : !tall)
    refold.yield
  }
  return
}
