//===- ControlFlow.h - Reading and editing branches and loops ---*- C++ -*-===//

#ifndef REFOLD_PASSES_CONTROLFLOW_H
#define REFOLD_PASSES_CONTROLFLOW_H

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/PatternMatch.h"
#include "refold/Analysis/Effects.h"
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

/// Moves the blocks of `op` into the region around it. The ops after `op` get a
/// block of their own, to which each yield becomes a jump. Returns that block.
inline Block *spliceRegions(RewriterBase &rewriter, Operation *op) {
  Block *after = rewriter.splitBlock(op->getBlock(), ++op->getIterator());
  for (Value result : op->getResults())
    after->addArgument(result.getType(), result.getLoc());
  for (Region &region : op->getRegions()) {
    for (Block &block : region)
      if (Operation *yield = &block.back();
          isa<scf::YieldOp, affine::AffineYieldOp>(yield)) {
        rewriter.setInsertionPoint(yield);
        rewriter.replaceOpWithNewOp<cf::BranchOp>(yield, after,
                                                  yield->getOperands());
      }
    rewriter.inlineRegionBefore(region, after);
  }
  return after;
}

/// Moves the free ops of `block` that need nothing from it before its owner.
inline void hoistFreeOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block))
    if (op.getNumRegions() == 0 && isObservablyFree(&op) &&
        llvm::none_of(op.getOperands(), [&](Value operand) {
          return operand.getParentBlock() == &block;
        }))
      op.moveBefore(block.getParentOp());
}

/// The ops of `block` that `values` need, in order. Nothing unless all of them
/// are free, so that they can move out of it.
inline std::optional<SmallVector<Operation *>> findFreeSlice(ValueRange values,
                                                             Block &block) {
  SetVector<Operation *> needed;
  for (SmallVector<Value> pending = values; !pending.empty();) {
    Value value = pending.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (value.getParentBlock() != &block || !needed.insert(op))
      continue;
    if (!op || op->getNumRegions() || !isObservablyFree(op))
      return std::nullopt;
    llvm::append_range(pending, op->getOperands());
  }
  SmallVector<Operation *> ops = needed.takeVector();
  llvm::sort(ops, std::mem_fn(&Operation::isBeforeInBlock));
  return ops;
}

/// What `result` is however control passes through its loop, branch or scope;
/// or null.
inline Value getOnlyValue(OpResult result) {
  Operation *op = result.getOwner();
  unsigned number = result.getResultNumber();
  auto yielded = [&](Region &region) {
    return region.front().getTerminator()->getOperand(number);
  };
  if (isa<scf::ForOp, affine::AffineForOp>(op)) {
    auto loop = cast<LoopLikeOpInterface>(op);
    Value init = loop.getInits()[number], next = yielded(op->getRegion(0));
    return next == init || next == loop.getRegionIterArgs()[number] ? init
                                                                    : Value();
  }
  if (isa<LoopLikeOpInterface>(op) ||
      !llvm::all_equal(llvm::map_to_vector(op->getRegions(), yielded)))
    return {};
  return yielded(op->getRegion(0));
}

/// Stops handing values to the `dead` results of a loop or a branch.
inline void dropSources(Operation *op, const BitVector &dead) {
  for (int number = dead.find_last(); number >= 0;
       number = dead.find_prev(number)) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      loop.getInitArgsMutable().erase(number);
    if (auto loop = dyn_cast<affine::AffineForOp>(op))
      loop.getInitsMutable().erase(number);
  }
  for (Region &region : op->getRegions())
    region.front().getTerminator()->eraseOperands(dead);
}

/// Then drops those results, and the loop's arguments for them.
inline void dropResults(RewriterBase &rewriter, Operation *op,
                        const BitVector &dead) {
  op->getRegion(0).front().eraseArguments([&](BlockArgument argument) {
    return argument.getArgNumber() > 0 && dead[argument.getArgNumber() - 1];
  });
  rewriter.eraseOpResults(op, dead);
}

} // namespace refold

#endif // REFOLD_PASSES_CONTROLFLOW_H
