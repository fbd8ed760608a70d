//===- SplitLoops.cpp - Splitting one loop's blocks among tasks -----------===//
//
// Decoding attends with one query to 16,384 keys. That is one task, so all
// other cores would idle. If the loop has a merge region, its keys can be cut
// into parts that run in parallel. Each part starts from the identity, and a
// short loop then merges their states.
//
// If the blocks have outputs, as those of a scan do, that only finds the state
// before each part. A second pass starts from there, and writes the outputs.
//
//===----------------------------------------------------------------------===//

#include "Group.h"
#include "Loops.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/IR/IRMapping.h"
#include "refold/Analysis/Cost.h"

using namespace refold;

/// The most parts that pay, if one task would take `cycles`. Each has to be
/// started, and its state merged. A merge with no wait sets no second limit.
static double partsThatPay(double cycles, double stateSize,
                           const Rates &rates) {
  return std::min(
      cycles / (rates.leastPartCycles + rates.mergeElementCycles * stateSize),
      std::sqrt(cycles / rates.mergeWaitCycles));
}

/// The blocks in a part, if the length is dynamic.
constexpr int64_t dynamicPart = 32;

constexpr double largeState = 1 << 16;

/// The entries of `values` for the states of `loop`.
static SmallVector<Value> statesOf(LoopOp loop, ValueRange values) {
  SmallVector<Value> states;
  for (auto [number, value] : llvm::enumerate(values))
    if (!writerOf(loop, number))
      states.push_back(value);
  return states;
}

/// Creates a loop that merges the states in `parts` into `first`, in order.
/// With `record`, it also has an output for each with the state before every
/// part and after the last.
static ValueRange createMerge(RewriterBase &rewriter, Block &merge,
                              ValueRange first, ValueRange parts, bool record) {
  Location loc = parts.front().getLoc();
  ExprPool pool(rewriter.getContext());
  OpFoldResult count = extentOf(rewriter, parts.front(), 0);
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
  for (auto [all, like] : llvm::zip(parts, first)) {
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

void refold::splitInTwoPasses(RewriterBase &rewriter, LoopOp loop,
                              LoopOp summary, const MachineModel &machine) {
  StageCache cache(loop.getContext());
  Group first(summary.getOperation(), cache, /*keepsAll=*/true),
      second(loop.getOperation(), cache);
  // With parts to feed the cores, tiles can be what suits a single one.
  Tiling early = chooseTiling(first, machine, /*cores=*/1),
         late = chooseTiling(second, machine, /*cores=*/1);
  const Rates &rates = machine.rates;
  int64_t block = std::lcm(loop.getSteps()[0], summary.getSteps()[0]),
          length = dynamicPart * block;
  double cores = machine.cores;
  bool pays = late.tasks < cores;
  OpFoldResult extent = loop.getExtents()[0];
  std::optional<int64_t> terms = boundOf(extent);
  if (terms) {
    double parts = std::min(rates.tasksPerCore * cores / late.tasks,
                            partsThatPay(late.cycles / late.tasks, 0, rates));
    length = block *
             std::ceil(llvm::divideCeil(*terms, block) / std::max(1.0, parts));
    pays = length < *terms &&
           2 * rates.leastPartCycles + (early.cycles + late.cycles) /
                                           std::min(cores, parts * late.tasks) <
               0.8 * chooseTiling(second, machine).cycles;
  }
  if (!pays || second.results.empty() ||
      llvm::any_of(statesOf(loop, loop.getResults()),
                   [](Value state) { return !state.use_empty(); }))
    return rewriter.eraseOp(summary);

  // No part follows the last one, so the first pass leaves that out.
  rewriter.setInsertionPoint(summary);
  AffineExpr all = rewriter.getAffineDimExpr(0);
  summary.setExtent(affine::makeComposedFoldedAffineApply(
      rewriter, loop.getLoc(), all.floorDiv(length) * length, {extent}));
  ValueRange parts = tileGroup(rewriter, first, early, {summary, length});
  rewriter.setInsertionPoint(loop);
  ValueRange merged =
      createMerge(rewriter, summary.getMerge().front(),
                  statesOf(loop, loop.getInits()), parts, /*record=*/true);
  tileGroup(rewriter, second, late,
            {loop, length, merged.drop_front(parts.size())});
}

void refold::splitIfStarved(RewriterBase &rewriter, LoopOp loop,
                            const MachineModel &machine) {
  if (loop.getMerge().empty() || loop.getRank() != 1 ||
      !GroupOp::admits(loop) || machine.cores == 1)
    return;
  size_t states = statesOf(loop, loop.getResults()).size();
  if (states == 0)
    return;
  if (states < loop.getNumResults())
    return splitInTwoPasses(rewriter, loop, createSummary(rewriter, loop),
                            machine);

  StageCache cache(loop.getContext());
  Group group(loop.getOperation(), cache, /*keepsAll=*/true);
  Tiling unsplit = chooseTiling(group, machine);
  const Rates &rates = machine.rates;
  double tasks = unsplit.tasks, enough = rates.tasksPerCore * machine.cores;
  if (tasks > enough)
    return;
  // A dynamic length may give just one part, so a large state is better cut.
  if (!boundOf(loop.getExtents()[0]) && tasks >= machine.cores &&
      llvm::product_of(llvm::map_range(group.extents, estimate), 1.0) >=
          largeState)
    return;
  Tiling tiling = chooseTiling(group, machine, /*cores=*/1);
  if (tiling.tasks > rates.starvedTasksPerCore * machine.cores)
    return;
  double wanted = 2 * enough / tiling.tasks;
  int64_t step = loop.getSteps()[0], blocksInPart = dynamicPart;
  if (std::optional<int64_t> terms = boundOf(loop.getExtents()[0])) {
    double stateSize = 0;
    for (Value state : loop.getResults())
      stateSize +=
          llvm::accumulate(cast<ShapedType>(state.getType()).getShape(), 1.0,
                           [](double size, int64_t n) {
                             return size * std::max<int64_t>(n, 1);
                           });
    double cycles = tiling.cycles / tiling.tasks;
    double parts = machine.settleParts(
        std::min(wanted, partsThatPay(cycles, stateSize / tiling.tasks, rates)),
        tiling, unsplit.cycles, stateSize);
    if (parts < 2)
      return;
    blocksInPart = std::ceil(llvm::divideCeil(*terms, step) / parts);
    if (blocksInPart * step >= *terms)
      return;
  }

  SmallVector<Value> identity = loop.getInits();
  ValueRange parts =
      tileGroup(rewriter, group, tiling, {loop, blocksInPart * step});
  Operation *tiles = parts.front().getDefiningOp();
  rewriter.setInsertionPointAfter(tiles);
  ValueRange merged = createMerge(rewriter, loop.getMerge().front(), identity,
                                  parts, /*record=*/false);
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
