//===- TensorToStage.cpp - Ops of the tensor dialect as stages ------------===//

#include "Import.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace refold;

/// A stage with the shape of the result of `op`.
static Stage stageFor(OpBuilder &builder, ExprPool &pool, Operation *op) {
  ReifiedRankedShapedTypeDims shapes;
  [[maybe_unused]] LogicalResult known = reifyResultShapes(builder, op, shapes);
  assert(succeeded(known) && "the op must reify its shape");
  auto type = cast<ShapedType>(op->getResult(0).getType());
  for (auto [extent, given] : llvm::zip(shapes[0], type.getShape()))
    if (ShapedType::isStatic(given))
      extent = builder.getIndexAttr(given);
  return stageOver(pool, op->getLoc(), shapes[0]);
}

static LogicalResult finish(PatternRewriter &rewriter, Operation *op,
                            Stage &stage, Expr value) {
  stage.outputs[0].value = value;
  stage.replace(rewriter, op);
  return success();
}

/// `array[indices]` where that exists, and otherwise `fallback`.
static Expr readOr(OpBuilder &builder, Value array,
                   ArrayRef<AffineExpr> indices, Expr fallback) {
  ExprPool &pool = *fallback->pool;
  if (fallback->isConstant())
    return pool.read(array, indices, fallback->attribute);
  return select(inBounds(builder, pool, array, indices),
                pool.read(array, indices, builder.getZeroAttr(fallback->type)),
                fallback);
}

static LogicalResult convert(tensor::ExtractSliceOp op, ExprPool &pool,
                             PatternRewriter &rewriter) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  SmallVector<OpFoldResult> extents;
  Exprs indices;
  for (auto [dim, offset, size, stride] : llvm::enumerate(
           op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides())) {
    indices.push_back(pool.index(pool.symbol(offset)));
    if (dropped[dim])
      continue;
    Expr step =
        pool.apply<arith::MulIOp>({pool.index(pool.axis(extents.size())),
                                   pool.index(pool.symbol(stride))});
    indices.back() = pool.apply<arith::AddIOp>({indices.back(), step});
    extents.push_back(size);
  }
  Stage stage = stageOver(pool, op.getLoc(), extents);
  stage.outputs[0].value = pool.gather(op.getSource(), indices);
  assertInBounds(rewriter, stage);
  stage.replace(rewriter, op);
  return success();
}

static LogicalResult convert(tensor::InsertSliceOp op, ExprPool &pool,
                             PatternRewriter &rewriter) {
  if (!op.hasUnitStride() || op->getParentOfType<LoopLikeOpInterface>() ||
      op->getParentOfType<LoopOp>())
    return rewriter.notifyMatchFailure(op, "it is better done in place");
  assertInBounds(rewriter, op);
  Stage stage = stageOver(pool, op.getLoc(), extentsOf(rewriter, op.getDest()));
  llvm::SmallBitVector dropped = op.getDroppedDims();
  Indices indices;
  Expr onSlice = pool.boolean(true);
  for (auto [dim, offset] : llvm::enumerate(op.getMixedOffsets())) {
    AffineExpr index = pool.axis(dim) - pool.symbol(offset);
    if (dropped[dim])
      onSlice = both(onSlice,
                     both(nonNegative(pool, index), nonNegative(pool, -index)));
    else
      indices.push_back(index);
  }
  Expr old = pool.read(op.getDest(), stage.identity());
  return finish(
      rewriter, op, stage,
      select(onSlice, readOr(rewriter, op.getSource(), indices, old), old));
}

static LogicalResult convert(tensor::PadOp op, ExprPool &pool,
                             PatternRewriter &rewriter) {
  Value fill = op.getConstantPaddingValue();
  if (!fill)
    return rewriter.notifyMatchFailure(op, "its padding varies");
  Stage stage = stageFor(rewriter, pool, op);
  Indices indices = stage.identity();
  for (auto [index, low] : llvm::zip(indices, op.getMixedLowPad()))
    index = index - pool.symbol(low);
  return finish(rewriter, op, stage,
                readOr(rewriter, op.getSource(), indices, pool.outside(fill)));
}

static LogicalResult convert(tensor::ConcatOp op, ExprPool &pool,
                             PatternRewriter &rewriter) {
  // Each element of a stage reads every piece, so many are joined as a tree.
  constexpr size_t mostPieces = 16;
  if (ValueRange rest = op.getInputs(); rest.size() > mostPieces) {
    SmallVector<Value> parts;
    for (size_t left = llvm::divideCeil(rest.size(), mostPieces); left;
         --left) {
      ValueRange pieces = rest.take_front(rest.size() / left);
      parts.push_back(
          tensor::ConcatOp::create(rewriter, op.getLoc(), op.getDim(), pieces));
      rest = rest.drop_front(pieces.size());
    }
    rewriter.replaceOpWithNewOp<tensor::ConcatOp>(op, op.getType(), op.getDim(),
                                                  parts);
    return success();
  }

  Stage stage = stageFor(rewriter, pool, op);
  Indices indices = stage.identity();
  AffineExpr &along = indices[op.getDim()];
  TypedAttr zero = rewriter.getZeroAttr(op.getType().getElementType());
  Expr value = nullptr;
  for (Value input : op.getInputs()) {
    SmallVector<OpFoldResult> extents = extentsOf(rewriter, input);
    for (auto [dim, extent] : llvm::enumerate(extents))
      if (dim != op.getDim())
        assertEqual(rewriter, op.getLoc(), stage.axes[dim].extent, extent);
    Expr read = pool.read(input, indices, zero);
    value = value ? select(nonNegative(pool, along), read, value) : read;
    along = along - pool.symbol(extents[op.getDim()]);
  }
  return finish(rewriter, op, stage, value);
}

static LogicalResult convert(tensor::ExpandShapeOp op, ExprPool &pool,
                             PatternRewriter &rewriter) {
  ArrayRef<int64_t> shape = op.getResultType().getShape();
  Indices indices;
  for (const ReassociationIndices &group : op.getReassociationIndices()) {
    AffineExpr index = rewriter.getAffineConstantExpr(0);
    for (int64_t dim : group) {
      if (shape[dim] == 1)
        continue;
      if (index != 0 && ShapedType::isDynamic(shape[dim]))
        return rewriter.notifyMatchFailure(op, "an inner extent is dynamic");
      index = (index == 0 ? index : index * shape[dim]) + pool.axis(dim);
    }
    indices.push_back(index);
  }
  Stage stage = stageOver(pool, op.getLoc(), op.getMixedOutputShape());
  stage.outputs[0].value = pool.read(op.getSrc(), indices);
  assertInBounds(rewriter, stage);
  stage.replace(rewriter, op);
  return success();
}

/// One that merges two real dimensions stays, and splits its readers' axes.
static LogicalResult convert(tensor::CollapseShapeOp op, ExprPool &pool,
                             PatternRewriter &rewriter) {
  ArrayRef<int64_t> shape = op.getSrcType().getShape();
  Indices indices(shape.size(), rewriter.getAffineConstantExpr(0));
  SmallVector<unsigned> kept;
  auto isReal = [&](int64_t dim) { return shape[dim] != 1; };
  for (const ReassociationIndices &group : op.getReassociationIndices()) {
    if (llvm::count_if(group, isReal) > 1)
      return failure();
    unsigned dim =
        llvm::any_of(group, isReal) ? *llvm::find_if(group, isReal) : group[0];
    indices[dim] = pool.axis(kept.size());
    kept.push_back(dim);
  }
  Stage stage =
      stageOver(pool, op.getLoc(), llvm::map_to_vector(kept, [&](unsigned dim) {
                  return extentOf(rewriter, op.getSrc(), dim);
                }));
  return finish(rewriter, op, stage, pool.read(op.getSrc(), indices));
}

static LogicalResult convert(tensor::SplatOp op, ExprPool &pool,
                             PatternRewriter &rewriter) {
  Stage stage = stageFor(rewriter, pool, op);
  return finish(rewriter, op, stage, pool.outside(op.getInput()));
}

static LogicalResult convert(tensor::GenerateOp op, ExprPool &pool,
                             PatternRewriter &rewriter) {
  Block &body = op.getBody().front();
  if (!llvm::all_of(body.without_terminator(), [](Operation &inner) {
        return isScalarOp(&inner) && isMemoryEffectFree(&inner);
      }))
    return rewriter.notifyMatchFailure(op, "its body is not scalar");
  Stage stage = stageFor(rewriter, pool, op);
  Exprs axes;
  for (AffineExpr axis : stage.identity())
    axes.push_back(pool.index(axis));
  stage.outputs[0].value = liftBody(pool, body, axes)[0];
  assertInBounds(rewriter, stage);
  stage.replace(rewriter, op);
  return success();
}

template <typename OpT>
static LogicalResult convertPlain(OpT op, PatternRewriter &rewriter) {
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  if (!type.getElementType().isSignlessIntOrIndexOrFloat() ||
      type.getEncoding() || type.getRank() > maxAxes)
    return rewriter.notifyMatchFailure(op, "it is not on plain tensors");
  ExprPool pool(op.getContext());
  return convert(op, pool, rewriter);
}

void refold::populateTensorToStagePatterns(RewritePatternSet &patterns) {
  patterns.add(convertPlain<tensor::CollapseShapeOp>);
  patterns.add(convertPlain<tensor::ConcatOp>);
  patterns.add(convertPlain<tensor::ExpandShapeOp>);
  patterns.add(convertPlain<tensor::ExtractSliceOp>);
  patterns.add(convertPlain<tensor::GenerateOp>);
  patterns.add(convertPlain<tensor::InsertSliceOp>);
  patterns.add(convertPlain<tensor::PadOp>);
  patterns.add(convertPlain<tensor::SplatOp>);
}
