//===- Finish.cpp - From the moments to the source's results --------------===//

#include "Plan.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;
using namespace refold::softmax;

Expr softmax::shareParts(OpBuilder &builder, const Stage &domain, Expr term) {
  return replace(term, [&](Expr part) -> Expr {
    if (part->axes == term->axes)
      return nullptr;
    // A matrix unit widens and multiplies at once, so keep those together.
    if (part->is<arith::ExtFOp>())
      return nullptr;
    // Keep index tests inline too, so that unmasked blocks can drop them.
    if (part->type.isInteger(1) && accessesOf(part).empty())
      return part;
    return part->isLeaf() || part->kind == ExprKind::Gather
               ? part
               : domain.materialize(builder, part);
  });
}

/// Creates what `stage` computes, given the combination of all its terms.
static Value createResult(OpBuilder &builder, Stage stage, Expr total) {
  Accumulator accumulator = stage.accumulators[0];
  stage.outputs[0].value =
      bind(stage.outputs[0].value,
           bind(accumulator.combine, {accumulator.init, total}));
  return stage.build(builder).getResult(0);
}

namespace {
class Totals {
public:
  Totals(OpBuilder &builder, const Plan &plan, Expr running)
      : builder(builder), plan(plan), pool(plan.pool()), running(running) {}

  /// The combination of all the terms of `follower`.
  Expr of(const Follower &follower) {
    Type type = follower.stage.accumulators[0].term->type;
    if (follower.followsExtreme)
      return replacePart(follower.parts[0].term,
                         substitute(plan.score, follower.point),
                         substitute(running, follower.point));
    if (follower.isSibling)
      return convert(valueOf(follower.parts[0].moment, nullptr), type);
    Expr total = nullptr;
    for (const Monomial &part : follower.parts) {
      Expr share = shareOf(follower, part);
      total = total ? plus(total, share) : share;
    }
    total = convert(total, type);
    if (!follower.logged)
      return total;
    Expr faintest = bind(follower.logged, valueOf(follower.farthest, nullptr));
    return select(both(hasTerms(follower), negate(isFinite(faintest))),
                  faintest, total);
  }

private:
  Expr shareOf(const Follower &sum, const Monomial &part) {
    Expr m = running ? substitute(running, sum.point) : nullptr;
    Expr share = valueOf(part.moment, part.exponential);
    if (llvm::any_of(sum.parts, [&](const Monomial &other) {
          return llvm::is_contained(plan.moments[other.moment].lower,
                                    part.moment);
        }))
      share = asLowerMoment(plan, share);
    share = convert(share, part.factor->type);
    auto atPivot = [&](Expr f) { return m ? bind(f, finitePart(m)) : f; };
    Expr factor = atPivot(part.factor), divisor = atPivot(part.divisor);
    // If the source clamps the statistic, the exponential and its normalizer
    // may both be far from 1. Dividing them first keeps the result in range.
    if (part.weight && plan.moments[part.moment].state) {
      Expr weight = sum.stage.materialize(
          builder, convert(bind(part.exponential, m), share->type));
      if (divisor->isConstant())
        factor = times(weight, factor);
      else
        divisor = divide(divisor, weight);
    }
    auto once = [&](Expr value) {
      return value->isLeaf() || value->axes == sum.stage.parallelAxes()
                 ? value
                 : sum.stage.materialize(builder, value);
    };
    factor = once(factor);
    share = divide(times(share, factor), once(divisor));
    Expr zero = pool.number(share->type, 0);
    Expr shows =
        part.flag ? both(part.fixed, valueOf(*part.flag, nullptr)) : part.fixed;
    share = select(shows, share, part.masked ? atPivot(part.masked) : zero);
    return select(hasTerms(sum), share, zero);
  }

  Expr hasTerms(const Follower &sum) {
    Expr any = pool.boolean(true);
    for (const Axis &axis : sum.stage.axes)
      if (axis.reduces)
        any = both(any, nonNegative(pool, pool.symbol(axis.extent) - 1));
    return any;
  }

  /// In a pass of its own, a moment is weighted with the source's
  /// `exponential`.
  Expr valueOf(unsigned number, Expr exponential) {
    const Moment &moment = plan.moments[number];
    const Stage &stage = moment.stage;
    if (moment.state)
      return pool.read(moment.state, stage.indicesOf(stage.parallelAxes()));
    Expr score = substitute(plan.score, moment.point);
    Expr term = bindTerm(
        moment.term, score, exponential ? bind(exponential, score) : nullptr,
        running ? finitePart(substitute(running, moment.point)) : nullptr);
    Combiner combiner = *combinerOf(stage);
    Stage alone = reductionOver(
        stage, term->axes & stage.parallelAxes(), stage.reductionAxes(),
        combiner.accumulate(startOf(combiner),
                            shareParts(builder, stage, term)));
    return createRead(builder, alone);
  }

  OpBuilder &builder;
  const Plan &plan;
  ExprPool &pool;
  Expr running;
};
} // namespace

void softmax::finish(PatternRewriter &rewriter, const Plan &plan,
                     Value running) {
  const Stage &rows = plan.statistic;
  Expr m = running
               ? plan.pool().read(running, rows.indicesOf(rows.parallelAxes()))
               : nullptr;
  SmallVector<std::pair<Operation *, Value>> results;
  if (m && !plan.isMean())
    results.emplace_back(plan.op, createResult(rewriter, rows, m));
  Totals totals(rewriter, plan, m);
  for (const Follower &follower : plan.followers)
    results.emplace_back(follower.op, createResult(rewriter, follower.stage,
                                                   totals.of(follower)));

  // Readers of the statistic may have stood before the last of the sums.
  Block *block = plan.op->getBlock();
  for (auto [old, result] : results)
    rewriter.replaceAllOpUsesWith(
        old, castTo(rewriter, result, old->getResultTypes()[0]));
  for (Operation *old : llvm::make_first_range(results))
    rewriter.eraseOp(old);
  restoreOrder(block);
}
