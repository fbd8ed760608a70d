//===- Guards.cpp - Skipping the blocks that are fully masked -------------===//

#include "Plan.h"

#include "refold/Analysis/Masks.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;
using namespace refold::softmax;

/// The least rate k of any weight, if every moment ignores a score of -inf.
static std::optional<double> slowestRate(const Plan &plan) {
  double slowest = INFINITY;
  for (const Moment &moment : plan.moments) {
    if (!moment.carried)
      continue;
    if (moment.weight && moment.lower.empty()) {
      slowest = std::min(slowest,
                         moment.weight.rate->number().value_or(0) * plan.sign);
      continue;
    }
    Expr score = substitute(plan.score, moment.point);
    Expr masked = replacePart(moment.term, score, plan.farEnd(score->type));
    if (masked != combinerOf(moment.stage)->identity())
      return std::nullopt;
  }
  return slowest > 0 ? std::optional(slowest) : std::nullopt;
}

/// Whether a score that is finite, and far from the maximum, is ignored too.
static bool ignoresFinite(const Plan &plan) {
  return slowestRate(plan) && llvm::all_of(plan.moments, [](const Moment &one) {
           return one.weight || !one.carried;
         });
}

/// Only for a plan that has a slowest rate.
static ScoreMasks masksOf(const Plan &plan) {
  auto isCheap = [&plan](Expr part) {
    return !readsPulled(plan, part, plan.statistic.identity());
  };
  return {.isCheap = isCheap,
          .maskAxes = axisBit(plan.axis),
          .sign = plan.sign,
          .rate = *slowestRate(plan),
          .readsMasks = !isCheap(plan.score),
          .approximates = plan.options.approximates()};
}

Expr softmax::isNear(const Plan &plan, Expr score, Expr maximum) {
  return masksOf(plan).isNear(score, maximum);
}

Expr softmax::liveBeforeScores(const Plan &plan, Expr runningMaximum) {
  if (!slowestRate(plan))
    return nullptr;
  Expr live = masksOf(plan).isLive(
      plan.score, ignoresFinite(plan) ? runningMaximum : nullptr);
  if (std::isnan(*plan.start()->number()))
    live = either(live, isNaN(runningMaximum));
  return live->isBool(true) ? nullptr : live;
}

Expr softmax::escapesAddedMasks(const Plan &plan) {
  using Kind = arith::AtomicRMWKind;
  if (!ignoresFinite(plan) ||
      !llvm::is_contained({Kind::maximumf, Kind::minimumf}, plan.combiner.kind))
    return nullptr;
  return masksOf(plan).escapesAddedMasks(plan.score);
}

Expr softmax::createVeto(OpBuilder &builder, const Plan &plan) {
  ExprPool &pool = plan.pool();
  Expr veto = pool.boolean(false);
  if (!plan.options.training || plan.options.approximates())
    return veto;
  Expr live = liveBeforeScores(plan, pool.argument(0, plan.score->type));
  if (!escapesAddedMasks(plan) &&
      (!live || keepsDiagonal(plan.statistic, plan.axis, live)))
    return veto;
  // Scores in memory would take as long to check as to use.
  Exprs operands;
  for (Expr scores : storedScores(plan))
    operands.append(Stage(pool, producerOf(scores)).roots());
  if (operands.empty())
    return pool.boolean(true);
  for (const Moment &moment : plan.moments)
    for (Expr access : accessesOf(moment.term))
      if (moment.weight &&
          !contains(substitute(plan.score, moment.point), access))
        operands.push_back(access);

  return createHasNonFinite(builder, plan.statistic.loc, operands);
}
