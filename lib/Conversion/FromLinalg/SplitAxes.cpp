//===- SplitAxes.cpp - Reshapes and repeats as axes of the domain ---------===//
//
// Access maps have no division. Where an index would need `i / n` and `i % n`,
// axis `i` becomes two axes, and those are the quotient and the remainder.
//
//===----------------------------------------------------------------------===//

#include "Import.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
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
    if (factor > 0 && divisor % factor == 0 && constantOf(remainder) < factor &&
        isMultiple(stage.axes[axis].extent, divisor / factor))
      wanted = Split{axis, divisor / factor};
  }
  return std::nullopt;
}

/// Replaces `op` with a stage that has one more axis, and a collapse of that.
static LogicalResult splitAxis(PatternRewriter &rewriter, StageOp op,
                               Stage stage, Split split) {
  if (stage.axes.size() == maxAxes)
    return rewriter.notifyMatchFailure(op, "it has too many axes");
  ExprPool &pool = *stage.pool;
  rewriter.setInsertionPoint(op);
  SmallVector<Axis> axes = stage.axes;
  Axis &outer = axes[split.axis];
  outer.extent = affine::makeComposedFoldedAffineApply(
      rewriter, stage.loc,
      rewriter.getAffineSymbolExpr(0).floorDiv(split.inner), {outer.extent});
  axes.insert(&outer + 1, {rewriter.getIndexAttr(split.inner), outer.reduces});
  Indices indices = identityIndices(axes.size(), pool.getContext());
  AffineExpr high = indices[split.axis], low = indices[split.axis + 1];
  indices.erase(&indices[split.axis]);
  indices[split.axis] = high * split.inner + low;
  stage.reindex(axes, indices);

  SmallVector<SmallVector<ReassociationIndices>> collapses;
  for (Output &output : stage.outputs) {
    Indices expanded;
    SmallVector<ReassociationIndices> &groups = collapses.emplace_back();
    for (AffineExpr index : output.indices) {
      groups.push_back({std::ssize(expanded)});
      if (!index.isFunctionOfDim(split.axis)) {
        expanded.push_back(index);
        continue;
      }
      groups.back().push_back(expanded.size() + 1);
      expanded.append({high, low});
    }
    output.indices = expanded;
  }
  SmallVector<Value> results = stage.build(rewriter).getResults();
  if (!axes[split.axis].reduces)
    for (auto [result, groups] : llvm::zip(results, collapses))
      result =
          tensor::CollapseShapeOp::create(rewriter, stage.loc, result, groups);
  replaceWithCasts(rewriter, op, results);
  return success();
}

/// The same element of what was collapsed, or null.
static Expr readThroughCollapse(Expr read, const Stage &stage,
                                std::optional<Split> &wanted) {
  auto op = read->source.getDefiningOp<tensor::CollapseShapeOp>();
  if (!op || read->attribute)
    return nullptr;
  ArrayRef<int64_t> shape = op.getSrcType().getShape();
  Indices indices(shape.size(), getAffineConstantExpr(0, op.getContext()));
  for (auto [group, given] :
       llvm::zip(op.getReassociationIndices(), read->indices)) {
    AffineExpr index = given;
    auto dims =
        llvm::filter_to_vector(group, [&](int64_t d) { return shape[d] != 1; });
    for (int64_t dim : llvm::reverse(dims)) {
      if (dim == dims.front()) {
        indices[dim] = index;
        break;
      }
      std::optional<Division> parts = divide(index, shape[dim], stage, wanted);
      if (!parts)
        return nullptr;
      indices[dim] = parts->remainder;
      index = parts->quotient;
    }
  }
  return stage.pool->read(op.getSrc(), indices);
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

namespace {
/// f(collapse(x)[i])  ->  collapse(f(x[a, b]))
/// f(x[i / n])        ->  collapse(f(x[a]))
struct SplitReader : StagePattern {
  using StagePattern::StagePattern;

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    std::optional<Split> wanted;
    auto linearize = [&](Expr part) -> Expr {
      if (part->isRead())
        return readThroughCollapse(part, stage, wanted);
      if (part->kind != ExprKind::Gather)
        return nullptr;
      return rewriteUp(
          part, [&](Expr e) { return linearizeDivision(e, stage, wanted); });
    };
    if (stage.rewrite([&](Expr root) { return replace(root, linearize); })) {
      stage.replace(rewriter, op);
      return success();
    }
    return wanted ? splitAxis(rewriter, op, stage, *wanted) : failure();
  }
};

/// f(t[n * a + b]), t[i] = g(i)  ->  f(t[a, b]), t[a, b] = g(n * a + b)
///
/// Then a producer and its reader share their axes, and can be tiled together.
struct SplitProducer : StagePattern {
  using StagePattern::StagePattern;

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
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
          AffineExpr rest =
              stage.pool->simplify(index - stage.pool->axis(axis));
          if (inner > 1 && asAxis(own) && !stage.axes[axis].reduces &&
              coefficientOf(index, axis) == 1 &&
              stage.pool->index(rest)->axes && rest.isMultipleOf(inner) &&
              isMultiple(producer.axes[*asAxis(own)].extent, inner))
            return splitAxis(rewriter, source, producer, {*asAxis(own), inner});
        }
    }
    return failure();
  }
};
} // namespace

void refold::populateSplitAxisPatterns(RewritePatternSet &patterns) {
  patterns.add<SplitReader>(patterns.getContext(), /*benefit=*/3);
  patterns.add<SplitProducer>(patterns.getContext(), /*benefit=*/2);
}
