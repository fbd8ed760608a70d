//===- RegisterTiles.h - A stage's lanes, unrolling, prefetches -*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_REGISTERTILES_H
#define REFOLD_LIB_TARGET_CPU_REGISTERTILES_H

#include "Accesses.h"

namespace refold::cpu {

/// Gives the last block of `loop` a loop of its own, if the blocks are short
/// and may differ in size.
void peelShortBlocks(RewriterBase &rewriter, LoopOp loop, TargetAttr target);

struct LaneChoice {
  /// -1 for scalar code.
  int axis = -1;
  /// The work of the stage, counted in simple vector ops.
  double ops = 0;
};

/// The axis that is best laid along the lanes, given where the data will lie.
LaneChoice chooseLanes(StageOp op, const Stage &stage, TargetAttr target,
                       const InnerDims &innerDims = InnerDims());

/// Whether the terms need so few registers that sums can have the rest.
bool hasLightTerms(const Stage &stage);

/// The most that a tile of sums should unroll the axis `row`.
int64_t mostRows(const Stage &stage, unsigned row);

/// The tile that fills the registers, with `vectorAxis` along the lanes.
ScheduleAttr chooseRegisterTile(const Stage &stage, int vectorAxis,
                                TargetAttr target);

/// The reads whose lines each register tile of `op` should ask for as it
/// starts. `loops` are its parallel axes, outermost first.
Exprs findPrefetches(StageOp op, const Stage &stage, ArrayRef<unsigned> loops,
                     int vectorAxis);

/// The same for each step along the innermost reduction `axis`.
Exprs findTermPrefetches(const Stage &stage, unsigned axis, int vectorAxis);

/// A loop with outputs meets each row of its operands once, so all of them miss
/// the cache. Returns reads of the rows of the next block, over the parallel
/// axes of `stage`, which its register tiles can ask for between them.
Exprs findStreams(StageOp op, const Stage &stage, int vectorAxis);

/// Prefetches the short rows that later steps of a loop over time will read and
/// write. A store that misses would hold up those of the state.
void prefetchSteps(LoopOp loop, TargetAttr target);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_REGISTERTILES_H
