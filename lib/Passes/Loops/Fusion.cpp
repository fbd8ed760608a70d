//===- Fusion.cpp - refold-loop-fusion ------------------------------------===//

#include "LoopBuilder.h"
#include "refold/Analysis/Dependences.h"

#define GEN_PASS_DEF_LOOPFUSIONPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// The pairs of accesses that one fusion compares, at most.
static constexpr size_t maxPairs = 4096;

/// Whether `first` may wait until `second` starts.
static bool maySink(CountedLoop first, CountedLoop second) {
  for (Operation *user : first->getUsers()) {
    Operation *here = first->getBlock()->findAncestorOpInBlock(*user);
    if (here && !second->isBeforeInBlock(here))
      return false;
  }
  for (Operation *op = first->getNextNode(); op != second;
       op = op->getNextNode())
    if (!isObservablyFree(op) && mayConflict(first, op))
      return false;
  return true;
}

/// Fusion moves each iteration of `second` ahead of the later ones of `first`.
static bool mayInterleave(CountedLoop first, CountedLoop second) {
  Effects early(first), late(second);
  // A trap in the first loop may be what keeps the second one safe.
  if (early.isOrdered || late.isOrdered || loops::bodyMayTrap(first) ||
      early.accesses.size() * late.accesses.size() > maxPairs)
    return false;
  for (const Access &a : early.accesses)
    for (const Access &b : late.accesses)
      if ((a.writes() || b.writes()) &&
          findDirections(first, a, second, b).later)
        return false;
  return true;
}

/// for i { A }  for j { B }  ->  for i { A; B }
///
/// An affine loop is the one that stays, since its body may need that.
static CountedLoop fuse(CountedLoop first, CountedLoop second) {
  IRRewriter rewriter(first->getContext());
  rewriter.moveOpBefore(first, second);
  bool keepsFirst = first.isAffine() || !second.isAffine();
  CountedLoop kept = keepsFirst ? first : second;
  CountedLoop merged = keepsFirst ? second : first;

  size_t count = merged->getNumResults();
  auto loopLike = cast<LoopLikeOpInterface>(kept.getOperation());
  if (count)
    kept = *CountedLoop::match(*loopLike.replaceWithAdditionalIterOperands(
        rewriter, merged.getInits(), /*replaceInitOperandUsesInLoop=*/false));

  Block *body = kept.getBody();
  Operation *yield = merged.getBody()->getTerminator();
  SmallVector<Value> arguments{kept.getInductionVar()};
  llvm::append_range(arguments, kept.getCarried().take_back(count));
  rewriter.inlineBlockBefore(
      merged.getBody(), keepsFirst ? &body->back() : &body->front(), arguments);
  body->getTerminator()->setOperands(kept->getNumResults() - count, count,
                                     yield->getOperands());
  rewriter.eraseOp(yield);
  rewriter.replaceOp(merged, kept->getResults().take_back(count));
  return kept;
}

static void fuseIn(Block &block) {
  std::optional<CountedLoop> previous;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    std::optional<CountedLoop> loop = CountedLoop::match(&op);
    if (!loop)
      continue;
    if (previous && previous->hasSameIterations(*loop) &&
        maySink(*previous, *loop) && mayInterleave(*previous, *loop))
      loop = fuse(*previous, *loop);
    previous = loop;
  }
}

namespace {
struct LoopFusion : refold::impl::LoopFusionPassBase<LoopFusion> {
  void runOnOperation() override {
    // Fusing two nests makes neighbours of their inner loops.
    getOperation()->walk<WalkOrder::PreOrder>(
        [](Block *block) { fuseIn(*block); });
  }
};
} // namespace
