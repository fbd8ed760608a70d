//===- Scan.cpp - Building the scan for terms that do not use the row -----===//

#include "Plan.h"

using namespace refold;
using namespace refold::scan;

Value scan::createResult(OpBuilder &builder, const Plan &plan, Expr total,
                         Expr start) {
  const Triangle &triangle = plan.triangle();
  ExprPool &pool = plan.pool();
  auto scale = [&](SmallVector<Factor> factors) {
    for (Factor &factor : factors)
      factor.value =
          triangle.at(factor.value, triangle.step, pool.axis(triangle.j));
    factors.push_back({total});
    return multiply(pool, factors, total->type);
  };
  if (!plan.inner.empty()) {
    Stage source = triangle.source;
    Expr hasTerms = both(
        unlessKnown(source, triangle.step - triangle.strict),
        nonNegative(pool, pool.symbol(source.axes[triangle.j].extent) - 1));
    total = select(hasTerms, scale(plan.inner), convert(start, total->type));
  }
  if (!plan.outer.empty())
    total = scale(plan.outer);
  total = spoil(builder, plan, convert(total, start->type));

  Stage result = triangle.source;
  if (Expr init = result.accumulators[0].init; init != start)
    total = triangle.combiner(init, total);
  Output &output = result.outputs[0];
  output.value = bind(output.value, total);
  if (output.value == total && total->isRead() &&
      total->indices == output.indices &&
      total->source.getType() == plan.op->getResultTypes()[0] &&
      triangle.isSquare())
    return total->source;
  return result.build(builder).getResult(0);
}

/// Creates the terms as a tensor, with all other reduction axes reduced. Lays
/// them out like the result, and returns the read of them.
static Expr createTerms(OpBuilder &builder, const Plan &plan, Expr term) {
  const Triangle &triangle = plan.triangle();
  ExprPool &pool = triangle.pool();
  const Stage &source = triangle.source;
  AxisSet others = source.reductionAxes() & ~axisBit(triangle.j);
  Indices indices;
  for (AffineExpr index : source.outputs[0].indices)
    if (index == pool.axis(triangle.i))
      indices.push_back(pool.axis(triangle.j));
    else if (!asAxis(index) || term->uses(*asAxis(index)))
      indices.push_back(index);

  Stage terms = reductionOver(
      source, (term->axes | axisBit(triangle.j)) & ~others, others,
      plan.combiner.accumulate(plan.combiner.identity(), term));
  terms.outputs[0].indices = indices;
  if (others)
    return createRead(builder, terms);
  auto isWhole = [&](auto dim) {
    auto [position, index] = dim;
    return asAxis(index) ? extentOf(builder, term->source, position) ==
                               source.axes[*asAxis(index)].extent
                         : cast<ShapedType>(term->source.getType())
                                   .getDimSize(position) == 1;
  };
  if (term->isRead() && term->indices == indices &&
      isa<TensorType>(term->source.getType()) &&
      llvm::all_of(llvm::enumerate(indices), isWhole))
    return pool.read(term->source, indices);
  terms.outputs[0].value = term;
  return createRead(builder, terms);
}

void scan::buildScan(PatternRewriter &rewriter, const Plan &plan) {
  const Triangle &triangle = plan.triangle();
  ExprPool &pool = plan.pool();
  const Stage &source = triangle.source;
  AffineExpr j = pool.axis(triangle.j),
             last = pool.symbol(source.axes[triangle.j].extent) - 1;
  auto column = [&](AffineExpr step) {
    return triangle.reversed ? last - step : step;
  };
  Expr terms = createTerms(
      rewriter, plan, triangle.at(plan.rest, pool.axis(triangle.i), column(j)));

  Expr start = source.accumulators[0].init;
  if (!start->isConstant() || (!(plan.outer.empty() && plan.inner.empty()) &&
                               !isIgnored(triangle.combiner, start)))
    start = triangle.combiner.identity();
  Type type = plan.sumType();
  Expr first = convert(start, type);
  Value init = createScalar(rewriter, source.loc, first);
  bool exclusive = triangle.strict && triangle.isSquare();
  auto op = ScanOp::create(
      rewriter, source.loc, terms->source.getType(), terms->source, init,
      llvm::find(terms->indices, j) - terms->indices.begin(), exclusive,
      triangle.reversed);
  {
    OpBuilder::InsertionGuard guard(rewriter);
    Block *body = rewriter.createBlock(&op.getCombine(), {}, {type, type},
                                       {source.loc, source.loc});
    YieldOp::create(rewriter, source.loc,
                    createApply(rewriter, source.loc, plan.combiner.op, type,
                                body->getArguments()));
  }

  // Rows before the first term get none, and rows after the last get all.
  auto after = [&](AffineExpr step, bool padded) {
    return triangle.at(pool.read(op.getResult(0), terms->indices,
                                 padded ? first->attribute : nullptr),
                       pool.axis(triangle.i), column(step));
  };
  AffineExpr step = triangle.step - (triangle.strict && !exclusive);
  Expr exists = unlessKnown(source, last - step);
  Expr total = select(
      exists,
      after(step, !both(exists, unlessKnown(source, step))->isBool(true)),
      after(last, true));
  replaceWithCasts(rewriter, plan.op,
                   createResult(rewriter, plan, total, start));
}
