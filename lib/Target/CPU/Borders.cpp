//===- Borders.cpp - Skipping the products with zero padding --------------===//
//
// Of the products of a 3 x 3 filter on a 7 x 7 image, 18% are with padding.
// A sum that may reorder its terms leaves them out, if the filter is finite.
// Otherwise it needs them, since 0 * inf is NaN.
//
//===----------------------------------------------------------------------===//

#include "Borders.h"
#include "Packing.h"
#include "Preparing.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Constants.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Formula.h"
#include "refold/Analysis/Weights.h"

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

double cpu::paddedShare(const Stage &stage, unsigned axis) {
  for (Expr read : readsOf(stage.terms()))
    for (auto [index, extent] :
         llvm::zip(read->indices,
                   cast<ShapedType>(read->source.getType()).getShape()))
      // A centred window of r taps leaves n pixels for about r / 4n of its
      // terms.
      if (AxisSet taps = stage.pool->index(index)->axes & stage.reductionAxes();
          read->attribute && taps && extent > 0 && index.isFunctionOfDim(axis))
        return std::min(0.5, volumeOf(stage, taps) / (4 * extent));
  return 0;
}

bool cpu::padsWholeRows(const Stage &stage, Expr read, int vectorAxis) {
  constexpr int64_t leastTerms = 16, mostTerms = 1024;
  if (!read->isRead() || !read->attribute || !isa<FloatType>(read->type) ||
      vectorAxis < 0 || read->uses(vectorAxis) ||
      stage.axes[vectorAxis].reduces)
    return false;
  unsigned terms = llvm::Log2_64(stage.reductionAxes());
  int64_t length = boundOf(stage.axes[terms].extent).value_or(0);
  if (length < leastTerms || length > mostTerms || !isContiguous(read, terms))
    return false;
  unsigned dim = *findStepDim(read, terms);
  int64_t extent = cast<ShapedType>(read->source.getType()).getDimSize(dim);
  return ShapedType::isStatic(extent) &&
         isWithin(stage, read->indices[dim],
                  getAffineConstantExpr(extent, read->pool->getContext()))
             ->isBool(true);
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

static Expr asHalf(Expr factor) {
  return extendsHalf(factor) ? factor->operands[0] : factor;
}

/// Whether any element of `weight` is not finite, as its preparation has found.
static Expr prepareCheck(StageOp op, ExprPool &pool, Value weight) {
  OpBuilder builder(op);
  Stage all = stageLike(builder, pool, op.getLoc(), weight);
  Expr isOdd = negate(isFinite(pool.read(weight, all.identity())));
  Value flag = cpu::prepare(op, anyOver(all, 0, all.allAxes(), isOdd));
  return pool.outside(memref::LoadOp::create(builder, op.getLoc(), flag));
}

cpu::LiveTaps cpu::findLiveTaps(StageOp op, const Stage &stage) {
  // A check of one element takes about as long as this many products with it.
  constexpr double checkCost = 3;
  ExprPool &pool = *stage.pool;
  AxisSet steady = steadyAxes(stage);
  Expr term = summandOf(stage), always = pool.boolean(true);
  if (!steady || !term->is<arith::MulFOp>())
    return {always};
  for (auto [factor, other] :
       llvm::zip(term->operands, llvm::reverse(term->operands))) {
    Expr read = asHalf(factor), filter = asHalf(other), live = always;
    auto fill = dyn_cast_or_null<FloatAttr>(read->attribute);
    if (!read->isRead() || !fill || !fill.getValue().isZero())
      continue;
    double skipped = 0;
    for (auto [index, extent] :
         llvm::zip(read->indices,
                   cast<ShapedType>(read->source.getType()).getShape())) {
      AxisSet axes = pool.index(index)->axes;
      if (ShapedType::isDynamic(extent) || !(axes & stage.reductionAxes()) ||
          (axes & ~steady))
        continue;
      live = both(live,
                  isWithin(stage, index,
                           getAffineConstantExpr(extent, pool.getContext())));
      skipped += paddedShare(stage, llvm::countr_zero(axes));
    }
    if (live == always)
      continue;
    if (std::isfinite(filter->number().value_or(NAN)) ||
        (filter->isRead() && !filter->attribute &&
         holdsFiniteFloats(constantIn(filter->source))))
      return {live};
    if (filter->isRead() && !filter->attribute && isPackable(filter->source))
      return {either(live, prepareCheck(op, pool, filter->source))};
    if (skipped * reuseOf(op, stage, filter, stage.schedule.getVector()) >
        checkCost)
      return {live, filter->axes};
  }
  return {always};
}

/// Whether `value` is not finite somewhere in `stage`.
static Expr createCheck(OpBuilder &builder, StageOp op, const Stage &stage,
                        Expr value, SmallVectorImpl<StageOp> &helpers) {
  OpBuilder::InsertionGuard guard(builder);
  if (LoopOp loop = cpu::findInvariantLoop(op, stage, value))
    builder.setInsertionPoint(loop);
  else if (LoopOp task = cpu::findInvariantTask(op, stage, value))
    builder.setInsertionPoint(task);
  Stage any = anyOver(stage, 0, value->axes, negate(isFinite(value)));
  Value flag = memref::AllocOp::create(
      builder, stage.loc, MemRefType::get({}, builder.getI1Type()));
  any.outputs[0].buffer = flag;
  helpers.push_back(any.build(builder));
  return stage.pool->outside(memref::LoadOp::create(builder, stage.loc, flag));
}

void cpu::maskDeadTaps(OpBuilder &builder, StageOp op, Stage &stage,
                       const LiveTaps &taps,
                       SmallVectorImpl<StageOp> &helpers) {
  Expr live = taps.test, term = summandOf(stage);
  if (live->isBool(true))
    return;
  if (taps.unsure) {
    // A packed copy is in cache, and lies along the lanes. It may have gained
    // an axis that counts its panels.
    AxisSet oldAxes = Stage(*stage.pool, op).allAxes();
    auto filters = llvm::filter_to_vector<2>(term->operands, [&](Expr factor) {
      return (factor->axes & oldAxes) == *taps.unsure;
    });
    if (!term->is<arith::MulFOp>() || filters.size() != 1)
      return;
    live = either(live, createCheck(builder, op, stage, filters[0], helpers));
  }
  stage.accumulators[0].term =
      select(live, term, stage.pool->number(term->type, 0));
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
