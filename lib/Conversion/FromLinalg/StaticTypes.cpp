//===- StaticTypes.cpp - Static extents pass through the ops they meet ----===//
//
// A stage whose extents turn out to be constants gets static types, and casts
// its results back. These patterns move such a cast past the ops whose results
// have a known shape, until another stage takes it in. A cast that stayed would
// hide a loop or a reshape from the rewrites that follow.
//
//===----------------------------------------------------------------------===//

#include "Import.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Support/Silence.h"

using namespace refold;

/// The source of `value` if that is a cast which only forgets, or else null.
static Value lookThroughCast(Value value) {
  auto cast = value.getDefiningOp<tensor::CastOp>();
  return tensor::canFoldIntoConsumerOp(cast) &&
                 cast.getSource().getType() != cast.getType()
             ? cast.getSource()
             : Value();
}

/// Gives `value` another type, and its users a cast to the one that it had.
static void retype(PatternRewriter &rewriter, Value value, Type type) {
  Type old = value.getType();
  value.setType(type);
  rewriter.setInsertionPointAfterValue(value);
  auto cast = tensor::CastOp::create(rewriter, value.getLoc(), old, value);
  rewriter.replaceAllUsesExcept(value, cast, cast);
}

/// loop carry(cast(x))  ->  cast(loop carry(x))
static LogicalResult sinkPastLoop(LoopOp loop, PatternRewriter &rewriter) {
  Operation *yield = loop.getBody()->getTerminator();
  if (loop.getParallel() || !loop.getMerge().empty() ||
      !cast<YieldOp>(yield).getGuards().empty())
    return failure();
  for (auto [init, carried, next, result] :
       llvm::zip(loop.getInitsMutable(), loop.getCarried(),
                 yield->getOpOperands(), loop.getResults())) {
    Value source = lookThroughCast(init.get());
    if (!source)
      continue;
    Type type = source.getType();
    rewriter.modifyOpInPlace(loop, [&] {
      init.set(source);
      retype(rewriter, carried, type);
      retype(rewriter, result, type);
    });
    rewriter.setInsertionPoint(yield);
    rewriter.modifyOpInPlace(
        yield, [&] { next.set(castTo(rewriter, next.get(), type)); });
    return success();
  }
  return failure();
}

/// scan(cast(x))  ->  cast(scan(x))
static LogicalResult sinkPastScan(ScanOp op, PatternRewriter &rewriter) {
  Value source = lookThroughCast(op.getInputs().front());
  if (!source)
    return failure();
  auto shaped = cast<RankedTensorType>(source.getType());
  rewriter.modifyOpInPlace(op, [&] {
    for (auto [input, result] :
         llvm::zip(op.getInputsMutable(), op.getResults())) {
      Type type = shaped.clone(getElementTypeOrSelf(input.get()));
      rewriter.setInsertionPoint(op);
      input.set(castTo(rewriter, input.get(), type));
      retype(rewriter, result, type);
    }
  });
  return success();
}

/// scatter cast(v) into cast(x)  ->  cast(scatter v into x)
///
/// Extents that differ are left for the assertions to find.
template <typename Op>
static LogicalResult sinkPastWrite(Op op, PatternRewriter &rewriter) {
  if (auto loop = dyn_cast<LoopOp>(op->getParentOp());
      loop && loop.getParallel())
    return failure();
  for (OpOperand &operand : op->getOpOperands()) {
    Value old = operand.get(), source = lookThroughCast(old);
    if (!source)
      continue;
    operand.set(source);
    bool fits = [&] {
      ScopedSilence silence(op.getContext());
      return succeeded(op.verifyRegions());
    }();
    operand.set(old);
    if (!fits)
      continue;
    rewriter.modifyOpInPlace(op, [&] {
      operand.set(source);
      if (&operand == &op.getDestMutable())
        retype(rewriter, op.getResult(), source.getType());
    });
    return success();
  }
  return failure();
}

/// expand(cast(x)) to [2, 5, n]  ->  cast(expand(x) : tensor<2x5x?>)
static LogicalResult sinkPastExpansion(tensor::ExpandShapeOp op,
                                       PatternRewriter &rewriter) {
  Value source = lookThroughCast(op.getSrc());
  if (!source)
    source = op.getSrc();
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape();
  if (failed(foldDynamicIndexList(sizes, /*onlyNonNegative=*/true)))
    return failure();
  RankedTensorType type =
      op.getResultType().clone(decomposeMixedValues(sizes).first);
  // Sizes that do not fit the source are left for an assertion to find.
  if (tensor::CollapseShapeOp::inferCollapsedType(
          type, op.getReassociationMaps()) != source.getType())
    return failure();
  replaceWithCasts(
      rewriter, op,
      tensor::ExpandShapeOp::create(rewriter, op.getLoc(), type, source,
                                    op.getReassociationIndices(), sizes)
          .getResult());
  return success();
}

LogicalResult refold::spreadStaticExtents(func::FuncOp function) {
  if (llvm::none_of(function.front().getOps<tensor::CastOp>(), lookThroughCast))
    return success();
  MLIRContext *context = function.getContext();
  RewritePatternSet patterns(context);
  populateNormalFormPatterns(patterns);
  populateExtentPatterns(patterns);
  context->getOrLoadDialect<linalg::LinalgDialect>()
      ->getCanonicalizationPatterns(patterns);
  affine::AffineApplyOp::getCanonicalizationPatterns(patterns, context);
  tensor::CastOp::getCanonicalizationPatterns(patterns, context);
  tensor::CollapseShapeOp::getCanonicalizationPatterns(patterns, context);
  tensor::ConcatOp::getCanonicalizationPatterns(patterns, context);
  tensor::EmptyOp::getCanonicalizationPatterns(patterns, context);
  patterns.add(sinkPastExpansion);
  patterns.add(sinkPastLoop);
  patterns.add(sinkPastScan);
  patterns.add(sinkPastWrite<AccumulateOp>);
  patterns.add(sinkPastWrite<ScatterOp>);
  return simplify(function, std::move(patterns));
}
