//===- Borders.cpp - Where a padded read leaves its buffer ----------------===//
//
// Of the products of a 3 x 3 filter on a 7 x 7 image, 18% are with padding.
// That is a mask, so a sum that may reorder its terms leaves them out.
//
//===----------------------------------------------------------------------===//

#include "Borders.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Cost.h"

using namespace refold;

/// A lower bound of `index` over the blocks of the loops around `stage`.
static AffineExpr leastInAnyBlock(const Stage &stage, AffineExpr index) {
  ExprPool &pool = *stage.pool;
  index = extremesOf(index, stage).first;
  for (Value symbol : llvm::to_vector(pool.getSymbols())) {
    auto loop = dyn_cast<LoopOp>(symbol.getParentRegion()->getParentOp());
    for (unsigned dim : llvm::seq(loop ? loop.getRank() : 0)) {
      std::optional<int64_t> end = getConstantIntValue(loop.getExtents()[dim]);
      if (symbol != loop.getOffset(dim) || !end)
        continue;
      AffineExpr offset = pool.symbol(symbol),
                 size = pool.symbol(loop.getSize(dim));
      if (isa<AffineSymbolExpr>(size) && coefficientOf(index, size) < 0)
        index = pool.simplify(index.replace(size, *end - offset));
      int64_t last = (*end - 1) / loop.getSteps()[dim] * loop.getSteps()[dim];
      index = pool.simplify(index.replace(
          offset,
          getAffineConstantExpr(coefficientOf(index, offset) < 0 ? last : 0,
                                pool.getContext())));
    }
  }
  return index;
}

Expr cpu::isWithin(const Stage &stage, AffineExpr index, AffineExpr extent) {
  auto test = [&](AffineExpr side) {
    Expr known = nonNegative(*stage.pool, leastInAnyBlock(stage, side));
    return known->isBool(true) ? known : nonNegative(*stage.pool, side);
  };
  return both(test(index), test(extent - 1 - index));
}

/// The axes that stay as they are while a tile runs its innermost loop.
static AxisSet steadyAxes(const Stage &stage) {
  constexpr double leastTerms = 16;
  if (!summandOf(stage) || !stage.schedule || !stage.allows(Licence::Reorder))
    return 0;
  int64_t lanes = stage.schedule.getVector();
  AxisSet innermost = llvm::bit_floor(stage.reductionAxes()), steady = 0;
  if (lanes < 0 || stage.axes[lanes].reduces ||
      volumeOf(stage, innermost) < leastTerms)
    return 0;
  for (auto [axis, count] : llvm::enumerate(stage.schedule.getUnroll()))
    steady |= count == 1 ? axisBit(axis) : 0;
  return steady & ~innermost & ~axisBit(lanes);
}

Expr cpu::findLiveTaps(const Stage &stage) {
  ExprPool &pool = *stage.pool;
  Expr live = pool.boolean(true);
  AxisSet steady = steadyAxes(stage);
  if (!steady || !summandOf(stage)->is<arith::MulFOp>())
    return live;
  for (Expr factor : summandOf(stage)->operands) {
    Expr read = extendsHalf(factor) ? factor->operands[0] : factor;
    auto fill = dyn_cast_or_null<FloatAttr>(read->attribute);
    if (!read->isRead() || !fill || !fill.getValue().isZero())
      continue;
    for (auto [index, extent] :
         llvm::zip(read->indices,
                   cast<ShapedType>(read->source.getType()).getShape()))
      if (AxisSet axes = pool.index(index)->axes;
          ShapedType::isStatic(extent) && (axes & stage.reductionAxes()) &&
          !(axes & ~steady))
        live = both(live,
                    isWithin(stage, index,
                             getAffineConstantExpr(extent, pool.getContext())));
  }
  return live;
}

Expr cpu::takeLiveTaps(Stage &stage) {
  AxisSet steady = steadyAxes(stage);
  Expr term = summandOf(stage);
  if (!steady || !term->is<arith::SelectOp>() ||
      term->operands[2]->number() != 0.0 ||
      (term->operands[0]->axes & ~steady) ||
      !accessesOf(term->operands[0]).empty())
    return stage.pool->boolean(true);
  stage.accumulators[0].term = term->operands[1];
  return term->operands[0];
}
