//===- SplitLoops.cpp - Dealing the blocks of one loop to tasks -----------===//
//
// Each run of blocks starts from the identity, and a short loop merges their
// states. If the blocks have outputs, that only finds the state before each
// run, and a second pass starts from there.
//
//===----------------------------------------------------------------------===//

#include "SplitLoops.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/IR/IRMapping.h"
#include "refold/Analysis/Cost.h"
#include "refold/Dialect/Refold/LoopOutputs.h"
#include "refold/Schedule/Group.h"

using namespace refold;

/// The tasks that keep all cores busy to the end. On a GPU, a merge goes
/// through global memory, and a core takes several tasks at once.
static double tasksToAimFor(TargetAttr target) {
  return (target.getWarps() ? 2.0 : 4.0) * target.getCores();
}

/// A run has to dwarf the cost of starting it.
static double runCycles(TargetAttr target) {
  return target.getWarps() ? 4000 : 50000;
}

/// The most runs that pay, if one task would take `cycles`. Threads merge the
/// elements of a state one by one. Warps pass them through global memory, and
/// wait for that once for each run.
static double runsThatPay(double cycles, double stateSize, TargetAttr target) {
  constexpr double mergeCycles = 50, trafficCycles = 4, waitCycles = 400;
  if (target.getWarps())
    return std::min(cycles / (runCycles(target) + trafficCycles * stateSize),
                    std::sqrt(cycles / waitCycles));
  return cycles / (runCycles(target) + mergeCycles * stateSize);
}

/// The blocks in a run, if the length is dynamic.
constexpr int64_t dynamicRun = 32;

constexpr double largeState = 1 << 16;

/// The entries of `values` for the states of `loop`.
static SmallVector<Value> statesOf(LoopOp loop, ValueRange values) {
  SmallVector<Value> states;
  for (auto [number, value] : llvm::enumerate(values))
    if (!writerOf(loop, number))
      states.push_back(value);
  return states;
}

/// Creates a loop that merges the states in `runs` into `first`, in order. With
/// `record`, it also has an output for each with the state before every run and
/// after the last.
static ValueRange createMerge(RewriterBase &rewriter, Block &merge,
                              ValueRange first, ValueRange runs, bool record) {
  Location loc = runs.front().getLoc();
  ExprPool pool(rewriter.getContext());
  OpFoldResult count = extentOf(rewriter, runs.front(), 0);
  auto createNext = [&](OpFoldResult index) {
    return affine::makeComposedFoldedAffineApply(rewriter, loc,
                                                 pool.axis(0) + 1, {index});
  };
  SmallVector<Value> inits = first;
  for (Value state : record ? first : ValueRange()) {
    SmallVector<OpFoldResult> extents = extentsOf(rewriter, state);
    extents.insert(extents.begin(), createNext(count));
    Stage all = stageOver(pool, loc, extents);
    all.outputs[0].value =
        pool.read(state, ArrayRef(all.outputs[0].indices).drop_front());
    inits.push_back(all.build(rewriter).getResult(0));
  }
  auto loop =
      LoopOp::create(rewriter, loc, count, 1, /*parallel=*/false, inits);

  OpBuilder::InsertionGuard guard(rewriter);
  rewriter.setInsertionPointToEnd(loop.getBody());
  SmallVector<Value> states(loop.getCarried().take_front(first.size()));
  for (auto [all, like] : llvm::zip(runs, first)) {
    Stage one = stageLike(rewriter, pool, loc, like);
    Indices indices = one.identity();
    indices.insert(indices.begin(), pool.symbol(loop.getOffset(0)));
    one.outputs[0].value = pool.read(all, indices);
    states.push_back(one.build(rewriter).getResult(0));
  }
  IRMapping mapping;
  mapping.map(merge.getArguments(), states);
  for (Operation &op : merge.without_terminator())
    rewriter.clone(op, mapping);
  auto next = llvm::map_to_vector(
      merge.getTerminator()->getOperands(),
      [&](Value state) { return mapping.lookupOrDefault(state); });
  for (auto [number, all] :
       llvm::enumerate(loop.getCarried().drop_front(first.size()))) {
    SmallVector<OpFoldResult> offsets(cast<ShapedType>(all.getType()).getRank(),
                                      rewriter.getIndexAttr(0));
    offsets[0] = createNext(loop.getOffset(0));
    next.push_back(
        AccumulateOp::create(rewriter, loc, next[number], all, offsets));
  }
  YieldOp::create(rewriter, loc, next);
  return loop.getResults();
}

/// Creates a copy of `loop` that has only the states, and what they need.
static LoopOp createSummary(RewriterBase &rewriter, LoopOp loop) {
  rewriter.setInsertionPoint(loop);
  auto summary = LoopOp::create(
      rewriter, loop.getLoc(), loop.getExtents(), loop.getSteps(),
      /*parallel=*/false, statesOf(loop, loop.getInits()));
  IRMapping mapping;
  auto cloneBody = [&](Block &body) {
    for (Operation &op : body.without_terminator())
      if (!isa<AccumulateOp>(op))
        rewriter.clone(op, mapping);
    YieldOp::create(
        rewriter, loop.getLoc(),
        llvm::map_to_vector(
            statesOf(loop, cast<YieldOp>(body.getTerminator()).getValues()),
            [&](Value state) { return mapping.lookupOrDefault(state); }));
    for (Operation &op : llvm::make_early_inc_range(
             llvm::reverse(*rewriter.getInsertionBlock())))
      if (isOpTriviallyDead(&op))
        rewriter.eraseOp(&op);
  };
  mapping.map(loop.getBody()->getArguments().take_front(2),
              summary.getBody()->getArguments());
  mapping.map(statesOf(loop, loop.getCarried()), summary.getCarried());
  rewriter.setInsertionPointToEnd(summary.getBody());
  cloneBody(*loop.getBody());

  auto [earlier, later] = summary.createMerge(rewriter);
  ValueRange given = loop.getMerge().getArguments();
  mapping.map(statesOf(loop, given.take_front(loop.getNumResults())), earlier);
  mapping.map(statesOf(loop, given.take_back(loop.getNumResults())), later);
  cloneBody(loop.getMerge().front());
  return summary;
}

/// With runs to feed the cores, tiles can be what suits a single one.
static Tiling chooseRunTiling(const Group &group, TargetAttr target) {
  return chooseTiling(
      group,
      TargetAttr::get(target.getContext(), target.getVectorBits(),
                      target.getVectorRegisters(), target.getL1Bytes(),
                      target.getL2Bytes(), /*cores=*/1, target.getBlock(),
                      target.getWarps(), target.getDotTerms()));
}

void refold::splitInTwoPasses(RewriterBase &rewriter, LoopOp loop,
                              LoopOp summary, TargetAttr target) {
  StageCache cache(loop.getContext());
  Group first(summary.getOperation(), cache, /*keepsAll=*/true),
      second(loop.getOperation(), cache);
  Tiling early = chooseRunTiling(first, target),
         late = chooseRunTiling(second, target);
  int64_t block = std::lcm(loop.getSteps()[0], summary.getSteps()[0]),
          length = dynamicRun * block;
  double cores = target.getCores();
  bool pays = late.tasks < cores;
  OpFoldResult extent = loop.getExtents()[0];
  std::optional<int64_t> terms = boundOf(extent);
  if (terms) {
    double runs = std::min(tasksToAimFor(target) / late.tasks,
                           runsThatPay(late.cycles / late.tasks, 0, target));
    length = block *
             std::ceil(llvm::divideCeil(*terms, block) / std::max(1.0, runs));
    pays = length < *terms &&
           2 * runCycles(target) + (early.cycles + late.cycles) /
                                       std::min(cores, runs * late.tasks) <
               0.8 * chooseTiling(second, target).cycles;
  }
  if (!pays || second.results.empty() ||
      llvm::any_of(statesOf(loop, loop.getResults()),
                   [](Value state) { return !state.use_empty(); }))
    return rewriter.eraseOp(summary);

  // No run follows the last one, so the first pass leaves that out.
  rewriter.setInsertionPoint(summary);
  AffineExpr all = rewriter.getAffineDimExpr(0);
  setExtent(summary, affine::makeComposedFoldedAffineApply(
                         rewriter, loop.getLoc(), all.floorDiv(length) * length,
                         {extent}));
  ValueRange runs = tileGroup(rewriter, first, early, {summary, length});
  rewriter.setInsertionPoint(loop);
  ValueRange merged =
      createMerge(rewriter, summary.getMerge().front(),
                  statesOf(loop, loop.getInits()), runs, /*record=*/true);
  tileGroup(rewriter, second, late,
            {loop, length, merged.drop_front(runs.size())});
}

void refold::splitIfStarved(RewriterBase &rewriter, LoopOp loop,
                            TargetAttr target) {
  if (loop.getMerge().empty() || loop.getRank() != 1 || !isGroupable(loop) ||
      target.getCores() == 1)
    return;
  size_t states = statesOf(loop, loop.getResults()).size();
  if (states == 0)
    return;
  if (states < loop.getNumResults())
    return splitInTwoPasses(rewriter, loop, createSummary(rewriter, loop),
                            target);

  StageCache cache(loop.getContext());
  Group group(loop.getOperation(), cache, /*keepsAll=*/true);
  Tiling unsplit = chooseTiling(group, target);
  double tasks = unsplit.tasks;
  if (tasks > tasksToAimFor(target))
    return;
  // A dynamic length may give just one run, so a large state is better cut.
  if (!boundOf(loop.getExtents()[0]) && tasks >= target.getCores() &&
      llvm::product_of(llvm::map_range(group.extents, estimate), 1.0) >=
          largeState)
    return;
  Tiling tiling = chooseRunTiling(group, target);
  if (target.getWarps() && 2 * tiling.tasks > target.getCores())
    return;
  double wanted = 2 * tasksToAimFor(target) / tiling.tasks;
  int64_t step = loop.getSteps()[0], blocksInRun = dynamicRun;
  if (std::optional<int64_t> terms = boundOf(loop.getExtents()[0])) {
    double stateSize = 0;
    for (Value state : loop.getResults())
      stateSize +=
          llvm::accumulate(cast<ShapedType>(state.getType()).getShape(), 1.0,
                           [](double size, int64_t n) {
                             return size * std::max<int64_t>(n, 1);
                           });
    double cycles = tiling.cycles / tiling.tasks;
    double runs =
        std::min(wanted, runsThatPay(cycles, stateSize / tiling.tasks, target));
    // A few runs have to be equally many for each core.
    double perRound = std::max(1.0, target.getCores() / tiling.tasks);
    if (!target.getWarps() && runs > perRound)
      runs = std::floor(runs / perRound) * perRound;
    blocksInRun = std::ceil(llvm::divideCeil(*terms, step) / runs);
    if (runs < 2 || blocksInRun * step >= *terms)
      return;
    // Each run's state is written to memory, and read back.
    constexpr double elementCycles = 6;
    double cores = target.getCores(),
           split = tiling.cycles / std::min(cores, runs * tiling.tasks) +
                   runs * stateSize * elementCycles / cores;
    if (!target.getWarps() && split > 0.9 * unsplit.cycles)
      return;
  }
  SmallVector<Value> identity = loop.getInits();
  ValueRange runs =
      tileGroup(rewriter, group, tiling, {loop, blocksInRun * step});
  Operation *tiles = runs.front().getDefiningOp();
  rewriter.setInsertionPointAfter(tiles);
  ValueRange merged = createMerge(rewriter, loop.getMerge().front(), identity,
                                  runs, /*record=*/false);
  for (auto [old, state] : llvm::zip(loop.getResults(), merged))
    rewriter.replaceUsesWithIf(old, state, [&](OpOperand &use) {
      return !tiles->isAncestor(use.getOwner());
    });
}

void refold::dropMerges(Operation *root) {
  root->walk([](LoopOp loop) {
    loop.getMerge().dropAllReferences();
    loop.getMerge().getBlocks().clear();
  });
}
