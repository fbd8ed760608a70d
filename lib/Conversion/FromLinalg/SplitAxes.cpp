//===- SplitAxes.cpp - Reshapes and repeats as axes of the domain ---------===//
//
// Access maps have no division. Where an index would need `i / n` and `i % n`,
// axis `i` becomes two axes, and those are the quotient and the remainder.
//
// A collapse thus moves down through its readers, until it meets an expansion
// and the two cancel. A product that merges its batch and heads,
//
//   s[p, i, j] = sum_d collapse(q)[p, i, d] * collapse(k)[p, j, d]
//
// becomes the collapse of s[b, h, i, j] = sum_d q[b, h, i, d] * k[b, h, j, d].
//
// If `n` is static, any other read `x[i]` of the stage becomes `x[n * a + b]`.
// A dynamic `n` cannot be a coefficient, so the read becomes `expand(x)[a, b]`,
// and that expansion moves up through the producers of `x`.
//
//===----------------------------------------------------------------------===//

#include "Import.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "refold/Analysis/Rankings.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;

namespace {
struct Split {
  unsigned axis;
  int64_t inner;
};
struct Division {
  AffineExpr quotient, remainder;
};
} // namespace

static bool isMultiple(OpFoldResult extent, int64_t factor) {
  if (std::optional<int64_t> constant = getConstantIntValue(extent))
    return *constant > factor && *constant % factor == 0;
  auto apply = cast<Value>(extent).getDefiningOp<affine::AffineApplyOp>();
  return apply && apply.getMap().getResult(0).isMultipleOf(factor);
}

/// Divides `index` if both parts are linear. If a split of an axis would bring
/// that closer, sets `wanted`.
static std::optional<Division> divide(AffineExpr index, int64_t divisor,
                                      const Stage &stage,
                                      std::optional<Split> &wanted) {
  if (divisor < 1)
    return std::nullopt;
  ExprPool &pool = *stage.pool;
  AffineExpr quotient = getAffineConstantExpr(
      llvm::divideFloorSigned(constantOf(index), divisor), pool.getContext());
  for (unsigned axis : llvm::seq(stage.axes.size()))
    if (int64_t factor = coefficientOf(index, axis); factor % divisor == 0)
      quotient = quotient + pool.axis(axis) * (factor / divisor);
  AffineExpr remainder = pool.simplify(index - quotient * divisor);
  auto range = rangeOf(remainder, stage.staticExtents());
  if (range && range->first >= 0 && range->second < divisor)
    return Division{quotient, remainder};

  for (unsigned axis : llvm::seq(stage.axes.size())) {
    int64_t factor = coefficientOf(remainder, axis);
    // An axis that runs backwards starts from the far end.
    int64_t step = std::abs(factor), start = constantOf(remainder);
    if (step && divisor % step == 0 &&
        (factor > 0 ? start : divisor - 1 - start) < step &&
        isMultiple(stage.axes[axis].extent, divisor / step))
      wanted = Split{axis, divisor / step};
  }
  return std::nullopt;
}

/// The indices of a read or a gather.
static Exprs positionsOf(Expr access) {
  Exprs positions = access->operands;
  for (AffineExpr index : access->indices)
    positions.push_back(access->pool->index(index));
  return positions;
}

/// An access like `access`, to another place.
static Expr redirect(Expr access, Value source, ArrayRef<Expr> positions) {
  Expr result = access->pool->gather(source, positions);
  return access->attribute
             ? access->pool->read(source, result->indices, access->attribute)
             : result;
}

/// The axis that runs over all of dimension `dim` in an access of `op`.
static std::optional<unsigned> findWholeAxis(StageOp op, const Stage &stage,
                                             Expr access, unsigned dim) {
  Expr position = positionsOf(access)[dim];
  std::optional<unsigned> axis = position->kind == ExprKind::Index
                                     ? asAxis(position->indices[0])
                                     : std::nullopt;
  if (axis && isa<TensorType>(access->source.getType()) &&
      ExtentProduct{op}.times(stage.axes[*axis].extent) ==
          ExtentProduct{op}.times(access->source, dim))
    return axis;
  return std::nullopt;
}

/// The dimensions of `group` that may have more than one element.
static SmallVector<int64_t> dropUnitDims(ArrayRef<int64_t> group,
                                         ArrayRef<int64_t> shape) {
  return llvm::filter_to_vector(group,
                                [&](int64_t d) { return shape[d] != 1; });
}

static bool isSortedAlong(const Stage &stage, unsigned axis) {
  std::optional<Ranking> ranking = matchRanking(stage);
  return ranking && (axis == ranking->own || axis == ranking->other);
}

/// Whether `axis` can become the dimensions `dims` of `shape`. With a dynamic
/// stride, each array that is read along it has to be expanded.
static bool maySplit(StageOp op, const Stage &stage, unsigned axis,
                     ArrayRef<int64_t> dims, ArrayRef<int64_t> shape) {
  if (dims.size() < 2 || stage.axes.size() + dims.size() > maxAxes + 1 ||
      isSortedAlong(stage, axis))
    return false;
  if (llvm::all_of(dims.drop_front(),
                   [&](int64_t d) { return ShapedType::isStatic(shape[d]); }))
    return true;
  for (Expr read : readsOf(stage.roots()))
    for (auto [dim, index] : llvm::enumerate(read->indices))
      if (index.isFunctionOfDim(axis) && !findWholeAxis(op, stage, read, dim))
        return false;
  return true;
}

/// Replaces `op` with a stage that has axes of `extents` in the place of
/// `axis`, and a collapse of that.
static LogicalResult splitAxis(PatternRewriter &rewriter, StageOp op,
                               const Stage &old, unsigned axis,
                               ArrayRef<OpFoldResult> extents) {
  ExprPool &pool = *old.pool;
  rewriter.setInsertionPoint(op);
  Stage stage = old;
  bool reduces = old.axes[axis].reduces;
  stage.axes.erase(&stage.axes[axis]);
  AffineExpr joined = rewriter.getAffineConstantExpr(0);
  for (auto [part, extent] : llvm::enumerate(extents)) {
    stage.axes.insert(stage.axes.begin() + axis + part, {extent, reduces});
    joined = joined * pool.symbol(extent) + pool.axis(axis + part);
  }
  Indices moved = stage.identity();
  Exprs axes, symbols;
  for (AffineExpr own : moved)
    axes.push_back(pool.index(own));
  for (Value symbol : llvm::to_vector(pool.getSymbols()))
    symbols.push_back(pool.outside(symbol));
  Exprs parts(ArrayRef(axes).slice(axis, extents.size()));
  *moved.erase(&moved[axis], &moved[axis + parts.size() - 1]) = joined;

  std::function<Expr(Expr)> move = [&](Expr part) -> Expr {
    if (part->kind == ExprKind::Index) {
      AffineExpr index = part->indices[0].replaceDims(moved);
      return isLinear(index) ? pool.index(index)
                             : pool.affine(index, axes, symbols);
    }
    if (!part->isRead() && part->kind != ExprKind::Gather)
      return nullptr;
    Exprs positions;
    SmallVector<ReassociationIndices> groups;
    for (auto [dim, position] : llvm::enumerate(positionsOf(part))) {
      int64_t first = positions.size();
      if (!isLinear(joined) && findWholeAxis(op, old, part, dim) == axis)
        positions.append(parts);
      else
        positions.push_back(replace(position, move));
      groups.emplace_back(
          llvm::to_vector(llvm::seq<int64_t>(first, positions.size())));
    }
    if (groups.size() == positions.size())
      return redirect(part, part->source, positions);
    SmallVector<OpFoldResult> shape;
    for (auto [dim, group] : llvm::enumerate(groups))
      if (group.size() > 1)
        llvm::append_range(shape, extents);
      else
        shape.push_back(extentOf(rewriter, part->source, dim));
    return redirect(
        part, createExpansion(rewriter, stage.loc, part->source, groups, shape),
        positions);
  };
  stage.rewrite([&](Expr root) { return replace(root, move); });

  SmallVector<Indices> replacements =
      llvm::map_to_vector(moved, [](AffineExpr own) { return Indices{own}; });
  replacements[axis] =
      stage.indicesOf(axisBit(axis + parts.size()) - axisBit(axis));
  stage.replaceSplit(rewriter, op, replacements);
  return success();
}

/// Splits off a static inner extent.
static LogicalResult splitAxis(PatternRewriter &rewriter, StageOp op,
                               const Stage &stage, Split split) {
  if (stage.axes.size() == maxAxes)
    return rewriter.notifyMatchFailure(op, "it has too many axes");
  if (isSortedAlong(stage, split.axis))
    return rewriter.notifyMatchFailure(op, "it sorts along that axis");
  rewriter.setInsertionPoint(op);
  OpFoldResult outer = affine::makeComposedFoldedAffineApply(
      rewriter, stage.loc,
      rewriter.getAffineSymbolExpr(0).floorDiv(split.inner),
      {stage.axes[split.axis].extent});
  return splitAxis(rewriter, op, stage, split.axis,
                   {outer, rewriter.getIndexAttr(split.inner)});
}

/// The same element of what was collapsed, or `access` itself.
static Expr readThroughCollapse(Expr access, StageOp op, const Stage &stage,
                                std::optional<Split> &wanted) {
  auto collapse = access->source
                      ? access->source.getDefiningOp<tensor::CollapseShapeOp>()
                      : nullptr;
  if (!collapse)
    return access;
  ExprPool &pool = *stage.pool;
  ArrayRef<int64_t> shape = collapse.getSrcType().getShape();
  Exprs positions(shape.size(),
                  pool.index(getAffineConstantExpr(0, op.getContext())));
  for (auto [own, group, given] : llvm::enumerate(
           collapse.getReassociationIndices(), positionsOf(access))) {
    // No axis is split for a window, or for a piece of a concatenation.
    std::optional<Split> unwanted;
    bool isPiece = access->attribute &&
                   (stage.reduces() || !findWholeAxis(op, stage, access, own));
    SmallVector<int64_t> dims = dropUnitDims(group, shape);
    Expr rest = given;
    for (; dims.size() > 1; dims.pop_back()) {
      std::optional<Division> parts;
      if (rest->kind == ExprKind::Index)
        parts = divide(rest->indices[0], shape[dims.back()], stage,
                       isPiece ? unwanted : wanted);
      if (!parts)
        return access;
      positions[dims.back()] = pool.index(parts->remainder);
      rest = pool.index(parts->quotient);
    }
    positions[dims.empty() ? group[0] : dims[0]] = rest;
  }
  return redirect(access, collapse.getSrc(), positions);
}

/// `part` with no division, or itself.
static Expr linearizeDivision(Expr part, const Stage &stage,
                              std::optional<Split> &wanted) {
  bool isRemainder = part->is<arith::RemSIOp, arith::RemUIOp>();
  if (!isRemainder &&
      !part->is<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp>())
    return part;
  AxisSet bounded = 0;
  AffineExpr index = asLinear(part->operands[0], stage, bounded);
  auto divisor = dyn_cast_or_null<AffineConstantExpr>(
      asLinear(part->operands[1], stage, bounded));
  if (!index || !divisor || bounded ||
      !nonNegative(*stage.pool, extremesOf(index, stage).first)->isBool(true))
    return part;
  std::optional<Division> parts =
      divide(index, divisor.getValue(), stage, wanted);
  if (!parts)
    return part;
  Expr result =
      stage.pool->index(isRemainder ? parts->remainder : parts->quotient);
  return part->type.isIndex()
             ? result
             : stage.pool->apply<arith::IndexCastOp>(part->type, {result});
}

/// An axis that runs over a whole dynamic dimension takes its factors.
static LogicalResult splitLikeSource(StageOp op, const Stage &stage,
                                     Expr access, PatternRewriter &rewriter) {
  auto collapse = access->source.getDefiningOp<tensor::CollapseShapeOp>();
  if (!collapse || (access->attribute && stage.reduces()))
    return failure();
  ArrayRef<int64_t> shape = collapse.getSrcType().getShape();
  for (auto [own, group] :
       llvm::enumerate(collapse.getReassociationIndices())) {
    SmallVector<int64_t> dims = dropUnitDims(group, shape);
    std::optional<unsigned> axis = findWholeAxis(op, stage, access, own);
    if (axis && collapse.getType().isDynamicDim(own) &&
        maySplit(op, stage, *axis, dims, shape))
      return splitAxis(rewriter, op, stage, *axis,
                       llvm::map_to_vector(dims, [&](int64_t dim) {
                         return extentOf(rewriter, collapse.getSrc(), dim);
                       }));
  }
  return failure();
}

/// f(collapse(x)[i])  ->  collapse(f(x[a, b]))
/// f(x[i / n])        ->  collapse(f(x[a]))
static LogicalResult splitReader(StageOp op, Stage &stage,
                                 PatternRewriter &rewriter) {
  std::optional<Split> wanted;
  auto linearize = [&](Expr part) {
    return readThroughCollapse(linearizeDivision(part, stage, wanted), op,
                               stage, wanted);
  };
  auto linearizeAccess = [&](Expr part) {
    return part->isRead() || part->kind == ExprKind::Gather
               ? rewriteUp(part, linearize)
               : nullptr;
  };
  if (stage.rewrite(
          [&](Expr root) { return replace(root, linearizeAccess); })) {
    stage.replace(rewriter, op);
    return success();
  }
  for (Expr access : accessesOf(stage.roots()))
    if (succeeded(splitLikeSource(op, stage, access, rewriter)))
      return success();
  return wanted ? splitAxis(rewriter, op, stage, *wanted) : failure();
}

/// f(t[n * a + b]), t[i] = g(i)  ->  f(t[a, b]), t[a, b] = g(n * a + b)
///
/// Then a producer and its reader share their axes, and can be tiled together.
static LogicalResult splitProducer(StageOp op, Stage &stage,
                                   PatternRewriter &rewriter) {
  SmallVector<int64_t> extents = stage.staticExtents();
  for (Expr read : readsOf(stage.roots())) {
    StageOp source = producerOf(read);
    if (!source)
      continue;
    Stage producer(*stage.pool, source);
    Indices &written =
        producer.outputs[cast<OpResult>(read->source).getResultNumber()]
            .indices;
    for (auto [index, own] : llvm::zip(read->indices, written))
      for (auto [axis, inner] : llvm::enumerate(extents)) {
        AffineExpr rest = stage.pool->simplify(index - stage.pool->axis(axis));
        if (inner > 1 && asAxis(own) && !stage.axes[axis].reduces &&
            coefficientOf(index, axis) == 1 && stage.pool->index(rest)->axes &&
            rest.isMultipleOf(inner) &&
            isMultiple(producer.axes[*asAxis(own)].extent, inner))
          return splitAxis(rewriter, source, producer, {*asAxis(own), inner});
      }
  }
  return failure();
}

/// expand(t), t[i] = g(i)  ->  t[a, b] = g(n * a + b)      for a dynamic n
static LogicalResult splitExpanded(tensor::ExpandShapeOp op,
                                   PatternRewriter &rewriter) {
  auto source = op.getSrc().getDefiningOp<StageOp>();
  if (!source)
    return failure();
  ExprPool pool(op.getContext());
  Stage stage(pool, source);
  ArrayRef<int64_t> shape = op.getType().getShape();
  for (auto [group, index] :
       llvm::zip(op.getReassociationIndices(),
                 stage.outputs[cast<OpResult>(op.getSrc()).getResultNumber()]
                     .indices)) {
    SmallVector<int64_t> dims = dropUnitDims(group, shape);
    SmallVector<OpFoldResult> extents;
    ExtentProduct product{source};
    for (int64_t dim : dims)
      product.times(extents.emplace_back(op.getMixedOutputShape()[dim]));
    std::optional<unsigned> axis = asAxis(index);
    if (axis && maySplit(source, stage, *axis, dims, shape) &&
        llvm::any_of(llvm::drop_begin(extents), llvm::IsaPred<Value>) &&
        product == ExtentProduct{source}.times(stage.axes[*axis].extent) &&
        succeeded(moveValueDefinitions(
            rewriter, decomposeMixedValues(extents).second, source)))
      return splitAxis(rewriter, source, stage, *axis, extents);
  }
  return failure();
}

/// scan(collapse(x))  ->  collapse(scan(x))      unless its own axis is merged
static LogicalResult splitScan(ScanOp op, PatternRewriter &rewriter) {
  auto collapse = op.getInputs()[0].getDefiningOp<tensor::CollapseShapeOp>();
  if (!collapse || op.getNumResults() != 1 ||
      collapse.getSrcType().getRank() > maxAxes)
    return failure();
  SmallVector<ReassociationIndices> groups = collapse.getReassociationIndices();
  if (groups[op.getAxis()].size() != 1)
    return rewriter.notifyMatchFailure(op, "it runs along a merged dimension");
  auto scan = cast<ScanOp>(rewriter.clone(*op));
  rewriter.modifyOpInPlace(scan, [&] {
    scan.setOperand(0, collapse.getSrc());
    scan.setAxis(groups[op.getAxis()][0]);
    scan.getResult(0).setType(collapse.getSrcType());
  });
  rewriter.replaceOpWithNewOp<tensor::CollapseShapeOp>(
      op, op.getType(0), scan.getResult(0), groups);
  return success();
}

void refold::populateSplitAxisPatterns(RewritePatternSet &patterns) {
  patterns.add<OnStage<splitReader>>(patterns.getContext(), /*benefit=*/3);
  patterns.add(splitExpanded);
  patterns.add(splitScan);
}

void refold::populateSplitProducerPatterns(RewritePatternSet &patterns) {
  patterns.add<OnStage<splitProducer>>(patterns.getContext(), /*benefit=*/2);
}
