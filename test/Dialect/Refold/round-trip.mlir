// RUN: tensor-opt %s -o %t.custom
// RUN: FileCheck %s < %t.custom
// RUN: tensor-opt %t.custom | diff - %t.custom
// RUN: tensor-opt %s --mlir-print-op-generic | tensor-opt | diff - %t.custom
// RUN: tensor-opt %s --emit-bytecode | tensor-opt | diff - %t.custom

// The first six are the examples of RefoldOps.td.

// CHECK-LABEL: @matmul(
// CHECK: refold.map_reduce (%i0 = 4, %i1 = %arg2, reduce %r2 = 8)
// CHECK-SAME: ins(%x0 = %arg0[%i0, %r2] : tensor<4x8xf32>, %x1 = %arg1[%r2, %i1] : tensor<8x?xf32>)
// CHECK: from(%arg3 : f32) combine(%x0: f32, %x1: f32)
// CHECK: outs([%i0, %i1] : tensor<4x?xf32>)
func.func @matmul(%a: tensor<4x8xf32>, %b: tensor<8x?xf32>, %n: index, %zero: f32) {
  %c = refold.map_reduce (%i = 4, %j = %n, reduce %k = 8)
      ins(%x = %a[%i, %k] : tensor<4x8xf32>, %y = %b[%k, %j] : tensor<8x?xf32>) {
    %product = arith.mulf %x, %y : f32
    refold.yield %product : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<4x?xf32>)
  return
}

// CHECK-LABEL: @mean(
// CHECK: post(%x0: f32)
// CHECK-NEXT: arith.divf %x0, %arg2
func.func @mean(%a: tensor<4x8xf32>, %zero: f32, %eight: f32) {
  %mean = refold.map_reduce_post (%i = 4, reduce %j = 8)
      ins(%x = %a[%i, %j] : tensor<4x8xf32>) {
    refold.yield %x : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } post(%sum: f32) {
    %quotient = arith.divf %sum, %eight : f32
    refold.yield %quotient : f32
  } outs([%i] : tensor<4xf32>)
  return
}

// CHECK-LABEL: @prefix_sums(
// CHECK: refold.scan (%arg0 : tensor<3xi32>) axis 0 from(%arg1 : i32) combine(
func.func @prefix_sums(%x: tensor<3xi32>, %zero: i32) {
  %sums = refold.scan (%x : tensor<3xi32>) axis 0
      from(%zero : i32) combine(%sum: i32, %term: i32) {
    %next = arith.addi %sum, %term : i32
    refold.yield %next : i32
  }
  return
}

// CHECK-LABEL: @copy_by_blocks(
// CHECK: refold.loop parallel (%at, %size) = %arg2 by 64 carry(%state = %arg1 : tensor<?xf32>)
// CHECK: %arg0[%i0 + %at]
// CHECK: into %state[%at]
func.func @copy_by_blocks(%x: tensor<?xf32>, %empty: tensor<?xf32>, %n: index) {
  %y = refold.loop parallel (%at, %size) = %n by 64
      carry(%into = %empty : tensor<?xf32>) {
    %block = refold.map_reduce (%i = %size) ins(%e = %x[%at + %i] : tensor<?xf32>) {
      refold.yield %e : f32
    } outs([%i] : tensor<?xf32>)
    %next = refold.accumulate %block into %into[%at] : tensor<?xf32> into tensor<?xf32>
    refold.yield %next : tensor<?xf32>
  }
  return
}

// CHECK-LABEL: @add_into_slice(
// CHECK: refold.accumulate %arg0 into %arg1[1] : tensor<2xf32> into tensor<4xf32> combine(
func.func @add_into_slice(%v: tensor<2xf32>, %x: tensor<4xf32>) {
  %y = refold.accumulate %v into %x[1] : tensor<2xf32> into tensor<4xf32>
      combine(%old: f32, %new: f32) {
    %sum = arith.addf %old, %new : f32
    refold.yield %sum : f32
  }
  return
}

// CHECK-LABEL: @guard_and_merge(
// CHECK: = 100 by 64, (%{{.*}}) = %arg2 by 1 carry(
// CHECK: if %arg1 : tensor<8x64xi1>
// CHECK-NEXT: merge(
func.func @guard_and_merge(%start: tensor<8xf32>, %live: tensor<8x64xi1>, %n: index) {
  %r:2 = refold.loop (%at, %size) = 100 by 64, (%step, %one) = %n by 1
      carry(%max = %start : tensor<8xf32>, %sum = %start : tensor<8xf32>) {
    refold.yield %max, %sum : tensor<8xf32>, tensor<8xf32> if %live : tensor<8x64xi1>
  } merge(%a: tensor<8xf32>, %b: tensor<8xf32>, %c: tensor<8xf32>, %d: tensor<8xf32>) {
    refold.yield %a, %d : tensor<8xf32>, tensor<8xf32>
  }
  return
}

// CHECK-LABEL: @accesses(
// CHECK: %arg0[%i0 * 2 - %r1 + %arg3 - 1] : tensor<?xf32> else 0xFF800000 : f32
// CHECK: from(%arg1[%i0] : tensor<4xf32>)
// CHECK: post(%x0: f32) ins(%x1 = %arg2[] : tensor<f32>)
// CHECK-NEXT: arith.index_cast %i0
// CHECK: outs([0, %i0] : tensor<1x4xf32>, [%i0] : tensor<4xi64>)
// CHECK-SAME: licence = #refold.licence<contract, reorder>
// CHECK-SAME: schedule = #refold.schedule<vector 0 unroll [2, 1]>
func.func @accesses(%a: tensor<?xf32>, %b: tensor<4xf32>, %c: tensor<f32>, %at: index) {
  %r:2 = refold.map_reduce_post (%i = 4, reduce %j = 3)
      ins(%x = %a[2 * %i - %j + %at - 1] : tensor<?xf32> else 0xFF800000 : f32) {
    refold.yield %x : f32
  } from(%b[%i] : tensor<4xf32>) combine(%max: f32, %term: f32) {
    %next = arith.maximumf %max, %term : f32
    refold.yield %next : f32
  } post(%max: f32) ins(%scale = %c[] : tensor<f32>) {
    %row = arith.index_cast %i : index to i64
    %scaled = arith.mulf %max, %scale : f32
    refold.yield %scaled, %row : f32, i64
  } outs([0, %i] : tensor<1x4xf32>, [%i] : tensor<4xi64>)
      {licence = #refold.licence<contract, reorder>,
       schedule = #refold.schedule<vector 0 unroll [2, 1]>}
  return
}

// CHECK-LABEL: @no_axes(
// CHECK: refold.map_reduce () {
// CHECK: outs([] : tensor<f32>)
func.func @no_axes(%x: f32) {
  %r = refold.map_reduce () {
    refold.yield %x : f32
  } outs([] : tensor<f32>)
  return
}

// CHECK-LABEL: @memrefs(
// CHECK: outs(%arg1[%i0 + %arg2] : memref<?xf32>)
func.func @memrefs(%from: memref<4xf32>, %to: memref<?xf32>, %at: index) {
  refold.map_reduce_post (%i = 4) ins(%x = %from[%i] : memref<4xf32>) {
    refold.yield %x : f32
  } outs(%to[%i + %at] : memref<?xf32>)
  return
}

// CHECK-LABEL: @scan_options(
// CHECK: axis 1 exclusive reverse from(%arg2 : bf16, %arg3 : i1)
func.func @scan_options(%x: tensor<?x?xbf16>, %y: tensor<?x?xi1>, %p: bf16, %q: i1) {
  %r:2 = refold.scan (%x : tensor<?x?xbf16>, %y : tensor<?x?xi1>) axis 1 exclusive reverse
      from(%p : bf16, %q : i1) combine(%a: bf16, %b: i1, %c: bf16, %d: i1) {
    refold.yield %c, %b : bf16, i1
  }
  return
}

// CHECK-LABEL: @element_types(
// CHECK: else 1.000000e+00 : f64
// CHECK-SAME: else 2.000000e+00 : f16
// CHECK-SAME: else 3.000000e+00 : bf16
// CHECK-SAME: else true
// CHECK-SAME: else -4 : i8
// CHECK-SAME: else 5 : i64
// CHECK-SAME: else 6 : index
func.func @element_types(%a: tensor<?xf64>, %b: tensor<?xf16>, %c: tensor<?xbf16>,
    %d: tensor<?xi1>, %e: tensor<?xi8>, %f: tensor<?xi64>, %g: tensor<?xindex>) {
  %r:7 = refold.map_reduce (%i = 2)
      ins(%t = %a[%i] : tensor<?xf64> else 1.0, %u = %b[%i] : tensor<?xf16> else 2.0 : f16,
          %v = %c[%i] : tensor<?xbf16> else 3.0 : bf16, %w = %d[%i] : tensor<?xi1> else true,
          %x = %e[%i] : tensor<?xi8> else -4 : i8, %y = %f[%i] : tensor<?xi64> else 5,
          %z = %g[%i] : tensor<?xindex> else 6 : index) {
    refold.yield %t, %u, %v, %w, %x, %y, %z : f64, f16, bf16, i1, i8, i64, index
  } outs([%i] : tensor<2xf64>, [%i] : tensor<2xf16>, [%i] : tensor<2xbf16>, [%i] : tensor<2xi1>,
         [%i] : tensor<2xi8>, [%i] : tensor<2xi64>, [%i] : tensor<2xindex>)
  return
}

// CHECK-LABEL: @assume_equal(
// CHECK: refold.assume_equal %arg0, %arg1 : tensor<8x64xf32>, tensor<?x64xf32>
func.func @assume_equal(%weighted: tensor<8x64xf32>, %output: tensor<?x64xf32>) {
  refold.assume_equal %weighted, %output : tensor<8x64xf32>, tensor<?x64xf32>
  return
}

// CHECK-LABEL: module @target
// CHECK-SAME: #refold.target<vector_bits = 256, vector_registers = 16, l1_bytes = 32768, l2_bytes = 524288, cores = 2, block = 64>
module @target attributes {refold.target = #refold.target<vector_bits = 256,
    vector_registers = 16, l1_bytes = 32768, l2_bytes = 524288, cores = 2, block = 64>} {
}
