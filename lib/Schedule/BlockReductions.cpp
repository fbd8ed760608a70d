//===- BlockReductions.cpp - refold-block-reductions ----------------------===//

#include "WideTotals.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Cost.h"
#include "refold/Dialect/Refold/BlockView.h"
#include "refold/Dialect/Refold/Neighbours.h"
#include "refold/Schedule/Passes.h"
#include "refold/Schedule/RunLength.h"
#include <numeric>

namespace refold {
#define GEN_PASS_DEF_BLOCKREDUCTIONSPASS
#include "refold/Schedule/Passes.h.inc"
} // namespace refold

using namespace refold;

/// This many terms make a block whose panel streams from L2. A sum of twice as
/// many still does that for less than it would cost to store partial sums.
constexpr double shortSum = 512;

/// Whether the terms are the results of a contraction that nothing else reads.
static bool foldsContraction(const Stage &stage) {
  return llvm::any_of(readsOf(stage.terms()), [&](Expr read) {
    StageOp producer = producerOf(read);
    return producer && producer->hasOneUse() && read->axes == stage.allAxes() &&
           matchContraction(Stage(*stage.pool, producer));
  });
}

/// A contraction over several axes is cut when its operands are staged.
static int64_t termsOnWarps(const Stage &stage, TargetAttr target) {
  constexpr int64_t rowBytes = 128;
  int64_t operandBytes = 2;
  for (Expr access : accessesOf(stage.terms()))
    operandBytes = std::max(operandBytes, bytesOf(access->type));
  if (matchContraction(stage))
    return llvm::has_single_bit(stage.reductionAxes()) ? rowBytes / operandBytes
                                                       : 0;
  // Whole rows of a contraction's tile would not fit in registers.
  if (foldsContraction(stage))
    return target.getBlock();
  double results = volumeOf(stage, stage.parallelAxes());
  return mayReorder(stage) && results < 64 * target.getCores() ? 1 << 12 : 0;
}

/// The axis along the rows of what `read` reads. A constant has none, since it
/// can be laid out in any order.
static std::optional<unsigned> rowAxisOf(Expr read) {
  if (!read->axes || matchPattern(read->source, m_Constant()))
    return std::nullopt;
  return asAxis(read->indices.back());
}

/// Whether the terms lie in long rows of memory that are hardly reused. A
/// register tile that took them all would cross the rows, which no prefetcher
/// follows.
static bool isStreamed(const Stage &stage, TargetAttr target) {
  constexpr double longRow = 256, manyTerms = 64, littleReuse = 8;
  auto streams = [&](Expr read) {
    std::optional<unsigned> last = rowAxisOf(read);
    return last && (read->axes & stage.reductionAxes()) && !producerOf(read) &&
           !stage.axes[*last].reduces &&
           volumeOf(stage, axisBit(*last)) >= longRow &&
           volumeOf(stage, stage.allAxes() & ~read->axes) <= littleReuse;
  };
  return !target.getWarps() && llvm::has_single_bit(stage.reductionAxes()) &&
         volumeOf(stage, stage.reductionAxes()) >= manyTerms &&
         llvm::any_of(readsOf(stage.terms()), streams);
}

/// The number of terms that a block should have, or 0 for no blocks.
static int64_t termsInBlock(const Stage &stage, TargetAttr target) {
  if (target.getWarps())
    return termsOnWarps(stage, target);
  Exprs reads = readsOf(stage.terms());
  auto isReused = [&](Expr read) {
    return (read->axes & stage.reductionAxes()) &&
           (read->axes & stage.parallelAxes()) &&
           volumeOf(stage, stage.parallelAxes() & ~read->axes) >= 8;
  };
  // One panel of a contraction, as wide as a register tile, fills half of L1.
  // If few terms do that, it streams from L2.
  if (llvm::count_if(reads, isReused) >= 2) {
    int64_t panelBytes =
        target.getVectorBits() / 8 * (target.getVectorRegisters() / 8);
    int64_t inL1 =
        llvm::bit_floor<uint64_t>(target.getL1Bytes() / 2 / panelBytes);
    return inL1 >= shortSum / 2 ? inL1 : int64_t(shortSum);
  }
  if (!mayReorder(stage))
    return 0;
  // Blocks give such a sum a second level.
  if (sumsDoubles(stage)) {
    double terms = volumeOf(stage, stage.reductionAxes());
    return std::max<int64_t>(1 << 10,
                             llvm::bit_floor<uint64_t>(4 * std::sqrt(terms)));
  }
  double results = volumeOf(stage, stage.parallelAxes());
  return results < 4 * target.getCores() ? 1 << 15 : 0;
}

/// The divisor of a static `extent` that is nearest to `step`, if any is near.
/// Equal blocks have static loops, with no remainder.
static int64_t evenStep(int64_t step, OpFoldResult extent) {
  std::optional<int64_t> whole = getConstantIntValue(extent);
  for (int64_t distance = 0; whole && 4 * distance <= step; ++distance)
    for (int64_t near : {step + distance, step - distance})
      if (*whole % near == 0)
        return near;
  return step;
}

/// The least step from `step` on at which a run ends, or 0 if that is unknown.
static int64_t stepOfWholeRuns(const Stage &stage, unsigned axis,
                               int64_t step) {
  int64_t unit = runLength;
  for (auto [inner, extent] : llvm::enumerate(stage.staticExtents())) {
    if (inner == axis || !stage.axes[inner].reduces)
      continue;
    if (ShapedType::isDynamic(extent))
      return 0;
    unit /= std::gcd(unit, extent);
  }
  return llvm::alignTo(step, unit);
}

/// Whether an operand that is no constant has its terms side by side.
static bool hasTermsInRows(const Stage &stage) {
  return llvm::any_of(readsOf(stage.terms()), [&](Expr read) {
    std::optional<unsigned> last = rowAxisOf(read);
    return last && stage.axes[*last].reduces;
  });
}

/// The size of the blocks along `axis`, or 0 for no blocks.
static int64_t chooseStep(const Stage &stage, unsigned axis,
                          TargetAttr target) {
  constexpr int64_t streamsAtOnce = 4;
  if (stage.wide && mayReorder(stage))
    return estimate(stage.axes[axis].extent) > accurateRun ? accurateRun : 0;
  if (isStreamed(stage, target) && !stage.pinned)
    return streamsAtOnce;
  int64_t terms = termsInBlock(stage, target);
  double inner =
      std::max(1.0, volumeOf(stage, stage.reductionAxes() & ~axisBit(axis)));
  int64_t step = std::max(1.0, terms / inner);
  OpFoldResult extent = stage.axes[axis].extent;
  double unblocked = hasTermsInRows(stage) ? 2 * shortSum : shortSum;
  if (terms == 0 || boundOf(extent).value_or(INT64_MAX) <=
                        std::max(1.5 * step, unblocked / inner))
    return 0;
  // A warp's tile is a power of two.
  if (target.getWarps())
    return step;
  return stage.pinned ? stepOfWholeRuns(stage, axis, step)
                      : evenStep(step, extent);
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
      start = combinerOf(stage, number)->identity();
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

namespace {
struct BlockReductions
    : refold::impl::BlockReductionsPassBase<BlockReductions> {
  // Readers go first, so that they pull their producers whole.
  void runOnOperation() override {
    TargetAttr target = TargetAttr::lookUp(getOperation());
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
      ExprPool pool(&getContext());
      Stage stage(pool, op);
      // Only the outermost reduction axis can be cut without reordering.
      unsigned axis = llvm::countr_zero(stage.reductionAxes());
      rewriter.setInsertionPoint(op);
      if (int64_t step = stage.reduces() ? chooseStep(stage, axis, target) : 0)
        createLoop(rewriter, op, stage, axis, step);
    }
  }
};
} // namespace
