//===- Repair.cpp - Moving moments from one pivot to another --------------===//
//
// For a variance, k = 0 and the repair is s_2' = s_2 + 2 * e * s_1 + e^2 * s_0.
// The scores [1, 3] have the mean 2, and s = (2, 0, 2). If the mean moves to 4,
// e = -2 and s_2' = 2 + 0 + 8, which is (1 - 4)^2 + (3 - 4)^2.
//
//===----------------------------------------------------------------------===//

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
  return times(convert(difference(score, pivot), weight.rate->type),
               weight.rate);
}

/// Whether tiny weights can decide a result. They can if the term with the
/// largest weight may be 0, as it is in an entropy.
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

// The largest weight is 1, so the last bit and the denormals of the others do
// not affect the sum. `afn` lets a back end drop them.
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

/// The weight in the type `wide`. Slowly rising scores rescale a sum by nearly
/// 1 many times, and the errors would add up. So this uses expm1 near 1.
static Expr widenedWeight(const Plan &plan, Weight weight, Expr score,
                          Expr pivot, Type wide) {
  ExprPool &pool = *score->pool;
  Type type = weight.rate->type;
  Expr exponent =
      times(exponentOf(weight, score, pivot),
            pool.number(type, weight.baseTwo ? std::numbers::ln2 : 1));
  Expr nearOne = plus(convert(pool.apply<math::ExpM1Op>({exponent}), wide),
                      pool.number(wide, 1));
  return select(compare(CmpFPredicate::OGT, exponent, pool.number(type, -0.5)),
                nearOne, convert(weightOf(plan, weight, score, pivot), wide));
}

// Until a finite score arrives, the sum is 0 or not finite, and is not scaled.
Expr softmax::rescaling(const Plan &plan, Weight weight, Expr from, Expr pivot,
                        Type state) {
  ExprPool &pool = plan.pool();
  Expr started = compare(CmpFPredicate::ONE, from, plan.farEnd(from->type));
  Expr factor = state.isF64() && !weight.rate->type.isF64()
                    ? widenedWeight(plan, weight, from, pivot, state)
                    : weightOf(plan, weight, from, pivot);
  return select(started, factor, pool.number(factor->type, 1));
}

// If a lower moment is not finite, neither is s_n. With a maximum or a minimum,
// s_n already has the source's sign, so the lower one is dropped. A mean may
// move past a score, and then the two infinities have to meet as NaN.
Expr softmax::asLowerMoment(const Plan &plan, Expr value) {
  return plan.isMean() ? value : finitePart(value);
}

// Rescales first, and then applies Horner's rule. After a huge shift the
// rescaled states are 0, so no power of the shift can overflow.
Expr softmax::repair(const Plan &plan, unsigned moment,
                     function_ref<Expr(unsigned)> state, Expr rescaling,
                     Expr shift) {
  ExprPool &pool = plan.pool();
  auto scaled = [&](Expr value, Expr factor) {
    return factor ? times(value, convert(factor, value->type)) : value;
  };
  ArrayRef<unsigned> lower = plan.moments[moment].lower;
  Expr below = nullptr;
  auto plusBelow = [&](Expr value) {
    return below ? plus(value, scaled(below, shift)) : value;
  };
  double choices = 1;
  for (auto [i, number] : llvm::enumerate(lower)) {
    Expr value = scaled(asLowerMoment(plan, state(number)), rescaling);
    below = plusBelow(scaled(value, pool.number(value->type, choices)));
    choices = choices * double(lower.size() - i) / double(i + 1);
  }
  return plusBelow(scaled(state(moment), rescaling));
}

Expr softmax::join(const Plan &plan, std::array<Expr, 2> runs,
                   function_ref<Expr(unsigned)> count) {
  if (!plan.isMean())
    return plan.combiner(runs[0], runs[1]);
  Expr share = divide(count(1), plus(count(0), count(1)));
  Expr step =
      times(difference(runs[1], runs[0]), convert(share, runs[0]->type));
  return finitePart(plus(runs[0], step));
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
