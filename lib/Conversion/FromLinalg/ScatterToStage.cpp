//===- ScatterToStage.cpp - Scatters that are formulas --------------------===//
//
// A scatter needs its values and its result whole. A stage that compares each
// index with each row does not, and fuses with its neighbours. That pays if
// there are few indices or few rows.
//
//===----------------------------------------------------------------------===//

#include "Import.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Squares.h"

using namespace refold;

/// The value that `op` combines into the point of `stage` from its index number
/// `m`, and whether that index picks the point's row.
static std::pair<Expr, Expr> updateOf(ScatterOp op, const Stage &stage,
                                      AffineExpr m) {
  ExprPool &pool = *stage.pool;
  Indices at = stage.outputs[0].indices;
  Expr row = pool.index(std::exchange(at[op.getAxis()], m));
  Expr index =
      pool.read(op.getIndices(), ArrayRef(at).take_front(op.getAxis() + 1));
  if (!index->type.isIndex())
    index = pool.apply<arith::IndexCastOp>(row->type, {index});
  return {pool.read(op.getValues(), at),
          compare(arith::CmpIPredicate::eq, index, row)};
}

static Expr combine(ScatterOp op, Expr old, Expr value) {
  return op.getCombine().empty()
             ? value
             : liftBody(*old->pool, op.getCombine().front(), {old, value})[0];
}

/// y[b, i] = i == indices[b, 0] ? combine(x[b, i], v[b, 0]) : x[b, i], and so
/// on for each index. The gradients of a label's logit and of `topk` are such.
static LogicalResult selectFewElements(ScatterOp op,
                                       PatternRewriter &rewriter) {
  constexpr int64_t mostIndices = 16;
  ArrayRef<int64_t> shape = op.getValues().getType().getShape();
  int64_t count = shape[op.getAxis()];
  // Whole rows are copied faster than they are selected.
  if (count < 1 || count > mostIndices ||
      llvm::any_of(shape.drop_front(op.getAxis() + 1),
                   [](int64_t extent) { return extent != 1; }))
    return failure();
  ExprPool pool(op.getContext());
  Stage stage = stageLike(rewriter, pool, op.getLoc(), op.getDest());
  Expr &result = stage.outputs[0].value =
      pool.read(op.getDest(), stage.identity());
  for (int64_t m : llvm::seq(count)) {
    auto [value, picks] =
        updateOf(op, stage, rewriter.getAffineConstantExpr(m));
    result = select(picks, combine(op, result, value), result);
  }
  replaceWithCasts(rewriter, op, stage.build(rewriter).getResults());
  return success();
}

/// y[i] = x[i] + sum_m (i == indices[m] ? v[m] : 0)
///
/// The values are a square, which then need not be stored. The gradient of a
/// table of relative positions is such a scatter.
static LogicalResult sumIntoFewRows(ScatterOp op, PatternRewriter &rewriter) {
  constexpr int64_t mostRows = 128;
  int64_t rows = op.getType().getDimSize(op.getAxis());
  if (rows < 1 || rows > mostRows || op.getType().getRank() >= maxAxes)
    return failure();
  ExprPool pool(op.getContext());
  Type type = op.getType().getElementType();
  Expr step = combine(op, pool.argument(0, type), pool.argument(1, type));
  if (!step->is<arith::AddFOp>() ||
      step != accumulateWith<arith::AddFOp>(step, step).combine)
    return failure();
  Value values = op.getValues();
  if (auto flat = values.getDefiningOp<tensor::CollapseShapeOp>())
    values = flat.getSrc();
  std::optional<Square> square = Squares(pool).find(values);
  if (!square || !square->isCostly || square->growth < Square::farGrowth)
    return failure();

  Stage stage = stageLike(rewriter, pool, op.getLoc(), op.getDest());
  Expr start = pool.read(op.getDest(), stage.identity());
  auto [value, picks] = updateOf(op, stage, pool.axis(stage.axes.size()));
  stage.axes.push_back({extentOf(rewriter, op.getValues(), op.getAxis()),
                        /*reduces=*/true});
  stage.accumulators = {
      {start, select(picks, value, pool.number(type, -0.0)), step}};
  stage.outputs[0].value = pool.argument(0, type);
  replaceWithCasts(rewriter, op, stage.build(rewriter).getResults());
  return success();
}

void refold::populateScatterToStagePatterns(RewritePatternSet &patterns) {
  patterns.add(selectFewElements).add(sumIntoFewRows);
}
