//===- Absorb.cpp - Taking wide values into a loop ------------------------===//
//
// Mamba is often written with its decays for all steps before the loop, and a
// product of all its states after it. Each of those tensors is 16 times as
// large as the input. Inside the loop they only exist for one step.
//
//===----------------------------------------------------------------------===//

#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Widths.h"
#include "refold/Conversion/Steps.h"
#include "refold/Dialect/Refold/Neighbours.h"
#include "refold/Dialect/Refold/Simplify.h"

using namespace refold;

/// a[t] = f(x[t]), loop { g(a[t]) }  ->  loop { g(f(x[t])) }
static LogicalResult absorbProducer(StageOp op, Stage &stage,
                                    PatternRewriter &rewriter) {
  std::optional<StepLoop> loop = StepLoop::match(op->getParentOp());
  if (!loop)
    return failure();
  ExprPool &pool = *stage.pool;
  AffineExpr step = pool.symbol(loop->getStep());
  Widths widths(op.getContext());
  auto pull = [&](Expr read) -> Expr {
    StageOp producer = producerOf(read);
    auto moves = [&](AffineExpr index) { return coefficientOf(index, step); };
    if (!producer || !isElementwise(producer) || loop->defines(read->source) ||
        llvm::none_of(read->indices, moves) ||
        !widths.isWideInput(*loop, read->source))
      return nullptr;
    Expr value = inlineRead(read);
    return read == stage.outputs[0].value ? value
                                          : stage.materialize(rewriter, value);
  };
  if (!stage.rewrite([&](Expr root) { return replace(root, pull); }))
    return failure();
  stage.replace(rewriter, op);
  return success();
}

/// loop { all[t] = h = f(h) }, all[n - 1]  ->  the last h
static LogicalResult readLastState(StageOp op, Stage &stage,
                                   PatternRewriter &rewriter) {
  ExprPool &pool = *stage.pool;
  auto lastState = [&](Expr read) -> Expr {
    auto series = read->isRead() && !read->attribute ? matchSeries(read->source)
                                                     : std::nullopt;
    if (!series)
      return nullptr;
    auto [loop, recorded] = *series;
    if (read->indices[0] != pool.simplify(pool.symbol(loop.getLength()) - 1))
      return nullptr;
    for (unsigned state : loop.getStates())
      if (loop.after(state) == recorded)
        return pool.read(loop->getResult(state),
                         ArrayRef(read->indices).drop_front());
    return nullptr;
  };
  if (!stage.rewrite([&](Expr root) { return replace(root, lastState); }))
    return failure();
  stage.replace(rewriter, op);
  return success();
}

/// loop { all[t] = h }, y[t] = f(all[t])  ->  loop { y[t] = f(h) }
static LogicalResult absorbReader(StageOp op, Stage &stage,
                                  PatternRewriter &rewriter) {
  if (op.getNumResults() != 1 ||
      (!stage.reduces() && isFree(stage.outputs[0].value)))
    return failure();
  Widths widths(op.getContext());
  std::optional<StepReader> reader = StepReader::match(op, stage, widths);
  if (!reader || stage.axes[reader->axis].reduces)
    return failure();

  ExprPool &pool = *stage.pool;
  Output whole = stage.outputs[0];
  Stage one = reader->enter(rewriter, stage);
  llvm::erase(one.outputs[0].indices, pool.axis(reader->axis));
  Value series =
      reader->loop.record(rewriter, one.build(rewriter).getResult(0))[0];

  rewriter.setInsertionPointAfter(reader->loop);
  Indices indices = whole.indices;
  llvm::erase(indices, pool.axis(reader->axis));
  indices.insert(indices.begin(), reader->step);
  Stage copy = stage;
  copy.accumulators.clear();
  copy.outputs[0].value = pool.read(series, indices);
  Block *block = op->getBlock();
  replaceWithCasts(rewriter, op, copy.build(rewriter).getResults());
  restoreOrder(block);
  return success();
}

void refold::populateAbsorbPatterns(RewritePatternSet &patterns) {
  patterns.add<OnStage<absorbProducer>, OnStage<readLastState>,
               OnStage<absorbReader>>(patterns.getContext());
}
