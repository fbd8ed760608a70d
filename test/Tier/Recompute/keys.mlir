// One program, under keys and targets that each differ in one thing.

// DEFINE: %{target} = arch=haswell cores=16
// DEFINE: %{keys} = fp-reorder recompute-block=8
// DEFINE: %{check} = cat %S/../Inputs/squares.mlir %s \
// DEFINE:   | tensor-opt --refold-import --refold-attach-target='%{target}' \
// DEFINE:       --refold-tier='recompute explain %{keys}' 2>&1 \
// DEFINE:   | FileCheck %s --implicit-check-not=refold.loop --implicit-check-not=pinned \
// DEFINE:       --implicit-check-not=refold.accumulate --implicit-check-not=32x32 --check-prefix

// RUN: %{check}=ONE
// ONE: recompute: applied: a square is computed by blocks of 8, for 2 readers at once{{$}}
// ONE: refold.loop
// ONE: refold.accumulate

// Tiles may not meet if their private copies would leave cores idle. A GPU has no copies.
// REDEFINE: %{target} = arch=haswell cores=1024
// RUN: %{check}=TWO
// REDEFINE: %{target} = arch=sm_80
// RUN: %{check}=TWO
// TWO: for 1 reader{{$}}
// TWO: refold.loop
// TWO: pinned
// TWO: refold.loop
// TWO: pinned

// Nor may they meet in a sum that stays in order.
// REDEFINE: %{target} = arch=haswell cores=16
// REDEFINE: %{keys} = recompute-block=8
// RUN: %{check}=TWO

// REDEFINE: %{keys} = fp-reorder recompute-block=32
// RUN: %{check}=STORED
// REDEFINE: %{keys} = fp-reorder recompute-block=0
// RUN: %{check}=STORED
// STORED-COUNT-3: tensor<32x32xf32>

// With no size given, the square has to exceed L2.
// REDEFINE: %{keys} = fp-reorder
// REDEFINE: %{target} = arch=haswell block=8 l2-bytes=4096
// RUN: %{check}=STORED
// REDEFINE: %{target} = arch=haswell block=8 l2-bytes=4095
// RUN: %{check}=ONE

func.func @sums_along_both_sides(%q: !tokens, %k: !tokens) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %y = call @both_sums(%s) : (!square) -> !row
  return %y : !row
}
