//===- Guards.cpp - Skipping the blocks that are fully masked -------------===//

#include "Plan.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;
using namespace refold::softmax;
using arith::CmpFPredicate;

/// An exponent below this is a mask. Its weight is 0 in every float type.
constexpr double maskedExponent = -5000;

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

Expr softmax::isNear(const Plan &plan, Expr score, Expr maximum) {
  ExprPool &pool = plan.pool();
  score = convert(score, maximum->type);
  Expr gap =
      plan.sign > 0 ? difference(score, maximum) : difference(maximum, score);
  return compare(CmpFPredicate::UGE, gap,
                 pool.number(gap->type, maskedExponent / *slowestRate(plan)));
}

/// Whether `x` cannot be the largest float, or its negative.
static bool isScaledDown(Expr x) {
  constexpr double most = 0.75;
  if (x->is<arith::ExtFOp>())
    return true;
  if (!x->is<arith::MulFOp, arith::DivFOp>())
    return false;
  double scale = std::abs(x->operands[1]->number().value_or(NAN));
  if (x->is<arith::DivFOp>())
    scale = 1 / scale;
  return scale <= most ||
         (x->operands[0]->is<math::TanhOp>() && scale < -maskedExponent);
}

/// x + select(c, 0, lowest)  is at most  select(c, inf, -2^100)
///
/// No finite x but the largest brings the lowest float back above that. Returns
/// null if x may be that, for any other `addend`, and for a type with the range
/// of f16.
static Expr boundOfSum(const Plan &plan, Expr x, Expr addend) {
  constexpr double far = 0x1p100;
  if (!addend->is<arith::SelectOp>() ||
      !(plan.options.approximates() || isScaledDown(x)))
    return nullptr;
  double largest =
      APFloat::getLargest(cast<FloatType>(addend->type).getFloatSemantics())
          .convertToDouble();
  Exprs operands = addend->operands;
  for (Expr &choice : llvm::drop_begin(operands))
    choice = plan.pool().number(
        addend->type,
        plan.sign *
            (choice->number() == -plan.sign * largest ? -far : INFINITY));
  return largest > far && operands[1] != operands[2]
             ? plan.pool().with(addend, operands)
             : nullptr;
}

/// False where `value` is known to be masked without computing the scores. A
/// finite fill counts as a mask only if it is far from a given `maximum`.
static Expr isLive(const Plan &plan, Expr value, Expr maximum) {
  ExprPool &pool = plan.pool();
  auto isCheap = [&](Expr part) {
    return !readsPulled(plan, part, plan.statistic.identity());
  };
  ArrayRef<Expr> operands = value->operands;
  if (std::optional<double> fill = value->number()) {
    if (value == plan.farEnd(value->type))
      return pool.boolean(false);
    return maximum && *fill * plan.sign < maskedExponent
               ? isNear(plan, value, maximum)
               : pool.boolean(true);
  }
  if (value->is<arith::ExtFOp>())
    return isLive(plan, operands[0], maximum);
  if (value->is<arith::SelectOp>() && isCheap(operands[0])) {
    Expr ifTrue = isLive(plan, operands[1], maximum);
    Expr ifFalse = isLive(plan, operands[2], maximum);
    if (ifTrue->isBool(true) || ifFalse->isBool(true))
      return ifTrue->isBool(true) ? either(operands[0], ifFalse)
                                  : either(negate(operands[0]), ifTrue);
    return either(both(operands[0], ifTrue),
                  both(negate(operands[0]), ifFalse));
  }
  // An infinity survives what follows. A finite fill may not.
  if (value->is<arith::AddFOp>()) {
    auto isLiveAddend = [&](Expr addend, Expr other) {
      Expr bound = maximum ? boundOfSum(plan, other, addend) : nullptr;
      return isLive(plan, bound ? bound : addend, bound ? maximum : nullptr);
    };
    return both(isLiveAddend(operands[0], operands[1]),
                isLiveAddend(operands[1], operands[0]));
  }
  if (value->is<arith::SubFOp, arith::TruncFOp>() ||
      (value->is<arith::MulFOp, arith::DivFOp>() &&
       std::isnormal(operands[1]->number().value_or(0)) &&
       *operands[1]->number() > 0))
    return isLive(plan, operands[0], nullptr);
  if (value->isRead() && value->uses(plan.axis) && isCheap(value) &&
      !isCheap(plan.score))
    return compare(CmpFPredicate::UNE, value, plan.farEnd(value->type));
  return pool.boolean(true);
}

Expr softmax::liveBeforeScores(const Plan &plan, Expr runningMaximum) {
  if (!slowestRate(plan))
    return nullptr;
  Expr live =
      isLive(plan, plan.score, ignoresFinite(plan) ? runningMaximum : nullptr);
  if (std::isnan(*plan.start()->number()))
    live = either(live, isNaN(runningMaximum));
  return live->isBool(true) ? nullptr : live;
}

// A mask that is added may be finite, and only the sum tells whether it masks.
// A score that is merely far from the maximum is not masked: its weight of 0
// still passes a NaN on.
Expr softmax::escapesAddedMasks(const Plan &plan) {
  using Kind = arith::AtomicRMWKind;
  auto isMask = [&](Expr addend) {
    auto mayMask = [&](Expr part) {
      double value = part->number().value_or(0) * plan.sign;
      return (part->isRead() && part->uses(plan.axis)) ||
             (std::isfinite(value) && value < maskedExponent);
    };
    return !readsPulled(plan, addend, plan.statistic.identity()) &&
           anyPart(addend, mayMask);
  };
  if (!ignoresFinite(plan) ||
      !llvm::is_contained({Kind::maximumf, Kind::minimumf}, plan.combiner.kind))
    return nullptr;
  Expr escapes = nullptr;
  walk(plan.score, [&](Expr part) {
    if (!part->is<arith::AddFOp>() ||
        llvm::count_if(part->operands, isMask) != 1)
      return;
    Expr mask = *llvm::find_if(part->operands, isMask);
    Expr isOpen = plan.options.approximates()
                      ? plan.pool().boolean(false)
                      : isNear(plan, mask, plan.pool().number(mask->type, 0));
    escapes = escapes ? both(escapes, isOpen) : isOpen;
  });
  return escapes;
}

/// Whether the masks only test indices, and leave the diagonal of a square.
/// Then some row shows what is in each column.
static bool keepsDiagonal(const Plan &plan, Expr live) {
  const Stage &rows = plan.statistic;
  return llvm::any_of(llvm::enumerate(rows.axes), [&](auto axis) {
    Indices diagonal = rows.identity();
    diagonal[axis.index()] = diagonal[plan.axis];
    return !axis.value().reduces &&
           axis.value().extent == rows.axes[plan.axis].extent &&
           substitute(live, diagonal)->isBool(true);
  });
}

Expr softmax::createVeto(OpBuilder &builder, const Plan &plan) {
  ExprPool &pool = plan.pool();
  Expr veto = pool.boolean(false);
  if (!plan.options.training || plan.options.approximates())
    return veto;
  Expr live = liveBeforeScores(plan, pool.argument(0, plan.score->type));
  if (!escapesAddedMasks(plan) && (!live || keepsDiagonal(plan, live)))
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

  llvm::SetVector<Value> arrays;
  for (Expr access : accessesOf(operands))
    if (isa<FloatType>(access->type))
      arrays.insert(access->source);
  for (Value array : arrays) {
    Stage whole = stageLike(builder, pool, plan.statistic.loc, array);
    Expr element = pool.read(array, whole.outputs[0].indices);
    Stage any = anyOver(whole, 0, whole.allAxes(), negate(isFinite(element)));
    veto = either(veto, createRead(builder, any));
  }
  return veto;
}
