//===- RunningSums.h - Sums that a loop keeps in registers ------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_GPU_RUNNINGSUMS_H
#define REFOLD_LIB_TARGET_GPU_RUNNINGSUMS_H

#include "Kernel.h"

namespace refold::simt {

/// f(sum(c; terms) + e)  ->  f(sum(c + e; terms))      where e is in registers
///
/// A contraction then adds to a state in its place, with no second tile.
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
