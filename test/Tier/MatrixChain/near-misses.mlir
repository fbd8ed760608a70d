// Each differs in one thing from (A B) x, which values.mlir regroups.

// RUN: tensor-opt %s --refold-import --refold-tier='profile=approximate explain' \
// RUN:   --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @bias(
// CHECK: outs({{.*}} : tensor<8x8xf32>)
func.func @bias(%a: tensor<8x2xf32>, %b: tensor<2x8xf32>, %x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %start = arith.constant dense<1.0> : tensor<8x8xf32>
  %ab = linalg.matmul ins(%a, %b : tensor<8x2xf32>, tensor<2x8xf32>) outs(%start : tensor<8x8xf32>) -> tensor<8x8xf32>
  // expected-remark @below {{declined: its operand is more than a product}}
  %z = linalg.matvec ins(%ab, %x : tensor<8x8xf32>, tensor<8xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %z : tensor<8xf32>
}

// CHECK-LABEL: @returned(
// CHECK: outs({{.*}} : tensor<8x8xf32>)
func.func @returned(%a: tensor<8x2xf32>, %b: tensor<2x8xf32>, %x: tensor<8xf32>, %y: tensor<8xf32>) -> (tensor<8xf32>, tensor<8x8xf32>) {
  %start = arith.constant dense<0.0> : tensor<8x8xf32>
  %ab = linalg.matmul ins(%a, %b : tensor<8x2xf32>, tensor<2x8xf32>) outs(%start : tensor<8x8xf32>) -> tensor<8x8xf32>
  // expected-remark @below {{declined: its operand is needed anyway}}
  %z = linalg.matvec ins(%ab, %x : tensor<8x8xf32>, tensor<8xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %z, %ab : tensor<8xf32>, tensor<8x8xf32>
}

// CHECK-LABEL: @masked(
// CHECK: outs({{.*}} : tensor<8x8xf32>)
func.func @masked(%a: tensor<8x2xf32>, %b: tensor<2x8xf32>, %x: tensor<8xf32>, %y: tensor<8xf32>, %keep: tensor<8xi1>) -> tensor<8xf32> {
  %start = arith.constant dense<0.0> : tensor<8x8xf32>
  %ab = linalg.matmul ins(%a, %b : tensor<8x2xf32>, tensor<2x8xf32>) outs(%start : tensor<8x8xf32>) -> tensor<8x8xf32>
  %fill = arith.constant dense<0xFF800000> : tensor<8xf32>
  %kept = arith.select %keep, %x, %fill : tensor<8xi1>, tensor<8xf32>
  // expected-remark @below {{declined: a factor may hold an infinite mask}}
  %z = linalg.matvec ins(%ab, %kept : tensor<8x8xf32>, tensor<8xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %z : tensor<8xf32>
}

// CHECK-LABEL: @little_cheaper(
// CHECK: outs({{.*}} : tensor<4x2xf32>)
func.func @little_cheaper(%a: tensor<4x8xf32>, %b: tensor<8x2xf32>, %x: tensor<2xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %start = arith.constant dense<0.0> : tensor<4x2xf32>
  %ab = linalg.matmul ins(%a, %b : tensor<4x8xf32>, tensor<8x2xf32>) outs(%start : tensor<4x2xf32>) -> tensor<4x2xf32>
  // expected-remark @below {{declined: no other order halves the products}}
  %z = linalg.matvec ins(%ab, %x : tensor<4x2xf32>, tensor<2xf32>) outs(%y : tensor<4xf32>) -> tensor<4xf32>
  return %z : tensor<4xf32>
}

// CHECK-LABEL: @already_cheapest(
// CHECK: outs({{.*}} : tensor<2xf32>)
func.func @already_cheapest(%a: tensor<8x2xf32>, %b: tensor<2x8xf32>, %x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %start = arith.constant dense<0.0> : tensor<2xf32>
  %bx = linalg.matvec ins(%b, %x : tensor<2x8xf32>, tensor<8xf32>) outs(%start : tensor<2xf32>) -> tensor<2xf32>
  %z = linalg.matvec ins(%a, %bx : tensor<8x2xf32>, tensor<2xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %z : tensor<8xf32>
}

// CHECK-LABEL: @dynamic(
// CHECK: outs({{.*}} : tensor<8x8xf32>)
func.func @dynamic(%a: tensor<8x?xf32>, %b: tensor<?x8xf32>, %x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %start = arith.constant dense<0.0> : tensor<8x8xf32>
  %ab = linalg.matmul ins(%a, %b : tensor<8x?xf32>, tensor<?x8xf32>) outs(%start : tensor<8x8xf32>) -> tensor<8x8xf32>
  // expected-remark @below {{declined: an extent is dynamic or 0}}
  %z = linalg.matvec ins(%ab, %x : tensor<8x8xf32>, tensor<8xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %z : tensor<8xf32>
}

// CHECK-LABEL: @epilogue(
// CHECK: outs({{.*}} : tensor<8x8xf32>)
func.func @epilogue(%a: tensor<8x2xf32>, %b: tensor<2x8xf32>, %x: tensor<8xf32>) -> tensor<8xf32> {
  %zero = arith.constant 0.0 : f32
  %ab = refold.map_reduce_post (%i = 8, %j = 8, reduce %k = 2)
      ins(%u = %a[%i, %k] : tensor<8x2xf32>, %v = %b[%k, %j] : tensor<2x8xf32>) {
    %term = arith.mulf %u, %v : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } post(%sum: f32) {
    %size = math.absf %sum : f32
    refold.yield %size : f32
  } outs([%i, %j] : tensor<8x8xf32>)
  // expected-remark @below {{declined: its operand is more than a product}}
  %z = refold.map_reduce (%i = 8, reduce %j = 8)
      ins(%u = %ab[%i, %j] : tensor<8x8xf32>, %v = %x[%j] : tensor<8xf32>) {
    %term = arith.mulf %u, %v : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i] : tensor<8xf32>)
  return %z : tensor<8xf32>
}

// CHECK-LABEL: @squared(
// CHECK: outs({{.*}} : tensor<8x8xf32>)
func.func @squared(%a: tensor<8x2xf32>, %b: tensor<2x8xf32>, %x: tensor<8xf32>) -> tensor<8xf32> {
  %zero = arith.constant 0.0 : f32
  %ab = refold.map_reduce (%i = 8, %j = 8, reduce %k = 2)
      ins(%u = %a[%i, %k] : tensor<8x2xf32>, %v = %b[%k, %j] : tensor<2x8xf32>) {
    %term = arith.mulf %u, %v : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<8x8xf32>)
  // expected-remark @below {{declined: its operand is needed anyway}}
  %z = refold.map_reduce (%i = 8, reduce %j = 8)
      ins(%u = %ab[%i, %j] : tensor<8x8xf32>) {
    %term = arith.mulf %u, %u : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i] : tensor<8xf32>)
  return %z : tensor<8xf32>
}

// CHECK-LABEL: @maximum(
// CHECK: outs({{.*}} : tensor<8x8xf32>)
func.func @maximum(%a: tensor<8x2xf32>, %b: tensor<2x8xf32>, %x: tensor<8xf32>) -> tensor<8xf32> {
  %zero = arith.constant 0.0 : f32
  %ab = refold.map_reduce (%i = 8, %j = 8, reduce %k = 2)
      ins(%u = %a[%i, %k] : tensor<8x2xf32>, %v = %b[%k, %j] : tensor<2x8xf32>) {
    %term = arith.mulf %u, %v : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<8x8xf32>)
  %z = refold.map_reduce (%i = 8, reduce %j = 8)
      ins(%u = %ab[%i, %j] : tensor<8x8xf32>, %v = %x[%j] : tensor<8xf32>) {
    %term = arith.mulf %u, %v : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.maximumf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i] : tensor<8xf32>)
  return %z : tensor<8xf32>
}

// CHECK-LABEL: @quotients(
// CHECK: outs({{.*}} : tensor<8x8xf32>)
func.func @quotients(%a: tensor<8x2xf32>, %b: tensor<2x8xf32>, %x: tensor<8xf32>) -> tensor<8xf32> {
  %zero = arith.constant 0.0 : f32
  %ab = refold.map_reduce (%i = 8, %j = 8, reduce %k = 2)
      ins(%u = %a[%i, %k] : tensor<8x2xf32>, %v = %b[%k, %j] : tensor<2x8xf32>) {
    %term = arith.divf %u, %v : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<8x8xf32>)
  %z = refold.map_reduce (%i = 8, reduce %j = 8)
      ins(%u = %ab[%i, %j] : tensor<8x8xf32>, %v = %x[%j] : tensor<8xf32>) {
    %term = arith.mulf %u, %v : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i] : tensor<8xf32>)
  return %z : tensor<8xf32>
}

// CHECK-LABEL: @halves(
// CHECK: outs({{.*}} : tensor<8x8xf16>)
func.func @halves(%a: tensor<8x2xf16>, %b: tensor<2x8xf16>, %x: tensor<8xf16>) -> tensor<8xf16> {
  %zero = arith.constant 0.0 : f16
  %ab = refold.map_reduce (%i = 8, %j = 8, reduce %k = 2)
      ins(%u = %a[%i, %k] : tensor<8x2xf16>, %v = %b[%k, %j] : tensor<2x8xf16>) {
    %term = arith.mulf %u, %v : f16
    refold.yield %term : f16
  } from(%zero : f16) combine(%sum: f16, %term: f16) {
    %next = arith.addf %sum, %term : f16
    refold.yield %next : f16
  } outs([%i, %j] : tensor<8x8xf16>)
  %z = refold.map_reduce (%i = 8, reduce %j = 8)
      ins(%u = %ab[%i, %j] : tensor<8x8xf16>, %v = %x[%j] : tensor<8xf16>) {
    %term = arith.mulf %u, %v : f16
    refold.yield %term : f16
  } from(%zero : f16) combine(%sum: f16, %term: f16) {
    %next = arith.addf %sum, %term : f16
    refold.yield %next : f16
  } outs([%i] : tensor<8xf16>)
  return %z : tensor<8xf16>
}

// CHECK-LABEL: @reused_in_each_step(
// CHECK: outs({{.*}} : tensor<8x8xf32>)
func.func @reused_in_each_step(%a: tensor<8x2xf32>, %b: tensor<2x8xf32>, %first: tensor<8xf32>,
                               %from: index, %to: index, %by: index) -> tensor<8xf32> {
  %start = arith.constant dense<0.0> : tensor<8x8xf32>
  %ab = linalg.matmul ins(%a, %b : tensor<8x2xf32>, tensor<2x8xf32>) outs(%start : tensor<8x8xf32>) -> tensor<8x8xf32>
  // expected-remark @below {{recurrence: declined}}
  %last = scf.for %step = %from to %to step %by iter_args(%x = %first) -> tensor<8xf32> {
    // expected-remark @below {{declined: it may run more often than its operand}}
    %z = linalg.matvec ins(%ab, %x : tensor<8x8xf32>, tensor<8xf32>) outs(%x : tensor<8xf32>) -> tensor<8xf32>
    scf.yield %z : tensor<8xf32>
  }
  return %last : tensor<8xf32>
}

// CHECK-LABEL: @in_a_loop(
// CHECK: outs({{.*}} : tensor<8x8xf32>)
func.func @in_a_loop(%a: tensor<8x2xf32>, %b: tensor<2x8xf32>, %first: tensor<8xf32>) -> tensor<8xf32> {
  %zero = arith.constant 0.0 : f32
  %last = refold.loop (%at, %size) = 4 by 2 carry(%x = %first : tensor<8xf32>) {
    %ab = refold.map_reduce (%i = 8, %j = 8, reduce %k = 2)
        ins(%u = %a[%i, %k] : tensor<8x2xf32>, %v = %b[%k, %j] : tensor<2x8xf32>) {
      %term = arith.mulf %u, %v : f32
      refold.yield %term : f32
    } from(%zero : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } outs([%i, %j] : tensor<8x8xf32>)
    %z = refold.map_reduce (%i = 8, reduce %j = 8)
        ins(%u = %ab[%i, %j] : tensor<8x8xf32>, %v = %x[%j] : tensor<8xf32>) {
      %term = arith.mulf %u, %v : f32
      refold.yield %term : f32
    } from(%zero : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } outs([%i] : tensor<8xf32>)
    refold.yield %z : tensor<8xf32>
  }
  return %last : tensor<8xf32>
}

// CHECK-LABEL: @many_axes(
// CHECK: outs({{.*}} : tensor<32xf32>)
func.func @many_axes(%a: tensor<64xf32>, %b: tensor<32xf32>, %x: tensor<32xf32>) -> tensor<f32> {
  %zero = arith.constant 0.0 : f32
  %ab = refold.map_reduce (%j = 32,
      reduce %k0 = 2, reduce %k1 = 2, reduce %k2 = 2, reduce %k3 = 2, reduce %k4 = 2,
      reduce %k5 = 2, reduce %k6 = 2, reduce %k7 = 2, reduce %k8 = 2, reduce %k9 = 2,
      reduce %k10 = 2, reduce %k11 = 2, reduce %k12 = 2, reduce %k13 = 2, reduce %k14 = 2,
      reduce %k15 = 2, reduce %k16 = 2)
      ins(%u = %a[%k0 + %k1 + %k2 + %k3 + %k4 + %k5 + %k6 + %k7 + %k8 + %k9 + %k10 + %k11 + %k12 + %k13 + %k14 + %k15 + %k16] : tensor<64xf32>,
          %v = %b[%j] : tensor<32xf32>) {
    %term = arith.mulf %u, %v : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%j] : tensor<32xf32>)
  // expected-remark @below {{declined: the chain has too many axes}}
  %z = refold.map_reduce (
      reduce %j0 = 2, reduce %j1 = 2, reduce %j2 = 2, reduce %j3 = 2, reduce %j4 = 2,
      reduce %j5 = 2, reduce %j6 = 2, reduce %j7 = 2, reduce %j8 = 2, reduce %j9 = 2,
      reduce %j10 = 2, reduce %j11 = 2, reduce %j12 = 2, reduce %j13 = 2, reduce %j14 = 2,
      reduce %j15 = 2)
      ins(%u = %ab[%j0 + %j1 + %j2 + %j3 + %j4 + %j5 + %j6 + %j7 + %j8 + %j9 + %j10 + %j11 + %j12 + %j13 + %j14 + %j15] : tensor<32xf32>,
          %v = %x[%j0] : tensor<32xf32>) {
    %term = arith.mulf %u, %v : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([] : tensor<f32>)
  return %z : tensor<f32>
}
