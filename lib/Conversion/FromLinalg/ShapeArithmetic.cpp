//===- ShapeArithmetic.cpp - Reshapes whose shapes are computed -----------===//
//
// With dynamic extents, a front end computes a reshape's shape in i64, and
// allows for negative entries. Those values are products of extents. Seen so,
// the allowances fold, and the reshape is a collapse and an expansion.
//
//===----------------------------------------------------------------------===//

#include "Import.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "refold/Analysis/Formula.h"

using namespace refold;

/// Whether each factor is the extent of a tensor, and so not negative.
static bool isSize(const ExtentProduct &product) {
  return llvm::all_of(product.factors, [](const Extent &factor) {
    auto value = dyn_cast<Value>(factor.first);
    return value && isa<TensorType>(value.getType());
  });
}

/// product < 0  ->  false
static LogicalResult foldSign(arith::CmpIOp op, PatternRewriter &rewriter) {
  bool holds = op.getPredicate() == arith::CmpIPredicate::sge;
  if ((!holds && op.getPredicate() != arith::CmpIPredicate::slt) ||
      !matchPattern(op.getRhs(), m_Zero()) ||
      !op.getLhs().getType().isIntOrIndex() ||
      !isSize(ExtentProduct().times(op.getLhs())))
    return failure();
  rewriter.replaceOpWithNewOp<arith::ConstantIntOp>(op, holds, 1);
  return success();
}

/// index_cast(c * index_cast(n))  ->  affine.apply(c * n)
static LogicalResult foldRoundTrip(arith::IndexCastOp op,
                                   PatternRewriter &rewriter) {
  if (!op.getType().isIndex())
    return failure();
  ExtentProduct product = ExtentProduct().times(op.getIn());
  if (product.factors.size() != 1 || !isSize(product))
    return failure();
  auto [array, dim] = product.factors[0];
  rewriter.replaceOp(op, affine::makeComposedAffineApply(
                             rewriter, op.getLoc(),
                             rewriter.getAffineSymbolExpr(0) * product.constant,
                             {extentOf(rewriter, cast<Value>(array), dim)}));
  return success();
}

Value refold::createExpansion(OpBuilder &builder, Location loc, Value array,
                              ArrayRef<ReassociationIndices> groups,
                              ArrayRef<OpFoldResult> extents) {
  auto type = RankedTensorType::get(decomposeMixedValues(extents).first,
                                    getElementTypeOrSelf(array));
  Type source = tensor::CollapseShapeOp::inferCollapsedType(
      type, llvm::to_vector(groups));
  return builder.createOrFold<tensor::ExpandShapeOp>(
      loc, type, castTo(builder, array, source), groups, extents);
}

namespace {
/// The reshape `op` of `input` to `extents`, as a collapse and an expansion.
struct Regrouping {
  /// Adds dimensions `from` of the input, and `to` of the result, in the
  /// shortest runs that have equal products. Fails if the totals may differ.
  LogicalResult add(ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
    ExtentProduct before{op}, after{op};
    SmallVector<ExtentProduct> ends;
    for (int64_t dim : to)
      ends.push_back(after.times(extents[dim]));
    SmallVector<std::pair<size_t, size_t>> cuts{{0, 0}};
    for (auto [position, dim] : llvm::enumerate(from.drop_back())) {
      size_t end =
          llvm::find(ends, before.times(input, dim)) - ends.begin() + 1;
      if (cuts.back().second < end && end < to.size())
        cuts.emplace_back(position + 1, end);
    }
    cuts.emplace_back(from.size(), to.size());
    for (auto [first, last] : llvm::zip(cuts, llvm::drop_begin(cuts))) {
      merged.emplace_back(from.begin() + first.first,
                          from.begin() + last.first);
      split.emplace_back(to.begin() + first.second, to.begin() + last.second);
    }
    return success(before.times(input, from.back()) == after);
  }

  void replace(PatternRewriter &rewriter) {
    Location loc = op->getLoc();
    for (OpFoldResult &extent : extents)
      if (std::optional<int64_t> constant = getConstantIntValue(extent))
        extent = rewriter.getIndexAttr(*constant);
      else
        extent = getValueOrCreateCastToIndexLike(
            rewriter, loc, rewriter.getIndexType(), cast<Value>(extent));
    Value runs =
        rewriter.createOrFold<tensor::CollapseShapeOp>(loc, input, merged);
    replaceWithCasts(rewriter, op,
                     createExpansion(rewriter, loc, runs, split, extents));
  }

  Operation *op;
  Value input;
  SmallVector<OpFoldResult> extents;
  SmallVector<ReassociationIndices> merged, split;
};
} // namespace

static bool hasTwoDynamicExtents(ShapedType type,
                                 ArrayRef<ReassociationIndices> groups) {
  return llvm::any_of(groups, [&](ArrayRef<int64_t> group) {
    return llvm::count_if(
               group, [&](int64_t dim) { return type.isDynamicDim(dim); }) > 1;
  });
}

/// reshape(cast(x), [2, n])  ->  cast(reshape(x, [2, n]) : tensor<2x?>)
///
/// A variant fixes some extents of a program whose types are all dynamic.
static LogicalResult refineReshape(tensor::ReshapeOp op,
                                   PatternRewriter &rewriter) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  if (!type)
    return failure();
  SmallVector<int64_t> shape(type.getShape());
  auto learn = [&](size_t dim, std::optional<int64_t> extent) {
    if (ShapedType::isDynamic(shape[dim]) && extent >= 0)
      shape[dim] = *extent;
  };
  if (auto list = op.getShape().getDefiningOp<tensor::FromElementsOp>())
    for (auto [dim, extent] : llvm::enumerate(list.getElements()))
      learn(dim, getConstantIntValue(extent));
  if (DenseIntElementsAttr list; matchPattern(op.getShape(), m_Constant(&list)))
    for (auto [dim, extent] : llvm::enumerate(list))
      learn(dim, extent.trySExtValue());
  // A constant with a pattern has become a stage.
  ExprPool pool(op.getContext());
  for (size_t dim : llvm::seq(shape.size()))
    if (Expr entry = lookThrough(
            pool.read(op.getShape(), rewriter.getAffineConstantExpr(dim)));
        entry && entry->isConstant())
      learn(dim, getConstantIntValue(entry->attribute));
  Value source = op.getSource();
  if (auto cast = source.getDefiningOp<tensor::CastOp>();
      tensor::canFoldIntoConsumerOp(cast))
    source = cast.getSource();

  auto from = cast<ShapedType>(source.getType()),
       to = cast<ShapedType>(type.clone(shape));
  if (source == op.getSource() && to == type)
    return rewriter.notifyMatchFailure(op, "its types say all that is known");
  if (to.hasStaticShape() && from.hasStaticShape() &&
      llvm::product_of(shape, 1.0) != from.getNumElements())
    return rewriter.notifyMatchFailure(op,
                                       "an assertion has to report its size");
  replaceWithCasts(rewriter, op,
                   tensor::ReshapeOp::create(rewriter, op.getLoc(), to, source,
                                             op.getShape())
                       .getResult());
  return success();
}

/// reshape(x, shape)  ->  expand_shape(collapse_shape(x))
static LogicalResult convertReshape(tensor::ReshapeOp op,
                                    PatternRewriter &rewriter) {
  auto source = dyn_cast<RankedTensorType>(op.getSource().getType());
  auto type = dyn_cast<RankedTensorType>(op.getType());
  auto shape = op.getShape().getDefiningOp<tensor::FromElementsOp>();
  if (!source || !type || (!shape && !type.hasStaticShape()))
    return rewriter.notifyMatchFailure(op, "its shape is data");
  Regrouping plan{op, op.getSource()};
  if (auto collapse = plan.input.getDefiningOp<tensor::CollapseShapeOp>())
    plan.input = collapse.getSrc();
  for (auto [dim, extent] : llvm::enumerate(type.getShape()))
    plan.extents.push_back(ShapedType::isStatic(extent)
                               ? rewriter.getIndexAttr(extent)
                               : getAsOpFoldResult(shape.getElements()[dim]));
  int64_t rank = cast<ShapedType>(plan.input.getType()).getRank();
  if (rank == 0 || type.getRank() == 0 ||
      failed(plan.add(llvm::to_vector(llvm::seq(rank)),
                      llvm::to_vector(llvm::seq(type.getRank())))))
    return rewriter.notifyMatchFailure(op, "its dimensions do not pair up");
  if (hasTwoDynamicExtents(type, plan.split))
    return rewriter.notifyMatchFailure(op, "it splits off a dynamic extent");
  plan.replace(rewriter);
  return success();
}

/// [a, b, c] -> [a * b * c] -> [a, b * c]   becomes   [a, b, c] -> [a, b * c]
static LogicalResult cancelReshapes(tensor::ExpandShapeOp op,
                                    PatternRewriter &rewriter) {
  auto collapse = op.getSrc().getDefiningOp<tensor::CollapseShapeOp>();
  if (!collapse || collapse.getType().hasStaticShape())
    return rewriter.notifyMatchFailure(op, "it follows no dynamic collapse");
  Regrouping plan{op, collapse.getSrc(), op.getMixedOutputShape()};
  for (auto [from, to] : llvm::zip(collapse.getReassociationIndices(),
                                   op.getReassociationIndices()))
    if (failed(plan.add(from, to)))
      return rewriter.notifyMatchFailure(op, "its extents may not fit");
  if (std::ssize(plan.merged) == collapse.getType().getRank())
    return rewriter.notifyMatchFailure(op, "no shorter runs pair up");
  plan.replace(rewriter);
  return success();
}

void refold::lowerDynamicExpansions(Operation *root) {
  root->walk([](tensor::ExpandShapeOp op) {
    if (!hasTwoDynamicExtents(op.getType(), op.getReassociationIndices()))
      return;
    IRRewriter rewriter(op);
    Value extents = tensor::FromElementsOp::create(
        rewriter, op.getLoc(),
        getValueOrCreateConstantIndexOp(rewriter, op.getLoc(),
                                        op.getMixedOutputShape()));
    rewriter.replaceOpWithNewOp<tensor::ReshapeOp>(op, op.getType(),
                                                   op.getSrc(), extents);
  });
}

void refold::populateShapeArithmeticPatterns(RewritePatternSet &patterns) {
  patterns.add(foldSign);
  patterns.add(foldRoundTrip);
  patterns.add(refineReshape, /*benefit=*/2);
  patterns.add(convertReshape);
  patterns.add(cancelReshapes, /*benefit=*/2);
}
