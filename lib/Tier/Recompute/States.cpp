//===- States.cpp - Not storing the states of a loop ----------------------===//

#include "Checkpoints.h"
#include "Plan.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Formula.h"
#include "refold/Dialect/Refold/Simplify.h"

using namespace refold;
using namespace refold::recompute;

/// The loop that could add up the sum `op`, step by step.
static std::optional<StepReader>
matchSumOverSteps(StageOp op, const Stage &stage, Widths &widths) {
  if (!summandOf(stage) || op.getNumResults() != 1 || stage.pinned)
    return std::nullopt;
  std::optional<StepReader> reader = StepReader::match(op, stage, widths);
  return reader && stage.axes[reader->axis].reduces ? reader : std::nullopt;
}

/// More steps save fewer states, while a task's recent ones fit in the cache.
static int64_t chooseSteps(const Checkpoints &checkpoints,
                           const MachineModel &machine) {
  constexpr int64_t few = 16, many = 32;
  double bytes = 0;
  for (Value all : checkpoints.series) {
    auto type = cast<ShapedType>(all.getType());
    double matrix = bytesOf(type.getElementType());
    for (int64_t extent : type.getShape().drop_front().take_back(2))
      matrix *= ShapedType::isDynamic(extent) ? typicalExtent : extent;
    bytes += matrix;
  }
  return 2 * many * bytes <= machine.memory[Chip::L2].bytes ? many : few;
}

namespace {
struct KeepFewStates : OpRewritePattern<LoopOp> {
  KeepFewStates(MLIRContext *context, const TierOptions &options,
                TargetAttr target)
      : OpRewritePattern(context), options(options),
        machine(MachineModel::of(target)) {}

  LogicalResult matchAndRewrite(LoopOp op,
                                PatternRewriter &rewriter) const override {
    std::optional<StepLoop> loop = StepLoop::match(op);
    if (!loop || options.recomputeBlock == 0)
      return failure();
    ExprPool pool(op.getContext());
    Widths widths(op.getContext());
    Checkpoints checkpoints(pool, widths);
    if (failed(checkpoints.addWriter(*loop)) || checkpoints.readers.empty())
      return failure();
    // Once the loops are cut into chunks, no sum can join them.
    for (StepLoop own :
         llvm::concat<StepLoop>(checkpoints.writers, checkpoints.readers))
      for (Operation *user : own.getOp()->getUsers())
        if (auto sum = dyn_cast<StageOp>(user);
            sum && matchSumOverSteps(sum, Stage(pool, sum), widths))
          return failure();
    double bytes = 0;
    for (Value all : checkpoints.series)
      bytes += sizeOf(all) * bytesOf(getElementTypeOrSelf(all));
    int64_t size =
        options.recomputeBlock.value_or(chooseSteps(checkpoints, *machine));
    if (estimate(loop->getLength()) <= size ||
        (!options.recomputeBlock && bytes <= machine->memory[Chip::L2].bytes))
      return failure();
    options.report(op.getLoc(),
                   Remark::applied()
                       << "a loop keeps one state for each "
                       << Remark::Figure{"block", size}
                       << " steps, and the loop that reads its states computes "
                          "the rest again");
    checkpoints.build(rewriter, size);
    return success();
  }

  TierOptions options;
  std::unique_ptr<MachineModel> machine;
};

/// loop { all[t] = h }, y = sum_t f(all[t])  ->  loop { y = y + f(h) }
///
/// The total is in f64, since a sum outside a loop may be.
struct SumInLoop : StagePattern {
  explicit SumInLoop(MLIRContext *context) : StagePattern(context) {
    setDebugName("a sum over the states of a loop is added up step by step");
    addDebugLabels(explainedLabel);
  }

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    Widths widths(op.getContext());
    std::optional<StepReader> reader = matchSumOverSteps(op, stage, widths);
    if (!reader)
      return failure();

    ExprPool &pool = *stage.pool;
    Type wide = rewriter.getF64Type(), type = summandOf(stage)->type;
    Indices rows = stage.indicesOf(stage.parallelAxes());
    rewriter.setInsertionPoint(reader->loop);
    LoopOp loop = carryAlso(rewriter, reader->loop.getOp(),

                            stage.createState(rewriter, pool.number(wide, 0)));
    Value total = loop.getCarried().back();
    yieldAlso(rewriter, loop, total);
    // The stage now reads the new loop.
    Stage whole(pool, op), step = whole;
    step.accumulators[0].init = pool.number(type, 0);
    step.outputs = {
        {plus(pool.read(total, rows), convert(pool.argument(0, type), wide)),
         rows}};
    reader->loop = *StepLoop::match(loop);
    step = reader->enter(rewriter, step);
    Value next = step.build(rewriter).getResult(0);
    rewriter.replaceUsesWithIf(total, next, [&](OpOperand &use) {
      return use.getOwner() == loop.getYield();
    });

    Expr sum = plus(whole.inits()[0],
                    convert(pool.read(loop.getResults().back(), rows), type));
    whole.accumulators.clear();
    whole.outputs[0].value = bind(whole.outputs[0].value, sum);
    Block *block = op->getBlock();
    whole.replace(rewriter, op);
    restoreOrder(block);
    return success();
  }
};
} // namespace

void recompute::populateStatePatterns(RewritePatternSet &patterns,
                                      const TierOptions &options,
                                      TargetAttr target) {
  patterns.add<KeepFewStates>(patterns.getContext(), options, target);
  patterns.add<SumInLoop>(patterns.getContext());
}
