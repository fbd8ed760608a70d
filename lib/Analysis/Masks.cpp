//===- Masks.cpp - Where a mask makes a value zero ------------------------===//

#include "refold/Analysis/Masks.h"

#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Formula.h"

using namespace refold;
using arith::CmpFPredicate;

/// An exponent below this is a mask. Its weight is 0 in every float type.
constexpr double maskedExponent = -5000;

/// `condition ? ifTrue : ifFalse`, in the form that a test of corners needs.
static Expr choose(Expr condition, Expr ifTrue, Expr ifFalse) {
  if (ifTrue == ifFalse)
    return ifTrue;
  if (ifTrue->isBool(true) || ifFalse->isBool(true))
    return ifTrue->isBool(true) ? either(condition, ifFalse)
                                : either(negate(condition), ifTrue);
  return either(both(condition, ifTrue), both(negate(condition), ifFalse));
}

Expr ScoreMasks::isNear(Expr score, Expr maximum) const {
  score = convert(score, maximum->type);
  Type type = maximum->type.getIntOrFloatBitWidth() < 32
                  ? Float32Type::get(score->type.getContext())
                  : maximum->type;
  if (sign < 0)
    std::swap(score, maximum);
  Expr gap = score->pool->apply<arith::SubFOp>(
      {convert(score, type), convert(maximum, type)});
  return compare(CmpFPredicate::UGE, gap,
                 score->pool->number(type, maskedExponent / rate));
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
static Expr boundOfSum(const ScoreMasks &masks, Expr x, Expr addend) {
  constexpr double far = 0x1p100;
  if (!addend->is<arith::SelectOp>() ||
      !(masks.approximates || isScaledDown(x)))
    return nullptr;
  double largest =
      APFloat::getLargest(cast<FloatType>(addend->type).getFloatSemantics())
          .convertToDouble();
  Exprs operands = addend->operands;
  for (Expr &choice : llvm::drop_begin(operands))
    choice = x->pool->number(
        addend->type,
        masks.sign *
            (choice->number() == -masks.sign * largest ? -far : INFINITY));
  return largest > far && operands[1] != operands[2]
             ? x->pool->with(addend, operands)
             : nullptr;
}

Expr ScoreMasks::isLive(Expr score, Expr maximum) const {
  ExprPool &pool = *score->pool;
  ArrayRef<Expr> operands = score->operands;
  if (std::optional<double> fill = score->number()) {
    if (*fill == -sign * INFINITY)
      return pool.boolean(false);
    return maximum && *fill * sign < maskedExponent ? isNear(score, maximum)
                                                    : pool.boolean(true);
  }
  if (score->is<arith::ExtFOp>())
    return isLive(operands[0], maximum);
  if (score->is<arith::SelectOp>() && isCheap(operands[0]))
    return choose(operands[0], isLive(operands[1], maximum),
                  isLive(operands[2], maximum));

  // An infinity survives what follows. A finite fill may not.
  if (score->is<arith::AddFOp>()) {
    auto isLiveAddend = [&](Expr addend, Expr other) {
      Expr bound = maximum ? boundOfSum(*this, other, addend) : nullptr;
      return isLive(bound ? bound : addend, bound ? maximum : nullptr);
    };
    return both(isLiveAddend(operands[0], operands[1]),
                isLiveAddend(operands[1], operands[0]));
  }
  if (score->is<arith::SubFOp, arith::TruncFOp>() ||
      (score->is<arith::MulFOp, arith::DivFOp>() &&
       std::isnormal(operands[1]->number().value_or(0)) &&
       *operands[1]->number() > 0))
    return isLive(operands[0], nullptr);
  if (readsMasks && score->isRead() && (score->axes & maskAxes) &&
      isCheap(score))
    return compare(CmpFPredicate::UNE, score,
                   pool.number(score->type, -sign * INFINITY));
  return pool.boolean(true);
}

Expr ScoreMasks::escapesAddedMasks(Expr score) const {
  ExprPool &pool = *score->pool;
  auto mayMask = [&](Expr part) {
    double value = part->number().value_or(0) * sign;
    return (part->isRead() && (part->axes & maskAxes)) ||
           (std::isfinite(value) && value < maskedExponent);
  };
  auto isMask = [&](Expr addend) {
    return isCheap(addend) && anyPart(addend, mayMask);
  };
  Expr escapes = nullptr;
  walk(score, [&](Expr part) {
    if (!part->is<arith::AddFOp>() ||
        llvm::count_if(part->operands, isMask) != 1)
      return;
    Expr mask = *llvm::find_if(part->operands, isMask);
    Expr isOpen = approximates ? pool.boolean(false)
                               : isNear(mask, pool.number(mask->type, 0));
    escapes = escapes ? both(escapes, isOpen) : isOpen;
  });
  return escapes;
}

/// The test for `weight`, which is exp(x - m) or exp2(x - m). Several terms may
/// be subtracted, as in a log-softmax, and the difference may be scaled.
static Expr mayHaveWeight(const Zeros &zeros, Expr weight) {
  ExprPool &pool = *weight->pool;
  ScoreMasks masks = zeros.masks;
  Expr score = weight->operands[0], maximum = nullptr;
  for (;; score = score->operands[0]) {
    Expr last = score->isLeaf() ? score : score->operands.back();
    double factor = last->number().value_or(0);
    if (score->is<arith::SubFOp>() && (zeros.sides & ~last->axes) &&
        masks.isCheap(last))
      maximum = maximum ? plus(maximum, convert(last, maximum->type)) : last;
    else if (!maximum && score->is<arith::MulFOp, arith::DivFOp>() &&
             std::isnormal(factor) && factor > 0)
      masks.rate *= score->is<arith::MulFOp>() ? factor : 1 / factor;
    else if (!isCast(score) || !uncast(score)->is<arith::SubFOp>())
      break;
  }
  if (!maximum)
    maximum = pool.number(score->type, 0);

  Expr live = masks.isLive(score, maximum);
  if (Expr escapes = zeros.hasScores ? masks.escapesAddedMasks(score) : nullptr)
    live = either(masks.isNear(score, maximum), escapes);
  if (!zeros.hasEmptyRows)
    return live;
  return either(live, compare(CmpFPredicate::ULE, maximum,
                              pool.number(maximum->type, -INFINITY)));
}

/// Whether `factor` may be infinite just where a mask holds, as the logarithm
/// of a masked weight is. Its product with that weight is then NaN.
static bool mayBeInfinite(Expr factor) {
  bool found = false;
  replace(factor, [&](Expr part) {
    found |=
        std::isinf(part->number().value_or(0)) ||
        (part->is<math::LogOp, math::Log2Op>() && part->axes == factor->axes);
    return !isa<FloatType>(part->type) ||
                   part->is<math::ExpOp, math::Exp2Op, math::TanhOp>()
               ? part
               : nullptr;
  });
  return found;
}

/// Whether `choice` only picks the rows that a division may be applied to. The
/// others are those that a mask has emptied, and the mask is tested anyway.
static bool guardsDivision(const Zeros &zeros, Expr choice) {
  AxisSet rows = choice->operands[0]->axes;
  return (zeros.sides & ~rows) && (zeros.sides & rows) &&
         llvm::any_of(llvm::drop_begin(choice->operands), [&](Expr quotient) {
           return quotient->is<arith::DivFOp>() &&
                  quotient->operands[1]->axes == rows;
         });
}

/// The test for `value`, given `live`, which has those of its operands.
static Expr followZeros(const Zeros &zeros, Expr value,
                        function_ref<Expr(unsigned)> live) {
  // A longer test, such as one of random bits, would cost more than it saves.
  constexpr double mostTestOps = 8;
  ExprPool &pool = *value->pool;
  ArrayRef<Expr> operands = value->operands;
  auto isTestable = [&](Expr part) {
    return !(part->axes & ~zeros.tile) && zeros.masks.isCheap(part) &&
           (accessesOf(part).empty() || countOps(part) <= mostTestOps);
  };
  if (value->isConstant())
    return pool.boolean(value->number() != 0.0);
  if (isCast(value) ||
      value->is<arith::NegFOp, math::AbsFOp, math::SqrtOp, math::TanhOp>())
    return live(0);
  if (value->is<arith::AddFOp, arith::SubFOp, arith::MaximumFOp,
                arith::MinimumFOp>())
    return either(live(0), live(1));
  if (value->is<arith::SelectOp>())
    return isTestable(operands[0]) && !guardsDivision(zeros, value)
               ? choose(operands[0], live(1), live(2))
               : either(live(1), live(2));
  if (value->is<math::ExpOp, math::Exp2Op>())
    return mayHaveWeight(zeros, value);
  if (value->is<arith::MulFOp>() && llvm::none_of(operands, mayBeInfinite))
    return both(live(0), live(1));
  if (value->is<arith::DivFOp>() && isTestable(operands[1]))
    return zeros.hasEmptyRows
               ? either(live(0), compare(CmpFPredicate::UEQ, operands[1],
                                         pool.number(value->type, 0)))
               : live(0);
  if (value->is<arith::UIToFPOp>() && operands[0]->type.isInteger(1) &&
      isTestable(value))
    return operands[0];
  if (value->isRead() && !(zeros.sides & ~value->axes) && isTestable(value))
    return compare(CmpFPredicate::UNE, value, pool.number(value->type, 0));
  return pool.boolean(true);
}

Expr Zeros::mayBeNonZero(Expr value) const {
  DenseMap<Expr, Expr> known;
  auto test = [&](auto &test, Expr part) -> Expr {
    if (Expr found = known.lookup(part))
      return found;
    Expr live = followZeros(*this, part, [&](unsigned operand) {
      return test(test, part->operands[operand]);
    });
    return known[part] = live;
  };
  return test(test, value);
}

Expr ScaledScore::scaled(Expr value) const {
  return scaling ? value->pool->with(scaling, {value, scaling->operands[1]})
                 : value;
}

double ScaledScore::scale() const {
  double constant = scaling ? scaling->operands[1]->number().value_or(NAN) : 1;
  return scaling && scaling->is<arith::DivFOp>() ? 1 / constant : constant;
}

ScaledScore refold::peelScale(Expr score, function_ref<Expr(Expr)> resolve) {
  // With less, a difference of unscaled scores could overflow and still count.
  constexpr double leastScale = 0x1p-60;
  Expr value = resolve(score);
  if (value->is<arith::MulFOp, arith::DivFOp>() && value->type.isF32())
    if (ScaledScore peeled{value->operands[0], value};
        peeled.scale() >= leastScale && peeled.scale() <= 1)
      return peeled;
  if (!value->is<arith::SelectOp>())
    return {score};
  for (unsigned kept : {1, 2}) {
    if (!std::isinf(value->operands[3 - kept]->number().value_or(0)))
      continue;
    Exprs operands = value->operands;
    ScaledScore peeled = peelScale(operands[kept], resolve);
    operands[kept] = peeled.score;
    if (peeled.scaling)
      return {value->pool->with(value, operands), peeled.scaling};
  }
  return {score};
}

bool refold::keepsDiagonal(const Stage &stage, unsigned columns, Expr live) {
  return llvm::any_of(llvm::enumerate(stage.axes), [&](auto axis) {
    Indices diagonal = stage.identity();
    diagonal[axis.index()] = diagonal[columns];
    return !axis.value().reduces &&
           axis.value().extent == stage.axes[columns].extent &&
           substitute(live, diagonal)->isBool(true);
  });
}

Expr refold::createHasNonFinite(OpBuilder &builder, Location loc,
                                ArrayRef<Expr> roots) {
  ExprPool &pool = *roots.front()->pool;
  llvm::SetVector<Value> arrays;
  for (Expr access : accessesOf(roots))
    if (isa<FloatType>(access->type))
      arrays.insert(access->source);
  Expr found = pool.boolean(false);
  for (Value array : arrays) {
    Stage whole = stageLike(builder, pool, loc, array);
    Expr element = pool.read(array, whole.outputs[0].indices);
    Stage any = anyOver(whole, 0, whole.allAxes(), negate(isFinite(element)));
    found = either(found, createRead(builder, any));
  }
  return found;
}
