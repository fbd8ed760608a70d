//===- Moments.cpp - Listing the accumulators that the pass needs ---------===//

#include "Plan.h"
#include "refold/Analysis/IndexTests.h"

using namespace refold;
using namespace refold::softmax;

static bool areEqual(const Moment &a, const Moment &b) {
  auto isSame = [](const Axis &left, const Axis &right) {
    return left.extent == right.extent && left.reduces == right.reduces;
  };
  return a.term == b.term && a.weight == b.weight && a.point == b.point &&
         a.stage.accumulators[0].combine == b.stage.accumulators[0].combine &&
         std::ranges::equal(a.stage.axes, b.stage.axes, isSame);
}

static unsigned intern(Plan &plan, const Moment &moment) {
  Moment *known = llvm::find_if(
      plan.moments, [&](const Moment &one) { return areEqual(one, moment); });
  if (known == plan.moments.end())
    known = &plan.moments.emplace_back(moment);
  known->carried |= moment.carried;
  return known - plan.moments.begin();
}

/// Interns s_0 to s_n, and returns the last.
static unsigned internPowers(Plan &plan, const Follower &follower,
                             const Monomial &part) {
  Moment moment{follower.stage, follower.point, nullptr, part.weight};
  if (Type type = part.term->type; type != moment.stage.inits()[0]->type)
    moment.stage.accumulators = {
        accumulateWith<arith::AddFOp>(plan.pool().number(type, 0), part.term)};
  // Do not carry a contraction that has no use for the scores, such as that of
  // a bias or of another softmax. It is faster alone.
  moment.carried =
      part.needsRepair() || follower.isSibling ||
      (follower.isContraction()
           ? contains(part.term, substitute(plan.score, follower.point))
           : !(plan.longAxes(follower.point) & ~part.term->axes));
  for (unsigned n : llvm::seq_inclusive(0u, part.power)) {
    moment.term = part.termAt(n);
    moment.lower.push_back(intern(plan, moment));
  }
  return moment.lower.back();
}

/// Whether the indices show that `guard` holds for some term of each sum that
/// has any. The candidates are both ends of `axis`, and the edges of the mask.
static bool alwaysLeavesTerm(const Stage &sum, unsigned axis, Expr guard) {
  ExprPool &pool = *sum.pool;
  AffineExpr own = pool.axis(axis), last = extremesOf(own, sum).second;
  Indices edges;
  walk(guard, [&](Expr part) {
    if (AffineExpr test = matchNonNegative(part);
        test && std::abs(coefficientOf(test, axis)) == 1)
      edges.push_back(pool.simplify(own - test * coefficientOf(test, axis)));
  });
  auto holdsAt = [&](AffineExpr term, Expr condition) {
    Indices point = sum.identity();
    point[axis] = term;
    return replace(substitute(condition, point),
                   [&](Expr part) {
                     AffineExpr test = matchNonNegative(part);
                     return test ? unlessKnown(sum, test) : nullptr;
                   })
        ->isBool(true);
  };
  Expr inside = both(nonNegative(pool, own), nonNegative(pool, last - own));
  return holdsAt(own * 0, guard) || holdsAt(last, guard) ||
         llvm::any_of(edges, [&](AffineExpr edge) {
           return holdsAt(edge, both(guard, inside));
         });
}

/// Interns whether `guard` holds for any term of `sum`.
static unsigned internFlag(Plan &plan, const Follower &sum, Expr guard) {
  AxisSet kept = guard->axes & sum.stage.parallelAxes();
  Moment flag{anyOver(sum.stage, kept, sum.stage.reductionAxes(), guard),
              sum.point, guard};
  for (auto [position, axis] : llvm::enumerate(flag.stage.axes))
    axis.reduces = !(kept & axisBit(position));
  flag.carried = readsPulled(plan, guard, sum.point);
  return intern(plan, flag);
}

/// Interns the score of `sum` that has the least weight.
static unsigned internFarthest(Plan &plan, const Follower &sum) {
  Expr score = substitute(plan.score, sum.point);
  Moment farthest{sum.stage, sum.point, score};
  farthest.stage.accumulators = {
      (plan.sign > 0 ? accumulateWith<arith::MinimumFOp>
                     : accumulateWith<arith::MaximumFOp>)(score, score)};
  farthest.carried = true;
  return intern(plan, farthest);
}

/// sum_j x_j  =  sum_j d_j + p * sum_j 1
static Follower sumOfScores(const Plan &plan) {
  ExprPool &pool = plan.pool();
  Type type = plan.score->type;
  Monomial rise = plainMonomial(pool.argument(deviationArgument, type), type);
  Monomial level = plainMonomial(pool.number(type, 1), type);
  rise.power = 1;
  level.factor = pool.argument(scoreArgument, type);
  return {plan.op, plan.statistic, plan.statistic.identity(), {rise, level}};
}

/// any_j(x_j != -inf)  is  M != -inf,  and  all_j(x_j == -inf)  is  M == -inf
///
/// That takes a maximum which keeps a NaN, over the same terms.
static bool followsExtreme(const Plan &plan, const Follower &sibling) {
  using Kind = arith::AtomicRMWKind;
  using arith::CmpFPredicate;
  if (!sibling.isSibling || sibling.isContraction() ||
      !llvm::is_contained({Kind::maximumf, Kind::minimumf}, plan.combiner.kind))
    return false;
  for (auto [axis, index] : llvm::zip(plan.statistic.axes, sibling.point)) {
    std::optional<unsigned> own = asAxis(index);
    if (!own || llvm::count(sibling.point, index) > 1 ||
        sibling.stage.axes[*own].reduces != axis.reduces ||
        sibling.stage.axes[*own].extent != axis.extent)
      return false;
  }
  Expr score = substitute(plan.score, sibling.point),
       far = plan.farEnd(score->type), term = sibling.parts[0].term;
  Expr isFar = compare(CmpFPredicate::OEQ, score, far);
  Kind kind = combinerOf(sibling.stage)->kind;
  return kind == Kind::andi
             ? term == isFar
             : kind == Kind::ori &&
                   (term == negate(isFar) ||
                    term == compare(CmpFPredicate::UNE, score, far));
}

void softmax::collectMoments(Plan &plan) {
  if (plan.isMean() && plan.needsRepair())
    plan.followers.insert(plan.followers.begin(), sumOfScores(plan));
  for (Follower &follower : plan.followers) {
    follower.followsExtreme = followsExtreme(plan, follower);
    if (!follower.followsExtreme)
      for (Monomial &part : follower.parts)
        part.moment = internPowers(plan, follower, part);
  }
  for (Follower &follower : plan.followers)
    if (follower.logged)
      follower.farthest = internFarthest(plan, follower);
  for (Follower &follower : plan.followers)
    for (Monomial &part : follower.parts)
      if (!alwaysLeavesTerm(follower.stage, *asAxis(follower.point[plan.axis]),
                            part.varying))
        part.flag = internFlag(plan, follower, part.varying);
}
