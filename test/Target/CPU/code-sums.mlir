// DEFINE: %{rows} = 2
// DEFINE: %{words} = 4
// DEFINE: %{stored} = 4
// DEFINE: %{codes} = tensor
// DEFINE: %{licence} = contract, reorder
// DEFINE: %{adapt} = sed -e 's/ROWS/%{rows}/g; s/WORDS/%{words}/g; s/STORED/%{stored}/g; s/CODES/%{codes}/g; s/LICENCE/%{licence}/' %s \
// DEFINE:   | tensor-opt --refold-attach-target=arch=haswell --refold-merge-rows
// RUN: %{adapt} | FileCheck %s --check-prefix=JOINED
// JOINED: reduce %{{r[0-9]}} = 256)

// The two codes of a byte still become one term, but the groups stay apart:
// where they have gaps, where no reshape can join them, and where each fills a vector.
// REDEFINE: %{stored} = 5
// RUN: %{adapt} | FileCheck %s --check-prefix=APART
// REDEFINE: %{stored} = 4
// REDEFINE: %{codes} = memref
// RUN: %{adapt} | FileCheck %s --check-prefix=APART
// REDEFINE: %{codes} = tensor
// REDEFINE: %{words} = 8
// REDEFINE: %{stored} = 8
// RUN: %{adapt} | FileCheck %s --check-prefix=APART
// APART: reduce %{{r[0-9]}} = 64, reduce %{{r[0-9]}} = {{4|8}})

// Nothing changes without both licences, or with many rows.
// REDEFINE: %{licence} = reorder
// RUN: %{adapt} | FileCheck %s --check-prefix=STAYS
// REDEFINE: %{licence} = contract
// RUN: %{adapt} | FileCheck %s --check-prefix=STAYS
// REDEFINE: %{licence} = contract, reorder
// REDEFINE: %{rows} = 17
// RUN: %{adapt} | FileCheck %s --check-prefix=STAYS
// STAYS: reduce %{{r[0-9]}} = 64, reduce %{{r[0-9]}} = 8, reduce %{{r[0-9]}} = 2)

!x = tensor<ROWSx4096xf32>
!codes = CODES<64x64xSTOREDxi8>
!y = tensor<ROWSx64xf32>

func.func @nibbles(%x: !x, %w: !codes) -> !y {
  %zero = arith.constant 0.0 : f32
  %four = arith.constant 4 : i8
  %mask = arith.constant 15 : i8
  %y = refold.map_reduce_post (%i = ROWS, %n = 64, reduce %g = 64, reduce %j = WORDS, reduce %p = 2)
      ins(%a = %x[%i, (%g * WORDS + %j) * 2 + %p] : !x, %byte = %w[%n, %g, %j] : !codes) {
    %place = arith.index_cast %p : index to i8
    %count = arith.muli %place, %four : i8
    %shifted = arith.shrui %byte, %count : i8
    %code = arith.andi %shifted, %mask : i8
    %b = arith.uitofp %code : i8 to f32
    %product = arith.mulf %a, %b : f32
    refold.yield %product : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i, %n] : !y) {licence = #refold.licence<LICENCE>}
  return %y : !y
}
