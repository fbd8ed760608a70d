//===- BlockReductions.cpp - refold-block-reductions ----------------------===//
//
//   sum_k t(k)  ->  loop over blocks b { total = total + sum_(k in b) t(k) }
//
// A block's operands can stay in cache, and the blocks can be shared out among
// cores. The machine's model chooses their size.
//
//===----------------------------------------------------------------------===//

#include "Loops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Dialect/Refold/BlockView.h"

#define GEN_PASS_DEF_BLOCKREDUCTIONSPASS
#include "refold/Schedule/Passes.h"

using namespace refold;

/// The size of the blocks along `axis`, or 0 for no blocks.
static int64_t chooseStep(const Stage &stage, unsigned axis,
                          const MachineModel &machine) {
  if (stage.wide && mayReorder(stage))
    return estimate(stage.axes[axis].extent) > accurateRun ? accurateRun : 0;
  return machine.chooseBlock(stage, axis);
}

/// Only the outermost reduction axis can be cut without reordering. But one of
/// a few batches, each with a long sequence, would be too large a block.
static unsigned chooseAxis(const Stage &stage, const MachineModel &machine) {
  constexpr int64_t leastStep = 16;
  unsigned outer = llvm::countr_zero(stage.reductionAxes());
  if (!stage.reduces() || stage.wide || !mayReorder(stage) ||
      machine.chooseBlock(stage, outer) > 1)
    return outer;
  unsigned longest = longestOf(stage, stage.reductionAxes());
  int64_t step = machine.chooseBlock(stage, longest);
  return step >= leastStep && 4 * step <= estimate(stage.axes[longest].extent)
             ? longest
             : outer;
}

/// Combines two lists of states.
static Exprs combine(const Stage &stage, Exprs first, ArrayRef<Expr> second) {
  first.append(second.begin(), second.end());
  return llvm::map_to_vector<2>(
      stage.accumulators,
      [&](const Accumulator &one) { return bind(one.combine, first); });
}

static void createLoop(RewriterBase &rewriter, StageOp op, Stage source,
                       unsigned axis, int64_t step) {
  // Blocks that may be reordered start from the identity, so they can be
  // merged. Their states may then be wider than their own totals.
  bool merges = mayReorder(source);
  Stage stage = std::exchange(source.wide, false) && merges
                    ? withWideTotals(source)
                    : source;
  ExprPool &pool = *stage.pool;
  Indices rows = stage.indicesOf(stage.parallelAxes());
  auto read = [&](ValueRange states) {
    return llvm::map_to_vector<2>(states,
                                  [&](Value v) { return pool.read(v, rows); });
  };
  auto store = [&](ArrayRef<Expr> values) {
    return llvm::map_to_vector(
        values, [&](Expr e) { return stage.createState(rewriter, e); });
  };

  Exprs starts = stage.inits(), totals;
  for (auto [number, start] : llvm::enumerate(starts)) {
    totals.push_back(convert(
        pool.argument(number, source.inits()[number]->type), start->type));
    if (merges)
      start = identityOf(stage, number);
  }
  auto loop = LoopOp::create(rewriter, stage.loc, stage.axes[axis].extent, step,
                             /*parallel=*/false, store(starts));

  rewriter.setInsertionPointToEnd(loop.getBody());
  BlockView view(rewriter, pool, loop, [&](StageOp producer) {
    // Inside a term, the cases of a switch could not share their parts.
    return !findSwitchAxis(Stage(pool, producer)) &&
           llvm::hasSingleElement(
               llvm::make_filter_range(producer->getUses(), [](OpOperand &use) {
                 return !use.getOwner()->getParentOfType<LoopOp>();
               }));
  });
  AxisSet longAxes = 0;
  for (AffineExpr row : rows)
    if (volumeOf(stage, axisBit(*asAxis(row))) > 256)
      longAxes |= axisBit(*asAxis(row));
  Stage block = view.restrict(source, axis);
  Exprs carried = read(loop.getCarried());
  for (auto [accumulator, start] :
       llvm::zip(block.accumulators, merges ? starts : carried))
    accumulator = {convert(start, accumulator.init->type),
                   view.pull(accumulator.term, axis, longAxes),
                   accumulator.combine};
  block.outputs.clear();
  for (Expr value : merges ? combine(stage, carried, totals) : totals)
    block.outputs.push_back({value, rows});
  YieldOp::create(rewriter, stage.loc, block.build(rewriter).getResults());

  if (merges) {
    auto [first, second] = loop.createMerge(rewriter);
    YieldOp::create(rewriter, stage.loc,
                    store(combine(stage, read(first), read(second))));
  }

  totals = read(loop.getResults());
  if (merges)
    totals = combine(stage, stage.inits(), totals);
  for (Output &output : stage.outputs)
    output.value = bind(output.value, totals);
  stage.replace(rewriter, op);
}

void refold::blockReduction(RewriterBase &rewriter, StageOp op,
                            const MachineModel &machine) {
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  unsigned axis = chooseAxis(stage, machine);
  rewriter.setInsertionPoint(op);
  if (splitRanking(rewriter, op, stage, machine))
    return;
  if (int64_t step = stage.reduces() ? chooseStep(stage, axis, machine) : 0)
    createLoop(rewriter, op, stage, axis, step);
}

namespace {
struct BlockReductions
    : refold::impl::BlockReductionsPassBase<BlockReductions> {
  // Readers go first, so that they pull their producers whole.
  void runOnOperation() override {
    auto machine = MachineModel::of(getOperation());
    IRRewriter rewriter(&getContext());
    SmallVector<StageOp> stages;
    getOperation().walk([&](StageOp op) {
      if (!op->getParentOfType<LoopOp>() && op.getOutputs().empty())
        stages.push_back(op);
    });
    for (StageOp op : llvm::reverse(stages)) {
      if (op->use_empty()) {
        rewriter.eraseOp(op);
        continue;
      }
      blockReduction(rewriter, op, *machine);
    }
  }
};
} // namespace
