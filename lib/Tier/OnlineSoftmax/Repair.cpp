//===- Repair.cpp - Moving moments from one pivot to another --------------===//

#include "Plan.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include <numbers>

using namespace refold;
using namespace refold::softmax;
using arith::CmpFPredicate;

Expr softmax::startOf(const Combiner &combiner) {
  return combiner.kind == arith::AtomicRMWKind::addf
             ? combiner.op->pool->number(combiner.op->type, 0)
             : combiner.identity();
}

Expr softmax::finitePart(Expr value) {
  return select(isFinite(value), value, value->pool->number(value->type, 0));
}

Expr softmax::difference(Expr left, Expr right, Type wanted) {
  ExprPool &pool = *left->pool;
  Type type = wanted && wanted.isF64() ? wanted : left->type;
  if (!type.isF64())
    type = Float32Type::get(pool.getContext());
  return pool.apply<arith::SubFOp>({convert(left, type), convert(right, type)});
}

static Expr exponentOf(Weight weight, Expr score, Expr pivot) {
  return score->pool->apply<arith::MulFOp>(
      {convert(difference(score, pivot), weight.rate->type), weight.rate});
}

/// Whether the term with the largest weight may be 0, as it is in an entropy.
static bool faintWeightsShow(const Plan &plan) {
  return !plan.options.approximates() &&
         llvm::any_of(plan.followers, [](const Follower &sum) {
           return llvm::any_of(sum.parts, [&](const Monomial &part) {
             return part.weight &&
                    (part.power > 0 ||
                     part.term->type != sum.stage.terms()[0]->type);
           });
         });
}

// Beside a largest weight of 1, the last bit and the denormals of the others do
// not show. `afn` lets a back end drop them.
Expr softmax::weightOf(const Plan &plan, Weight weight, Expr score,
                       Expr pivot) {
  ExprPool &pool = *score->pool;
  Expr exponent = exponentOf(weight, score, pivot);
  Expr value = weight.baseTwo ? pool.apply<math::Exp2Op>({exponent})
                              : pool.apply<math::ExpOp>({exponent});
  return weight.falls && !faintWeightsShow(plan)
             ? withFlags(value, arith::FastMathFlags::afn)
             : value;
}

/// The weight as a `wide`. Scores that rise slowly rescale a sum by nearly 1
/// again and again, so the error has to be small beside the distance from 1.
static Expr widenedWeight(const Plan &plan, Weight weight, Expr score,
                          Expr pivot, Type wide) {
  ExprPool &pool = *score->pool;
  Type type = weight.rate->type;
  Expr exponent = pool.apply<arith::MulFOp>(
      {exponentOf(weight, score, pivot),
       pool.number(type, weight.baseTwo ? std::numbers::ln2 : 1)});
  Expr nearOne = pool.apply<arith::AddFOp>(
      {convert(pool.apply<math::ExpM1Op>({exponent}), wide),
       pool.number(wide, 1)});
  return select(compare(CmpFPredicate::OGT, exponent, pool.number(type, -0.5)),
                nearOne, convert(weightOf(plan, weight, score, pivot), wide));
}

// Before any finite term the sum is relative to 0, and is 0 or not finite.
Expr softmax::rescaling(const Plan &plan, Weight weight, Expr from, Expr pivot,
                        Type state) {
  ExprPool &pool = plan.pool();
  Expr started = compare(CmpFPredicate::ONE, from,
                         pool.number(from->type, -plan.sign * INFINITY));
  Expr factor = state.isF64() && !weight.rate->type.isF64()
                    ? widenedWeight(plan, weight, from, pivot, state)
                    : weightOf(plan, weight, from, pivot);
  return select(started, factor, pool.number(factor->type, 1));
}

// Where a lower moment is not finite, s_n is not either. About an extreme, s_n
// alone has the source's sign. A score may change sides of a mean, and then the
// two infinities meet as NaN.
Expr softmax::asLowerMoment(const Plan &plan, Expr value) {
  return plan.isMean() ? value : finitePart(value);
}

// Horner's rule, on states that are rescaled already, multiplies a huge shift
// only by zeros.
Expr softmax::repair(const Plan &plan, unsigned moment,
                     function_ref<Expr(unsigned)> state, Expr rescaling,
                     Expr shift) {
  ExprPool &pool = plan.pool();
  auto times = [&](Expr value, Expr factor) {
    return factor ? pool.apply<arith::MulFOp>(
                        {value, convert(factor, value->type)})
                  : value;
  };
  ArrayRef<unsigned> lower = plan.moments[moment].lower;
  Expr below = nullptr;
  auto plusBelow = [&](Expr value) {
    return below ? pool.apply<arith::AddFOp>({value, times(below, shift)})
                 : value;
  };
  double choices = 1;
  for (auto [i, number] : llvm::enumerate(lower)) {
    Expr value = times(asLowerMoment(plan, state(number)), rescaling);
    below = plusBelow(times(value, pool.number(value->type, choices)));
    choices = choices * double(lower.size() - i) / double(i + 1);
  }
  return plusBelow(times(state(moment), rescaling));
}

Expr softmax::join(const Plan &plan, std::array<Expr, 2> runs,
                   function_ref<Expr(unsigned)> count) {
  if (!plan.isMean())
    return plan.combiner(runs[0], runs[1]);
  ExprPool &pool = plan.pool();
  Expr share = pool.apply<arith::DivFOp>(
      {count(1), pool.apply<arith::AddFOp>({count(0), count(1)})});
  Expr step = pool.apply<arith::MulFOp>(
      {difference(runs[1], runs[0]), convert(share, runs[0]->type)});
  return finitePart(pool.apply<arith::AddFOp>({runs[0], step}));
}

Expr softmax::bindTerm(Expr term, Expr score, Expr weight, Expr pivot) {
  return replace(term, [&](Expr part) -> Expr {
    if (part->kind != ExprKind::Argument)
      return nullptr;
    return convert(part->position == scoreArgument ? score
                   : part->position == weightArgument
                       ? weight
                       : difference(score, pivot, part->type),
                   part->type);
  });
}
