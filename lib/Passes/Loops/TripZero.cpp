//===- TripZero.cpp - refold-loop-trip-zero-eliminate ---------------------===//

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Analysis/IntegerFacts.h"

#define GEN_PASS_DEF_LOOPTRIPZEROELIMINATEPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// An `scf.parallel` or `scf.forall` with an empty axis.
static bool neverRuns(LoopLikeOpInterface loop) {
  IntegerFacts facts(loop);
  SmallVector<OpFoldResult> lowers = *loop.getLoopLowerBounds();
  SmallVector<OpFoldResult> uppers = *loop.getLoopUpperBounds();
  auto runs = Condition::always();
  for (auto [lower, upper] : llvm::zip(lowers, uppers))
    runs = std::move(runs) && facts.valueOf(lower) < facts.valueOf(upper);
  return !facts.mayHold(runs);
}

static bool neverRuns(affine::AffineParallelOp loop) {
  IntegerFacts facts(loop);
  auto runs = Condition::always();
  for (unsigned axis : llvm::seq(loop.getNumDims()))
    for (const LinearIndex &lower : facts.valuesOf(
             loop.getLowerBoundMap(axis), loop.getLowerBoundsOperands()))
      for (const LinearIndex &upper : facts.valuesOf(
               loop.getUpperBoundMap(axis), loop.getUpperBoundsOperands()))
        runs = std::move(runs) && lower < upper;
  return !facts.mayHold(runs);
}

/// Whether the first test of the condition fails.
static bool neverRuns(scf::WhileOp loop) {
  IntegerFacts facts(loop);
  for (auto [value, init] :
       llvm::zip(loop.getBeforeArguments(), loop.getInits()))
    if (init.getType().isIntOrIndex())
      facts.assume(equal(facts.valueOf(value), facts.valueOf(init)));
  return !facts.mayHold(facts.truthOf(loop.getConditionOp().getCondition()));
}

static void eliminate(IRRewriter &rewriter, LoopLikeOpInterface op) {
  if (std::optional<CountedLoop> loop = CountedLoop::match(op)) {
    if (loop->neverRuns())
      rewriter.replaceOp(op, loop->getInits());
  } else if (isa<scf::ParallelOp, scf::ForallOp>(*op)) {
    if (neverRuns(op))
      rewriter.replaceOp(op, op->getOperands().take_back(op->getNumResults()));
  } else if (auto loop = dyn_cast<affine::AffineParallelOp>(*op)) {
    if (loop->use_empty() && neverRuns(loop))
      rewriter.eraseOp(loop);
  } else if (auto loop = dyn_cast<scf::WhileOp>(*op); loop && neverRuns(loop)) {
    scf::ConditionOp test = loop.getConditionOp();
    rewriter.inlineBlockBefore(loop.getBeforeBody(), loop, loop.getInits());
    rewriter.replaceOp(loop, test.getArgs());
    rewriter.eraseOp(test);
  }
}

namespace {
struct LoopTripZeroEliminate
    : refold::impl::LoopTripZeroEliminatePassBase<LoopTripZeroEliminate> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk(
        [&](LoopLikeOpInterface loop) { eliminate(rewriter, loop); });
  }
};
} // namespace
