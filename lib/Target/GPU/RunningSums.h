//===- RunningSums.h - Sums that a loop keeps in registers ------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_GPU_RUNNINGSUMS_H
#define REFOLD_LIB_TARGET_GPU_RUNNINGSUMS_H

#include "Kernel.h"

namespace refold::simt {

/// Whether the stage is a contraction that rounds to f32 after each term, with
/// no matrix unit. The error of such a chain grows with its length, so each
/// block of terms starts from zero, and is then added to the total.
bool restartsEachBlock(const Stage &stage);

/// f(sum(c; terms) + e)  ->  f(sum(c + e; terms))      where e is the task's
/// own
///
/// A sum then adds to a state in its place, with no second tile.
/// One that restarts each block is left alone.
void startFromState(Stage &stage);

/// The loop around `op`, if all it does with the state s of `op` is
///
///   s = s + sum(terms)      or      s = g * s + sum(terms)
///
/// and the terms lie in the lanes of one warp. Each lane can then keep its own
/// part of s, and the parts meet once, after the loop. Otherwise null.
LoopOp findLoopOfLaneSums(StageOp op);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_RUNNINGSUMS_H
