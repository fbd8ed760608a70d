// Each form of the factor gets its algorithm. test/python/tier/test_recurrence.py checks the values.

// RUN: cat %S/../Inputs/steps.mlir %s | tensor-opt --refold-import \
// RUN:   --refold-tier='recurrence recurrence-chunk=8 explain' -verify-diagnostics=only-expected \
// RUN:   | FileCheck %s --implicit-check-not='= 40 by 1' --implicit-check-not=40x4x4

// The loop over the five chunks can be split among cores.

// CHECK-LABEL: @gated(
// CHECK: refold.scan
// CHECK: refold.loop {{.*}} = 5 by 1
// CHECK: merge
func.func @gated(%q: !series, %k: !series, %v: !series, %start: !state) -> !series {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 40 : index
  // expected-remark @below {{a factor that is diagonal, so it runs as contractions, by chunks of 8}}
  %last, %all = scf.for %t = %c0 to %n step %c1 iter_args(%s = %start, %y = %v) -> (!state, !series) {
    %qt = func.call @at(%q, %t) : (!series, index) -> !row
    %kt = func.call @at(%k, %t) : (!series, index) -> !row
    %vt = func.call @at(%v, %t) : (!series, index) -> !row
    %kept = func.call @decay(%qt, %s) : (!row, !state) -> !state
    %next = func.call @write(%kept, %kt, %vt) : (!state, !row, !row) -> !state
    %o = func.call @read(%qt, %next) : (!row, !state) -> !row
    %more = func.call @put(%o, %y, %t) : (!row, !series, index) -> !series
    scf.yield %next, %more : !state, !series
  }
  return %all : !series
}

// The first loop inverts the triangle of each chunk.

// CHECK-LABEL: @delta(
// CHECK: refold.loop {{.*}} = 8 by 1
// CHECK: refold.loop {{.*}} = 5 by 1
func.func @delta(%q: !series, %k: !series, %v: !series, %start: !state) -> !series {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 40 : index
  // expected-remark @below {{diagonal plus rank 1, so it runs as contractions}}
  %last, %all = scf.for %t = %c0 to %n step %c1 iter_args(%s = %start, %y = %v) -> (!state, !series) {
    %qt = func.call @at(%q, %t) : (!series, index) -> !row
    %kt = func.call @at(%k, %t) : (!series, index) -> !row
    %vt = func.call @at(%v, %t) : (!series, index) -> !row
    %old = func.call @read(%kt, %s) : (!row, !state) -> !row
    %error = arith.subf %vt, %old : !row
    %next = func.call @write(%s, %kt, %error) : (!state, !row, !row) -> !state
    %o = func.call @read(%qt, %next) : (!row, !state) -> !row
    %more = func.call @put(%o, %y, %t) : (!row, !series, index) -> !series
    scf.yield %next, %more : !state, !series
  }
  return %all : !series
}

// CHECK-LABEL: @decay_for_each_element(
// CHECK: refold.loop {{.*}} = 8 by 1
// CHECK: refold.loop {{.*}} = 5 by 1
// CHECK: refold.loop {{.*}} = 8 by 1
func.func @decay_for_each_element(%q: !series, %k: !series, %v: !series, %start: !state, %rates: !state) -> !series {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 40 : index
  // expected-remark @below {{diagonal, so it runs as a scan}}
  %last, %all = scf.for %t = %c0 to %n step %c1 iter_args(%s = %start, %y = %v) -> (!state, !series) {
    %qt = func.call @at(%q, %t) : (!series, index) -> !row
    %kt = func.call @at(%k, %t) : (!series, index) -> !row
    %vt = func.call @at(%v, %t) : (!series, index) -> !row
    %kept = arith.mulf %s, %rates : !state
    %next = func.call @write(%kept, %kt, %vt) : (!state, !row, !row) -> !state
    %o = func.call @read(%qt, %next) : (!row, !state) -> !row
    %more = func.call @put(%o, %y, %t) : (!row, !series, index) -> !series
    scf.yield %next, %more : !state, !series
  }
  return %all : !series
}
