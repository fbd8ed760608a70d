//===- Sum.cpp - A loop that only adds up, as a contraction ---------------===//
//
//   loop { dW = dW + h[t]^T dz[t] }  ->  dW = dW + sum_t h[t]^T dz[t]
//
// The gradient of a weight that every step uses has this form.
//
//===----------------------------------------------------------------------===//

#include "Network.h"
#include "Plan.h"

using namespace refold;
using namespace refold::recurrence;

LogicalResult recurrence::buildSum(RewriterBase &rewriter, Family &family) {
  Domain &domain = family.domain;
  ExprPool &pool = *domain.pool;
  const Plan &plan = family.plans[0];
  if (family.plans.size() > 1 || !plan.isSum() ||
      !plan.loop.getSeries().empty())
    return failure();
  Polynomial terms = plan.writes;
  for (Monomial &term : terms) {
    term.summed |= axisBit(StepAxis);
    for (Expr &part : llvm::concat<Expr>(term.factors, term.conditions)) {
      if (llvm::any_of(accessesOf(part), [&](Expr access) {
            return plan.loop.defines(access->source);
          }))
        return failure();
      part = substitute(part, pool.symbol(plan.loop.getStep()),
                        pool.axis(StepAxis));
    }
  }

  domain.axes[StepAxis].extent = plan.loop.getLength();
  rewriter.setInsertionPoint(plan.loop);
  Expr start = pool.read(plan.init(), plan.point);
  Expr total = plus(
      convert(start, plan.type()),
      Network(rewriter, domain, plan.type(), /*finite=*/true).contract(terms));
  replaceWithCasts(
      rewriter, plan.loop,
      domain.create(rewriter, plan.point, convert(total, start->type)));
  return success();
}
