//===- Extents.cpp - Where a dynamic extent comes from --------------------===//
//
// The caller of a kernel allocates its results, so their extents have to follow
// from the inputs before any loop has run.
//
//===----------------------------------------------------------------------===//

#include "Import.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace refold;

/// dim(stage, d)          ->  the extent of the axis that indexes d
/// dim(carried value, d)  ->  dim(initial value, d)      if no trip changes it
///
/// A `dim` inside a body also moves out to its tensor.
static LogicalResult resolveDim(tensor::DimOp op, PatternRewriter &rewriter) {
  if (!measuredBy(op))
    return failure();
  Value source = op.getSource();
  Extent own = *measuredBy(op), extent = own;
  if (!sourcesOf(source).empty() || initialValueOf(source) ||
      source.getDefiningOp<ScatterOp>())
    extent = originOf(rewriter, own).value_or(own);
  if (extent == own && !source.getDefiningOp<StageOp>() &&
      source.getParentBlock() == op->getBlock())
    return failure();
  OpFoldResult resolved = extent.first;
  if (auto array = dyn_cast<Value>(resolved);
      array && isa<TensorType>(array.getType()))
    resolved = extentOf(rewriter, array, extent.second);
  rewriter.replaceOp(
      op, getValueOrCreateConstantIndexOp(rewriter, op.getLoc(), resolved));
  return success();
}

void refold::populateExtentPatterns(RewritePatternSet &patterns) {
  patterns.add(resolveDim);
  tensor::DimOp::getCanonicalizationPatterns(patterns, patterns.getContext());
}

void refold::spellOutResultExtents(Block &entry) {
  auto exit = dyn_cast<func::ReturnOp>(entry.back());
  if (!exit)
    return;
  OpBuilder builder(exit);
  for (OpOperand &result : exit->getOpOperands()) {
    ExprPool pool(exit.getContext());
    auto type = dyn_cast<RankedTensorType>(result.get().getType());
    if (!type || type.hasStaticShape() || type.getRank() > maxAxes ||
        !type.getElementType().isSignlessIntOrIndexOrFloat())
      continue;
    Expr read = pool.read(result.get(),
                          identityIndices(type.getRank(), exit.getContext()));
    Value source = read->source;
    while (auto collapse = source.getDefiningOp<tensor::CollapseShapeOp>())
      source = collapse.getSrc();
    if (!source.getDefiningOp<tensor::ReshapeOp>() && sourcesOf(source).empty())
      continue;
    Value copy = createFill(builder, result.get().getLoc(),
                            extentsOf(builder, result.get()), read);
    result.set(castTo(builder, copy, type));
  }
}
