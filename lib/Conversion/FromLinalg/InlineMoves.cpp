//===- InlineMoves.cpp - Folding what computes nothing into its readers ---===//

#include "Import.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Rankings.h"
#include "refold/Analysis/Squares.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;

/// Whether the stage's output is all of its input, in some order.
static bool isPermutation(const Stage &stage) {
  Expr value = stage.outputs[0].value;
  if (!value->isRead() || value->attribute || value->axes != stage.allAxes())
    return false;
  SmallVector<int64_t> extents = stage.staticExtents();
  return llvm::all_of(
      llvm::zip(value->indices,
                cast<ShapedType>(value->source.getType()).getShape()),
      [&](auto dim) {
        auto [index, extent] = dim;
        return asAxis(index) ? extent >= 0 && extents[*asAxis(index)] == extent
                             : index == 0 && extent == 1;
      });
}

/// The value of `gather` from before an elementwise stage, or null. That is a
/// move, or computes far more elements than `reader` picks.
static Expr gatherThrough(Expr gather, const Stage &reader) {
  ExprPool &pool = *gather->pool;
  auto op = gather->source.getDefiningOp<StageOp>();
  if (!op || !op.getInits().empty() || op.getNumResults() != 1)
    return nullptr;
  Stage producer(pool, op);
  const auto &[value, written, buffer] = producer.outputs[0];
  if ((!value->isRead() && 4 * volumeOf(reader, reader.allAxes()) >
                               volumeOf(producer, producer.allAxes())) ||
      anyPart(value, [](Expr part) {
        return part->source &&
               (part->attribute || isa<MemRefType>(part->source.getType()));
      }))
    return nullptr;
  Exprs axes(producer.axes.size());
  for (auto [own, given] : llvm::zip(written, gather->operands))
    if (std::optional<unsigned> axis = asAxis(own))
      axes[*axis] = given;
  return gatherAt(value, axes);
}

/// A cheaper way to the value of `read`, or null.
static Expr lookThrough(Expr read, const Stage &reader) {
  ExprPool &pool = *read->pool;
  if (read->kind == ExprKind::Gather)
    return gatherThrough(read, reader);
  if (!read->isRead())
    return nullptr;
  if (read->source.getDefiningOp<tensor::EmptyOp>() && !read->attribute)
    return pool.constant(Builder(pool.getContext()).getZeroAttr(read->type));
  if (auto op = read->source.getDefiningOp<tensor::FromElementsOp>();
      op && op.getElements().size() == 1 && !read->attribute)
    return pool.outside(op.getElements().front());

  auto op = read->source.getDefiningOp<StageOp>();
  if (!op || !op.getInits().empty() || op.getNumResults() != 1)
    return nullptr;
  Stage producer(pool, op);
  // A constant index may pick one piece of a concatenation.
  Expr value = producer.valueAt(0, read->indices);
  if (!isFree(producer.outputs[0].value) &&
      (read->attribute || !value->isLeaf()))
    return nullptr;
  if (!read->attribute)
    return value;
  // Padding carries over where the bounds do.
  bool keepsBounds =
      isPermutation(producer) &&
      llvm::all_of(llvm::zip(producer.outputs[0].indices, read->indices),
                   [](auto dim) {
                     return asAxis(std::get<0>(dim)) || std::get<1>(dim) == 0;
                   });
  return keepsBounds ? pool.read(value->source, value->indices, read->attribute)
                     : nullptr;
}

/// f(t[i, j]), t[a, b] = x[b, a]  ->  f(x[j, i])
static LogicalResult inlineMoves(StageOp op, Stage &stage,
                                 PatternRewriter &rewriter) {
  if (matchRanking(stage))
    return rewriter.notifyMatchFailure(op, "it sorts what it reads");
  Exprs before = stage.roots(), inits = stage.inits();
  stage.rewrite([&](Expr root) {
    return replace(root, [&](Expr part) { return lookThrough(part, stage); });
  });
  // An initial value is a scalar or a read, so anything else would come back.
  for (auto [accumulator, old] : llvm::zip(stage.accumulators, inits))
    if (accumulator.init->axes && !accumulator.init->isRead())
      accumulator.init = old;
  if (stage.roots() == before)
    return failure();
  stage.replace(rewriter, op);
  return success();
}

/// extract(t), t[] = c  ->  c
static LogicalResult inlineScalar(tensor::ExtractOp op,
                                  PatternRewriter &rewriter) {
  auto producer = op.getTensor().getDefiningOp<StageOp>();
  if (!producer || !op.getIndices().empty() || !producer.getInits().empty())
    return failure();
  ExprPool pool(op.getContext());
  Expr value = inlineRead(pool.read(op.getTensor(), {}));
  if (!value->isConstant() && value->kind != ExprKind::Outside)
    return failure();
  rewriter.replaceOp(op, createScalar(rewriter, op.getLoc(), value));
  return success();
}

/// y[i, j] = f(x[i])  ->  t[i] = f(x[i]), y[i, j] = t[i]
static LogicalResult sinkBroadcast(StageOp op, Stage &stage,
                                   PatternRewriter &rewriter) {
  Expr &value = stage.outputs[0].value;
  if (stage.reduces() || isFree(value) || value->axes == stage.allAxes())
    return failure();
  value = stage.materialize(rewriter, value);
  stage.replace(rewriter, op);
  return success();
}

/// y[i, j] = x[i, j]  ->  x
static LogicalResult dropCopy(StageOp op, Stage &stage,
                              PatternRewriter &rewriter) {
  const Output &output = stage.outputs[0];
  if (stage.reduces() || op.getNumResults() != 1 || !isPermutation(stage) ||
      output.value->indices != output.indices ||
      !isa<TensorType>(output.value->source.getType()))
    return failure();
  replaceWithCasts(rewriter, op, output.value->source);
  return success();
}

/// y[i, j] = t[j, i], t[j, i] = reduce(...)  ->  y[i, j] = reduce(...)
///
/// A loop that the tier makes of the reduction then writes y itself.
static LogicalResult transposeProducer(StageOp op, Stage &stage,
                                       PatternRewriter &rewriter) {
  Expr read = stage.outputs[0].value;
  StageOp source = producerOf(read);
  if (stage.reduces() || op.getNumResults() != 1 || !source ||
      isElementwise(source) || !source->hasOneUse() ||
      source.getNumResults() != 1 || source->getBlock() != op->getBlock() ||
      !llvm::all_of(op->getUsers(),
                    llvm::IsaPred<func::ReturnOp, tensor::CollapseShapeOp>) ||
      !isWhole(stage, read) || read->axes != stage.allAxes())
    return failure();
  Stage producer(*stage.pool, source);
  Indices &written = producer.outputs[0].indices, point(stage.axes.size());
  for (auto [own, given] : llvm::zip(written, read->indices))
    if (asAxis(given))
      point[*asAxis(given)] = own;
  written =
      llvm::map_to_vector<4>(stage.outputs[0].indices, [&](AffineExpr index) {
        return index.replaceDims(point);
      });
  rewriter.setInsertionPoint(source);
  replaceWithCasts(rewriter, op, producer.build(rewriter).getResults());
  return success();
}

/// assume_equal(collapse(t), x)  ->  assume_equal(t, expand(x))
static LogicalResult assumeOfSource(AssumeEqualOp op,
                                    PatternRewriter &rewriter) {
  Operation *view = op.getFormula().getDefiningOp();
  if (!isa_and_nonnull<tensor::CastOp, tensor::CollapseShapeOp>(view) ||
      !isa<RankedTensorType>(view->getOperandTypes()[0]))
    return failure();
  Value formula = view->getOperand(0), saved = op.getSaved();
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(view))
    saved = createExpansion(rewriter, op.getLoc(), saved,
                            collapse.getReassociationIndices(),
                            extentsOf(rewriter, formula));
  rewriter.replaceOpWithNewOp<AssumeEqualOp>(op, formula, saved);
  return success();
}

void refold::populateInlineMovePatterns(RewritePatternSet &patterns) {
  patterns.add(assumeOfSource);
  patterns.add<OnStage<inlineMoves>>(patterns.getContext(), /*benefit=*/5);
  patterns.add(inlineScalar);
  patterns.add<OnStage<sinkBroadcast>, OnStage<dropCopy>,
               OnStage<transposeProducer>>(patterns.getContext());
}
