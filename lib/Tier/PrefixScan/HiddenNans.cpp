//===- HiddenNans.cpp - Keeping the NaNs that a mask lets through ---------===//
//
// Multiplying by a mask or adding one does not remove a NaN: 0 * NaN is NaN. So
// one bad column spoils every row of the source, but only the later rows of a
// scan. The backward pass still meets the NaN, and a finite loss would hide
// that. So under `training` the earlier rows are made NaN too.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "refold/Analysis/Formula.h"

using namespace refold;
using namespace refold::scan;

/// A decay may overflow in masked columns, so each row tests the farthest one.
static void keepOverflow(Plan &plan, Expr hidden) {
  const Triangle &triangle = plan.triangle();
  auto isSquareRead = [&](Expr part) {
    return part->source && triangle.usesBoth(part);
  };
  if (!plan.weight || !triangle.isSquare())
    return;
  walk(hidden, [&](Expr part) {
    if (!part->is<math::ExpOp, math::Exp2Op, math::PowFOp, math::FPowIOp>() ||
        !triangle.usesBoth(part) || anyPart(part, isSquareRead))
      return;
    Expr farthest = triangle.at(part, plan.pool().axis(triangle.i),
                                triangle.steps().second);
    if (!(farthest->axes & triangle.source.reductionAxes()))
      plan.outer.push_back(flawOf({farthest}, triangle.term->type));
  });
}

/// Adds the test of whether `isBad` holds for any column of `domain`.
static void addSpoiler(Plan &plan, const Stage &domain, Expr isBad) {
  if (isBad->uses(plan.triangle().j))
    plan.spoilers.push_back(anyOver(domain, isBad->axes & domain.parallelAxes(),
                                    isBad->axes & domain.reductionAxes(),
                                    isBad));
}

/// Tests the column's side of each contraction in `factor`, such as the keys.
static void addContractions(Plan &plan, Expr factor) {
  const Triangle &triangle = plan.triangle();
  // Another mask may select the bad column away.
  if (anyPart(factor, [](Expr part) { return part->is<arith::SelectOp>(); }))
    return;
  for (Expr read : readsOf(factor)) {
    Stage domain = triangle.source;
    std::optional<Accumulator> sum = openSum(domain, read);
    if (!sum || !triangle.usesBoth(read) || !sum->term->is<arith::MulFOp>())
      continue;
    for (Expr side : sum->term->operands)
      if (!side->uses(triangle.i))
        addSpoiler(plan, domain, negate(isFinite(side)));
  }
}

void scan::keepHiddenNans(Plan &plan) {
  const Triangle &triangle = plan.triangle();
  const Combiner &combiner = triangle.combiner;
  Type type = triangle.term->type;
  if (!isa<FloatType>(type))
    return;
  Expr hidden = assumeNonNegative(triangle.term, -triangle.test() - 1);
  if (!hidden->uses(triangle.i))
    return addSpoiler(plan, triangle.source,
                      isNaN(combiner(combiner.identity(), hidden)));
  keepOverflow(plan, hidden);
  for (Factor factor : Separator(plan.separator).factorsOf(hidden)) {
    if (!factor.value->uses(triangle.i))
      addSpoiler(plan, triangle.source, isNaN(flawOf(factor, type).value));
    else if (!factor.divides)
      addContractions(plan, factor.value);
  }
}

// A row that has seen the bad column keeps its own infinity.
Expr scan::spoil(OpBuilder &builder, const Plan &plan, Expr total) {
  ExprPool &pool = plan.pool();
  if (plan.spoilers.empty())
    return total;
  Expr isSpoilt = pool.boolean(false);
  for (const Stage &any : plan.spoilers)
    isSpoilt = either(isSpoilt, createRead(builder, any));
  return select(both(isSpoilt, isFinite(total)), pool.number(total->type, NAN),
                total);
}
