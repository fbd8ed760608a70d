// Each step is one change away from those of fires.mlir, and keeps its loop.

// RUN: cat %S/../Inputs/steps.mlir %s | tensor-opt --refold-import \
// RUN:   --refold-tier='recurrence recurrence-chunk=8 explain' -verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not='= 5 by 1'

// CHECK-LABEL: @not_affine(
// CHECK: = 40 by 1
func.func @not_affine(%q: !series, %k: !series, %v: !series, %start: !state) -> !series {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 40 : index
  // expected-remark @below {{not affine in its state}}
  %last, %all = scf.for %t = %c0 to %n step %c1 iter_args(%s = %start, %y = %v) -> (!state, !series) {
    %qt = func.call @at(%q, %t) : (!series, index) -> !row
    %kt = func.call @at(%k, %t) : (!series, index) -> !row
    %vt = func.call @at(%v, %t) : (!series, index) -> !row
    %kept = math.tanh %s : !state
    %next = func.call @write(%kept, %kt, %vt) : (!state, !row, !row) -> !state
    %o = func.call @read(%qt, %next) : (!row, !state) -> !row
    %more = func.call @put(%o, %y, %t) : (!row, !series, index) -> !series
    scf.yield %next, %more : !state, !series
  }
  return %all : !series
}

// CHECK-LABEL: @squared(
// CHECK: = 40 by 1
func.func @squared(%q: !series, %k: !series, %v: !series, %start: !state) -> !series {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 40 : index
  // expected-remark @below {{not affine in its state}}
  %last, %all = scf.for %t = %c0 to %n step %c1 iter_args(%s = %start, %y = %v) -> (!state, !series) {
    %qt = func.call @at(%q, %t) : (!series, index) -> !row
    %kt = func.call @at(%k, %t) : (!series, index) -> !row
    %vt = func.call @at(%v, %t) : (!series, index) -> !row
    %kept = arith.mulf %s, %s : !state
    %next = func.call @write(%kept, %kt, %vt) : (!state, !row, !row) -> !state
    %o = func.call @read(%qt, %next) : (!row, !state) -> !row
    %more = func.call @put(%o, %y, %t) : (!row, !series, index) -> !series
    scf.yield %next, %more : !state, !series
  }
  return %all : !series
}

// CHECK-LABEL: @transposed(
// CHECK: = 40 by 1
func.func @transposed(%q: !series, %k: !series, %v: !series, %start: !state) -> !series {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 40 : index
  // expected-remark @below {{moves the elements of its state}}
  %last, %all = scf.for %t = %c0 to %n step %c1 iter_args(%s = %start, %y = %v) -> (!state, !series) {
    %qt = func.call @at(%q, %t) : (!series, index) -> !row
    %kt = func.call @at(%k, %t) : (!series, index) -> !row
    %vt = func.call @at(%v, %t) : (!series, index) -> !row
    %kept = linalg.transpose ins(%s : !state) outs(%s : !state) permutation = [1, 0]
    %next = func.call @write(%kept, %kt, %vt) : (!state, !row, !row) -> !state
    %o = func.call @read(%qt, %next) : (!row, !state) -> !row
    %more = func.call @put(%o, %y, %t) : (!row, !series, index) -> !series
    scf.yield %next, %more : !state, !series
  }
  return %all : !series
}

// CHECK-LABEL: @shifted(
// CHECK: = 40 by 1
func.func @shifted(%q: !series, %k: !series, %v: !series, %start: !state) -> !series {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 40 : index
  // expected-remark @below {{pads, looks up or scans its state}}
  %last, %all = scf.for %t = %c0 to %n step %c1 iter_args(%s = %start, %y = %v) -> (!state, !series) {
    %qt = func.call @at(%q, %t) : (!series, index) -> !row
    %kt = func.call @at(%k, %t) : (!series, index) -> !row
    %vt = func.call @at(%v, %t) : (!series, index) -> !row
    %zero = arith.constant 0.0 : f32
    %top = tensor.extract_slice %s[0, 0] [3, 4] [1, 1] : !state to tensor<3x4xf32>
    %kept = tensor.pad %top low[1, 0] high[0, 0] {
    ^bb0(%i: index, %j: index):
      tensor.yield %zero : f32
    } : tensor<3x4xf32> to !state
    %next = func.call @write(%kept, %kt, %vt) : (!state, !row, !row) -> !state
    %o = func.call @read(%qt, %next) : (!row, !state) -> !row
    %more = func.call @put(%o, %y, %t) : (!row, !series, index) -> !series
    scf.yield %next, %more : !state, !series
  }
  return %all : !series
}

// CHECK-LABEL: @dense(
// CHECK: = 40 by 1
func.func @dense(%q: !series, %k: !series, %v: !series, %start: !state, %a: !state) -> !series {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 40 : index
  // expected-remark @below {{not diagonal plus low rank}}
  %last, %all = scf.for %t = %c0 to %n step %c1 iter_args(%s = %start, %y = %v) -> (!state, !series) {
    %qt = func.call @at(%q, %t) : (!series, index) -> !row
    %kt = func.call @at(%k, %t) : (!series, index) -> !row
    %vt = func.call @at(%v, %t) : (!series, index) -> !row
    %kept = linalg.matmul ins(%a, %s : !state, !state) outs(%s : !state) -> !state
    %next = func.call @write(%kept, %kt, %vt) : (!state, !row, !row) -> !state
    %o = func.call @read(%qt, %next) : (!row, !state) -> !row
    %more = func.call @put(%o, %y, %t) : (!row, !series, index) -> !series
    scf.yield %next, %more : !state, !series
  }
  return %all : !series
}

// CHECK-LABEL: @both_sides(
// CHECK: = 40 by 1
func.func @both_sides(%q: !series, %k: !series, %v: !series, %start: !state) -> !series {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 40 : index
  // expected-remark @below {{from both sides}}
  %last, %all = scf.for %t = %c0 to %n step %c1 iter_args(%s = %start, %y = %v) -> (!state, !series) {
    %qt = func.call @at(%q, %t) : (!series, index) -> !row
    %kt = func.call @at(%k, %t) : (!series, index) -> !row
    %vt = func.call @at(%v, %t) : (!series, index) -> !row
    %left = func.call @read(%kt, %s) : (!row, !state) -> !row
    %right = linalg.matvec ins(%s, %kt : !state, !row) outs(%vt : !row) -> !row
    %kept = func.call @write(%s, %right, %kt) : (!state, !row, !row) -> !state
    %next = func.call @write(%kept, %kt, %left) : (!state, !row, !row) -> !state
    %o = func.call @read(%qt, %next) : (!row, !state) -> !row
    %more = func.call @put(%o, %y, %t) : (!row, !series, index) -> !series
    scf.yield %next, %more : !state, !series
  }
  return %all : !series
}

// CHECK-LABEL: @output_is_no_contraction(
// CHECK: = 40 by 1
func.func @output_is_no_contraction(%q: !series, %k: !series, %v: !series, %start: !state) -> !series {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 40 : index
  // expected-remark @below {{an output is not a contraction of the state}}
  %last, %all = scf.for %t = %c0 to %n step %c1 iter_args(%s = %start, %y = %v) -> (!state, !series) {
    %qt = func.call @at(%q, %t) : (!series, index) -> !row
    %kt = func.call @at(%k, %t) : (!series, index) -> !row
    %vt = func.call @at(%v, %t) : (!series, index) -> !row
    %old = func.call @read(%kt, %s) : (!row, !state) -> !row
    %error = arith.subf %vt, %old : !row
    %next = func.call @write(%s, %kt, %error) : (!state, !row, !row) -> !state
    %bent = math.tanh %next : !state
    %o = func.call @read(%qt, %bent) : (!row, !state) -> !row
    %more = func.call @put(%o, %y, %t) : (!row, !series, index) -> !series
    scf.yield %next, %more : !state, !series
  }
  return %all : !series
}
