// Tiles of the columns meet in the sums of the rows, and so take turns. The
// sizes of the tiles are left open.

// Each core adds to a copy of its own, and a last stage adds the copies to %x.
// DEFINE: %{target} = arch=haswell cores=4
// DEFINE: %{check} = tensor-opt --refold-attach-target='%{target}' --refold-prepare-tiles \
// DEFINE:   | FileCheck %s --check-prefix
// RUN: cat %s | %{check}=COPIES
// COPIES: %[[PARTS:.*]]:2 = refold.loop parallel {{.*}} = 4 by 1 {{.*}}tensor<4x256xf32>
// COPIES: refold.loop (
// COPIES: refold.loop ({{.*}} = 256 by 64
// COPIES: reduce %r{{[01]}} = 4{{.*}}%[[PARTS]]#0[
// COPIES: from(%arg2[

// The sum stays whole if its terms stay in order, if it does not start from the
// identity, or if the output has another combiner.
// RUN: sed 's/ {licence = #reorder}//' %s | %{check}=WHOLE
// RUN: sed 's/constant 0.0/constant 1.0/' %s | %{check}=WHOLE
// RUN: sed 's/addf %%old/maximumf %%old/' %s | %{check}=WHOLE
// WHOLE-NOT: parallel
// WHOLE: reduce %r1 = 65536

// So it does on a target that has no private copies.
// REDEFINE: %{target} = arch=sm_80
// RUN: cat %s | %{check}=WHOLE

// One core adds to %x itself.
// REDEFINE: %{target} = arch=haswell cores=1
// RUN: cat %s | %{check}=ALONE --implicit-check-not=x256xf32
// ALONE: refold.loop ({{.*}} = 65536 by
// ALONE: refold.loop ({{.*}} = 256 by 64

// The copies are limited, however many cores there are.
// REDEFINE: %{target} = arch=haswell cores=1024
// RUN: cat %s | %{check}=LIMITED
// LIMITED: refold.loop parallel {{.*}}tensor<{{[0-9][0-9]?}}x256xf32>

#reorder = #refold.licence<reorder>
!rows = tensor<256xf32>
!columns = tensor<65536xf32>
!block = tensor<64x65536xf32>

func.func @sums_along_both_sides(%a: !rows, %b: !columns, %x: !rows, %y: !columns) -> (!rows, !columns) {
  %start = arith.constant 0.0 : f32
  %r:2 = refold.loop (%at, %size) = 256 by 64 carry(%rows = %x : !rows, %columns = %y : !columns) {
    %s = refold.map_reduce_post (%i = 64, %j = 65536) ins(%u = %a[%i + %at] : !rows, %v = %b[%j] : !columns) {
      %product = arith.mulf %u, %v : f32
      refold.yield %product : f32
    } outs([%i, %j] : !block)
    %next = refold.map_reduce_post (%j = 65536, reduce %i = 64) ins(%e = %s[%i, %j] : !block) {
      refold.yield %e : f32
    } from(%columns[%j] : !columns) combine(%sum: f32, %term: f32) {
      %total = arith.addf %sum, %term : f32
      refold.yield %total : f32
    } outs([%j] : !columns)
    %sums = refold.map_reduce_post (%i = 64, reduce %j = 65536) ins(%e = %s[%i, %j] : !block) {
      refold.yield %e : f32
    } from(%start : f32) combine(%sum: f32, %term: f32) {
      %total = arith.addf %sum, %term : f32
      refold.yield %total : f32
    } outs([%i] : tensor<64xf32>) {licence = #reorder}
    %written = refold.accumulate %sums into %rows[%at] : tensor<64xf32> into !rows
        combine(%old: f32, %new: f32) {
      %total = arith.addf %old, %new : f32
      refold.yield %total : f32
    }
    refold.yield %written, %next : !rows, !columns
  }
  return %r#0, %r#1 : !rows, !columns
}
