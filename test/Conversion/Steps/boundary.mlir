// What is narrow leaves a loop over time, and what is wide stays in it.

// RUN: cat %S/../../Tier/Inputs/steps.mlir %s | tensor-opt --refold-import \
// RUN:   | FileCheck %s --implicit-check-not=40x4x4 --implicit-check-not=scf.for --implicit-check-not=cf.assert

// CHECK-LABEL: @before_and_after(
// CHECK: math.exp
// CHECK: refold.loop {{.*}} = 40 by 1
// CHECK: refold.accumulate
// CHECK: math.sin
func.func @before_and_after(%q: !series, %k: !series, %v: !series, %start: !state) -> !series {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 40 : index
  %last, %all = scf.for %t = %c0 to %n step %c1 iter_args(%s = %start, %y = %v) -> (!state, !series) {
    %qt = func.call @at(%q, %t) : (!series, index) -> !row
    %kt = func.call @at(%k, %t) : (!series, index) -> !row
    %vt = func.call @at(%v, %t) : (!series, index) -> !row
    %big = math.exp %vt : !row
    %next = func.call @write(%s, %kt, %big) : (!state, !row, !row) -> !state
    %seen = func.call @read(%qt, %next) : (!row, !state) -> !row
    %o = math.sin %seen : !row
    %more = func.call @put(%o, %y, %t) : (!row, !series, index) -> !series
    scf.yield %next, %more : !state, !series
  }
  return %all : !series
}

// CHECK-LABEL: @a_state_waits_for_it(
// CHECK: refold.loop {{.*}} = 40 by 1
// CHECK: math.exp
// CHECK: refold.accumulate
func.func @a_state_waits_for_it(%q: !series, %k: !series, %v: !series, %start: !state) -> !series {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 40 : index
  %last, %all = scf.for %t = %c0 to %n step %c1 iter_args(%s = %start, %y = %v) -> (!state, !series) {
    %qt = func.call @at(%q, %t) : (!series, index) -> !row
    %kt = func.call @at(%k, %t) : (!series, index) -> !row
    %o = func.call @read(%qt, %s) : (!row, !state) -> !row
    %big = math.exp %o : !row
    %next = func.call @write(%s, %kt, %big) : (!state, !row, !row) -> !state
    %more = func.call @put(%o, %y, %t) : (!row, !series, index) -> !series
    scf.yield %next, %more : !state, !series
  }
  return %all : !series
}

// CHECK-LABEL: @same_in_every_step(
// CHECK: math.exp
// CHECK: refold.loop {{.*}} = 40 by 1
// CHECK-NOT: math.exp
func.func @same_in_every_step(%q: !series, %k: !series, %v: !series, %start: !state) -> !series {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 40 : index
  %last, %all = scf.for %t = %c0 to %n step %c1 iter_args(%s = %start, %y = %v) -> (!state, !series) {
    %qt = func.call @at(%q, %t) : (!series, index) -> !row
    %kt = func.call @at(%k, %t) : (!series, index) -> !row
    %vt = func.call @at(%v, %t) : (!series, index) -> !row
    %rates = math.exp %start : !state
    %kept = arith.mulf %s, %rates : !state
    %next = func.call @write(%kept, %kt, %vt) : (!state, !row, !row) -> !state
    %o = func.call @read(%qt, %next) : (!row, !state) -> !row
    %more = func.call @put(%o, %y, %t) : (!row, !series, index) -> !series
    scf.yield %next, %more : !state, !series
  }
  return %all : !series
}
