//===- SplitLoops.h - Dealing the blocks of one loop to tasks ---*- C++ -*-===//

#ifndef REFOLD_LIB_SCHEDULE_SPLITLOOPS_H
#define REFOLD_LIB_SCHEDULE_SPLITLOOPS_H

#include "refold/Machine/MachineModel.h"

namespace refold {

/// Splits a loop that can merge its states into parts of blocks, if its tiles
/// alone would leave cores idle.
void splitIfStarved(RewriterBase &rewriter, LoopOp loop,
                    const MachineModel &machine);

/// The same for a loop with outputs, which takes two passes. The first is
/// `summary`, a loop just before it that computes the same states, can merge
/// them, and has no outputs. It is erased if the split does not pay.
void splitInTwoPasses(RewriterBase &rewriter, LoopOp loop, LoopOp summary,
                      const MachineModel &machine);

/// Takes the merge region from each loop in `root`, so that none is split.
void dropMerges(Operation *root);

} // namespace refold

#endif // REFOLD_LIB_SCHEDULE_SPLITLOOPS_H
