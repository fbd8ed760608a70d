//===- Loops.h - Long reductions: blocks, splits and totals -----*- C++ -*-===//

#ifndef REFOLD_LIB_SCHEDULE_LOOPS_H
#define REFOLD_LIB_SCHEDULE_LOOPS_H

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

/// Tiles a loop whose tiles meet in an output, because each adds its partial
/// results there. Leaves any other as it is, and says whether it was one.
bool tileInTurns(RewriterBase &rewriter, LoopOp loop,
                 const MachineModel &machine);

/// Turns a long reduction into a loop over blocks, if the machine wants those.
void blockReduction(RewriterBase &rewriter, StageOp op,
                    const MachineModel &machine);

/// Replaces a reduction to the best few terms of a long row with two rounds, so
/// that the row has work for many lanes. Says whether it has.
bool splitRanking(RewriterBase &rewriter, StageOp op, Stage stage,
                  const MachineModel &machine);

/// Takes the merge region from each loop in `root`, so that none is split.
void dropMerges(Operation *root);

/// Turns a scan with a known combiner into a loop over blocks, split if that
/// pays. Leaves any other as it is.
void blockScan(RewriterBase &rewriter, ScanOp op, const MachineModel &machine);

/// g(loop { y[block] = t })  ->  loop { y[block] = g(t) }
///
/// Applies to each output that only the map g reads. The loop moves down to it.
/// If g only transposes or reverses, the loop writes in its order instead.
void fuseEpilogues(RewriterBase &rewriter, LoopOp loop);

/// Whether `op` may be replaced with parallel loops. It is in no group, and any
/// loop around it takes single steps, so that refold-open-loops can open it.
bool mayBecomeTasks(Operation *op);

/// Orders the body so that each state can be updated in place: after all that
/// read its old value.
void delayUpdates(LoopOp loop);

/// In f32 and in order, this many equal terms have an error below 2^-19.
constexpr int64_t accurateRun = 64;

/// sum(t)  ->  trunc(sum(ext(t)))
///
/// An f64 has 29 bits more than an f32, so most such sums are exact. Their bits
/// then do not depend on the lanes, the blocks or the threads.
Stage withWideTotals(Stage stage);

} // namespace refold

#endif // REFOLD_LIB_SCHEDULE_LOOPS_H
