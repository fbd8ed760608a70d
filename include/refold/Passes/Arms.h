//===- Arms.h - The blocks that a branch chooses between --------*- C++ -*-===//

#ifndef REFOLD_PASSES_ARMS_H
#define REFOLD_PASSES_ARMS_H

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/PatternMatch.h"
#include "refold/Analysis/Regions.h"

namespace refold {

/// The blocks of a structured branch, if exactly one of them runs.
inline SmallVector<Block *> getArms(Operation *op) {
  if (!isStructuredBranch(op) ||
      llvm::any_of(op->getRegions(), std::mem_fn(&Region::empty)))
    return {};
  return llvm::map_to_vector(op->getRegions(),
                             [](Region &arm) { return &arm.front(); });
}

/// The same, or the successors of a conditional jump that alone reaches them.
inline SmallVector<Block *> getArmsOrSuccessors(Operation *op) {
  if (!isa<cf::CondBranchOp, cf::SwitchOp>(op))
    return getArms(op);
  if (llvm::is_contained(op->getSuccessors(), op->getBlock()) ||
      !llvm::all_of(op->getSuccessors(),
                    std::mem_fn(&Block::getSinglePredecessor)))
    return {};
  return llvm::to_vector_of<Block *>(op->getSuccessors());
}

/// Whether `region` holds no op but a terminator.
inline bool holdsNothing(Region &region) {
  return region.empty() ||
         (region.hasOneBlock() && llvm::hasSingleElement(region.front()));
}

/// Puts the ops of `region`, which has at most one block, in the place of its
/// owner.
inline void replaceWithRegion(RewriterBase &rewriter, Region &region) {
  Operation *owner = region.getParentOp();
  if (region.empty())
    return rewriter.eraseOp(owner);
  Operation *yield = region.front().getTerminator();
  rewriter.inlineBlockBefore(&region.front(), owner);
  rewriter.replaceOp(owner, yield->getOperands());
  rewriter.eraseOp(yield);
}

} // namespace refold

#endif // REFOLD_PASSES_ARMS_H
