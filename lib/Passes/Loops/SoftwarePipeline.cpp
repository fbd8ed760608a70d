//===- SoftwarePipeline.cpp - refold-loop-software-pipeline ---------------===//

#include "LoopBuilder.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Analysis/Dependences.h"
#include "refold/Analysis/Lookahead.h"

#define GEN_PASS_DEF_LOOPSOFTWAREPIPELINEPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;
using namespace refold::loops;

/// Whether a write of the loop may reach `read` from an earlier iteration, or
/// from earlier in its own.
static bool mayBeFed(CountedLoop loop, const Effects &all, const Access &read) {
  return llvm::any_of(all.accesses, [&](const Access &other) {
    if (!other.writes())
      return false;
    Directions found = findDirections(loop, other, read);
    Operation *writer = loop.getBody()->findAncestorOpInBlock(*other.op);
    return found.earlier || (found.same && writer->isBeforeInBlock(read.op));
  });
}

/// The results of the loads that can run during the iteration before.
static Values findEarlyLoads(CountedLoop loop, const Lookahead &ahead,
                             unsigned maxLoads) {
  // An op that may stop the program may be what keeps a load in bounds.
  Effects all(loop);
  if (all.isOrdered || bodyMayTrap(loop))
    return {};
  Values loaded;
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (op.getNumRegions() || op.getNumResults() != 1 ||
        loaded.size() == maxLoads ||
        !llvm::all_of(op.getOperands(),
                      [&](Value x) { return ahead.knows(x); }) ||
        llvm::none_of(op.getOperands(),
                      [&](Value x) { return ahead.varies(x); }))
      continue;
    Effects own(&op);
    if (own.accesses.size() == 1 && !own.writes() && !own.allocates &&
        !mayBeFed(loop, all, own.accesses.front()))
      loaded.push_back(op.getResult(0));
  }
  return loaded;
}

/// for i { x = load(i); use(i, x) }  ->  x = load(first)
///                                       for i before last {
///                                         next = load(i + step)
///                                         use(i, x); x = next
///                                       }
///                                       use(last, x)
static Values createPipeline(LoopBuilder &builder, CountedLoop loop,
                             const Lookahead &ahead, ValueRange loaded,
                             Value first, Value end) {
  auto load = [&](Value index) {
    IRMapping copies;
    copies.map(loop.getInductionVar(), index);
    return llvm::map_to_vector(loaded, [&](Value x) -> Value {
      return ahead.clone(builder, x.getDefiningOp(), copies)->getResult(0);
    });
  };
  // The state is the loop's own values, and then the loaded ones.
  auto use = [&](Value index, ValueRange state) {
    IRMapping known;
    known.map(loaded, state.take_back(loaded.size()));
    return builder.createIteration(index, state.drop_back(loaded.size()),
                                   std::move(known));
  };

  Value last = builder.roundDown(first, builder.add(end, -1), 1);
  Values state(loop.getInits());
  state.append(load(first));
  state = builder.createLoop(first, last, 1, state,
                             [&](Value index, ValueRange carried) {
                               Values next = load(builder.advance(index, 1));
                               Values results = use(index, carried);
                               results.append(next);
                               return results;
                             });
  return use(last, state);
}

static void pipeline(CountedLoop loop, const Lookahead &ahead,
                     ValueRange loaded) {
  LoopBuilder builder(loop);
  Value first = builder.createLowerBound(), end = builder.createUpperBound();
  if (loop.alwaysRuns())
    return builder.replaceOp(
        loop, createPipeline(builder, loop, ahead, loaded, first, end));

  Location loc = loop->getLoc();
  Value runs = arith::CmpIOp::create(
      builder, loc,
      loop.isUnsigned() ? arith::CmpIPredicate::ult : arith::CmpIPredicate::slt,
      first, end);
  auto guard = scf::IfOp::create(builder, loc, loop->getResultTypes(), runs,
                                 /*addThenBlock=*/true,
                                 /*addElseBlock=*/loop->getNumResults() > 0);
  builder.setInsertionPointToStart(guard.thenBlock());
  scf::YieldOp::create(
      builder, loc, createPipeline(builder, loop, ahead, loaded, first, end));
  if (Block *otherwise = guard.elseBlock()) {
    builder.setInsertionPointToStart(otherwise);
    scf::YieldOp::create(builder, loc, loop.getInits());
  }
  builder.replaceOp(loop, guard);
}

namespace {
struct LoopSoftwarePipeline
    : refold::impl::LoopSoftwarePipelinePassBase<LoopSoftwarePipeline> {
  using Base::Base;

  void runOnOperation() override {
    for (CountedLoop loop : collectCountedLoops(getOperation())) {
      if (!isInnermost(loop) || !LoopBuilder::accepts(loop) ||
          loop.getTripCount().value_or(2) < 2)
        continue;
      Lookahead ahead(*loop.getBody(), loop.getInductionVar(),
                      isObservablyFree);
      if (Values loaded = findEarlyLoads(loop, ahead, maxLoads);
          !loaded.empty())
        pipeline(loop, ahead, loaded);
    }
  }
};
} // namespace
