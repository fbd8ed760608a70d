//===- Terms.cpp - Expanding a sum's term into moments --------------------===//
//
// Multiplies a term out into `Monomial`s, or says why it has no repair. Parts
// that do not depend on M stay whole. The score becomes p + d where it is added
// to something that does, so with f = p - M, (x - M)^2 is d^2 + 2 f d + f^2.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "refold/Analysis/IndexTests.h"
#include "llvm/Support/FormatVariadic.h"
#include <numbers>

using namespace refold;
using namespace refold::softmax;

/// Each monomial and each power costs an accumulator.
constexpr unsigned maxMonomials = 16, maxPower = 8;

/// Replaces the argument `position` with its power `n`.
static Expr raise(Expr term, unsigned position, unsigned n) {
  return replace(term, [&](Expr part) -> Expr {
    if (part->kind != ExprKind::Argument || part->position != position)
      return nullptr;
    return llvm::accumulate(Exprs(n, part), part->pool->number(part->type, 1),
                            times);
  });
}

Expr Monomial::termAt(unsigned n) const {
  return raise(term, deviationArgument, n);
}

Monomial softmax::plainMonomial(Expr term, Type type) {
  Expr one = term->pool->number(type, 1), always = term->pool->boolean(true);
  return {term, one, one, always, always};
}

/// Whether two monomials differ only in f and in the power.
static bool areAkin(const Monomial &a, const Monomial &b) {
  return a.termAt(0) == b.termAt(0) && a.exponential == b.exponential &&
         a.varying == b.varying && a.fixed == b.fixed;
}

static bool isMixed(const Polynomial &parts) {
  return llvm::any_of(
      parts, [&](const Monomial &part) { return !areAkin(part, parts[0]); });
}

/// Whether `value` rounds the score. As a polynomial it would lose that
/// rounding, which its other readers keep.
static bool rounds(Expr value) {
  return anyPart(value, [](Expr part) {
    return part->is<arith::MulFOp, arith::DivFOp>() &&
           anyPart(part, [](Expr e) { return e->kind == ExprKind::Argument; });
  });
}

/// The exponent, if `value` is a small whole power.
static std::optional<unsigned> wholePower(Expr value) {
  if (!value->is<math::PowFOp, math::FPowIOp>())
    return std::nullopt;
  Expr exponent = value->operands[1];
  for (unsigned n : llvm::seq_inclusive(1u, maxPower))
    if (exponent->number() == n ||
        (isa<IntegerType>(exponent->type) &&
         exponent->attribute == IntegerAttr::get(exponent->type, n)))
      return n;
  return std::nullopt;
}

static Expr opposite(Expr condition) {
  if (!condition->is<arith::CmpIOp>() || matchNonNegative(condition))
    return negate(condition);
  auto predicate = cast<IntegerAttr>(condition->property("predicate"));
  return compare(
      arith::invertPredicate(arith::CmpIPredicate(predicate.getInt())),
      condition->operands[0], condition->operands[1]);
}

/// `value`, with its selections the same way round as those of `model`.
static Expr orientLike(Expr model, Expr value) {
  llvm::SmallPtrSet<Expr, 4> conditions;
  walk(model, [&](Expr part) {
    if (part->is<arith::SelectOp>())
      conditions.insert(part->operands[0]);
  });
  return rewriteUp(value, [&](Expr part) {
    if (!part->is<arith::SelectOp>() || conditions.contains(part->operands[0]))
      return part;
    Expr other = opposite(part->operands[0]);
    return conditions.contains(other)
               ? select(other, part->operands[2], part->operands[1])
               : part;
  });
}

namespace {
class Expansion {
public:
  /// With `inDoubles`, everything but the exponentials is computed in f64.
  Expansion(const Plan &plan, const Follower &sum, Expr term,
            function_ref<bool(Expr)> isLate, bool inDoubles)
      : plan(plan), pool(plan.pool()), isLate(isLate), inDoubles(inDoubles),
        reduced(sum.stage.reductionAxes()),
        score(substitute(plan.score, sum.point)),
        x(pool.argument(scoreArgument, score->type)),
        wide(Float32Type::get(pool.getContext())) {
    if (inDoubles ||
        anyPart({term, score}, [](Expr part) { return part->type.isF64(); }))
      wide = Float64Type::get(pool.getContext());
    term = orientLike(score, term);
    parts = expand(term, pool.boolean(true));
    for (Monomial &part : parts) {
      part.term = convert(part.term, inDoubles ? wide : term->type);
      // Only a falling weight ensures that the large terms lie near the pivot.
      if (part.power > 1 && !part.weight.falls && !plan.isMean())
        refuse("higher moments about the {0} would cancel");
      // The terms that count may all lie nearer the mean than a pivot does.
      if (part.power > 1 && plan.isMean() && (part.term->axes & reduced))
        refuse("weighted higher moments about the {0} would cancel");
    }
    if (plan.options.approximates())
      return;
    // The source may cancel term by term, as a divergence of equal scores does.
    // A bias, which a layer norm adds before a contraction, is no such term.
    if (addsUnlikeTerms && !(plan.isMean() && sum.isContraction()))
      refuse("summed apart, the parts of its term could cancel");
    if (takesLogarithm)
      logged = withScore(term, pool.boolean(true));
    if (logged && (logged->axes & reduced))
      refuse("the logarithm of a weight is infinite where that underflows, and "
             "other factors decide what becomes of it");
  }

  Polynomial parts;
  Expr logged = nullptr;
  std::string refusal;

private:
  /// Returns a stand-in for what was refused. `{0}` names the statistic.
  Polynomial refuse(const char *reason) {
    if (refusal.empty())
      refusal = llvm::formatv(/*Validate=*/false, reason, plan.noun());
    return {constant(number(1))};
  }

  Expr number(double value) const { return pool.number(wide, value); }
  bool varies(Expr value) const {
    return (value->axes & reduced) || contains(value, x);
  }
  bool moves(Expr value) const {
    return anyPart(value, isLate) || contains(value, x);
  }
  Expr scaleOf(const Monomial &part) const {
    return divide(part.factor, part.divisor);
  }

  /// Multiplies f by `factor / divisor`.
  void scale(Monomial &part, Expr factor, Expr divisor) const {
    part.factor = times(part.factor, factor);
    part.divisor = times(part.divisor, divisor);
    if (part.masked)
      part.masked = divide(times(part.masked, factor), divisor);
  }

  Monomial constant(Expr factor) const {
    Monomial part = plainMonomial(number(1), wide);
    part.factor = convert(factor, wide);
    return part;
  }

  /// value + slope * d
  Polynomial line(Expr value, Expr slope) const {
    Monomial rise = constant(slope);
    rise.term = pool.argument(deviationArgument, wide);
    rise.power = 1;
    return {rise, constant(value)};
  }

  /// With a weight of at most 1, a product may stay in the source's type.
  /// Anything else might overflow a narrow type once f is factored out.
  Type typeFor(const Monomial &part, Type source) const {
    return part.weight.falls && part.power == 0 && !inDoubles ? source : wide;
  }

  /// `value` with the score argument in the place of the score.
  Expr withScore(Expr value, Expr guard) const {
    // A mean counts the masked scores too.
    if (plan.isMean())
      guard = pool.boolean(true);
    // Widening is exact, so `value` may hold the score from before that.
    Expr known = assume(score, guard);
    Expr narrow = unwidened(known);
    return replace(assume(value, guard), [&](Expr part) {
      return part == known || part == narrow ? convert(x, part->type) : nullptr;
    });
  }

  /// The monomials of `value`, where `guard` is known to hold.
  Polynomial expand(Expr value, Expr guard) {
    if (!known.contains({value, guard})) {
      Polynomial result = expandOnce(value, guard);
      known[{value, guard}] = result;
    }
    return known.at({value, guard});
  }

  Polynomial expandOnce(Expr value, Expr guard) {
    if (!varies(value))
      return {constant(value)};
    if (!moves(value))
      return {plainMonomial(value, wide)};
    if (value == x)
      return line(x, number(1));

    ArrayRef<Expr> operands = value->operands;
    if (value->is<arith::AddFOp, arith::SubFOp>())
      return expandSum(value, guard);
    if (value->is<math::FmaOp>())
      return expand(plus(times(operands[0], operands[1]), operands[2]), guard);
    if (value->is<arith::MulFOp>())
      return multiply(expand(operands[0], guard), expand(operands[1], guard),
                      value->type);
    if (value->is<arith::SelectOp>() && operands[2]->number() == 0.0)
      return expandMask(operands[0], operands[1], guard);
    if (value->is<arith::SelectOp>() && operands[1]->number() == 0.0)
      return expandMask(negate(operands[0]), operands[2], guard);
    if (value->is<math::ExpOp, math::Exp2Op>())
      return expandExponential(value, guard);
    if (value->is<math::LogOp, math::Log2Op>())
      return expandLogarithm(value, guard);
    if (std::optional<unsigned> n = wholePower(value))
      return expand(
          llvm::accumulate(Exprs(*n - 1, operands[0]), operands[0], times),
          guard);
    bool divides = value->is<arith::DivFOp>() &&
                   !(varies(operands[1]) && moves(operands[1]));
    if (!divides && !isCast(value) && !value->is<arith::NegFOp>())
      return refuse("the {0} is not in a polynomial times an exponential");

    Polynomial result = expand(operands[0], guard);
    for (Monomial &part : result) {
      Type type = typeFor(part, value->type);
      if (isCast(value))
        part.term = convert(part.term, type);
      else if (!divides)
        part.factor = times(part.factor, number(-1));
      else if (varies(operands[1]))
        part.term =
            divide(convert(part.term, type), convert(operands[1], type));
      else
        scale(part, number(1), convert(operands[1], wide));
    }
    return result;
  }

  void add(Polynomial &sum, const Monomial &part) {
    Monomial *like = llvm::find_if(sum, [&](const Monomial &other) {
      return other.power == part.power && areAkin(other, part);
    });
    if (like != sum.end()) {
      like->factor = plus(scaleOf(*like), scaleOf(part));
      like->divisor = number(1);
      if (like->masked && part.masked)
        like->masked = plus(like->masked, part.masked);
    } else if (sum.size() < maxMonomials && part.power <= maxPower) {
      sum.push_back(part);
    } else {
      refuse("the polynomial in the {0} is too large");
    }
  }

  Polynomial expandSum(Expr value, Expr guard) {
    Polynomial sum;
    for (auto [side, operand] : llvm::enumerate(value->operands)) {
      Expr addend = operand;
      if (varies(addend) && !moves(addend)) {
        Expr lifted = withScore(addend, guard);
        if (!(lifted->axes & reduced) && slope(lifted, x, wide) &&
            (plan.options.approximates() || !rounds(lifted)))
          addend = lifted;
        else if (!varies(value->operands[1 - side]))
          // Their sums would cancel, as those of a naive variance do.
          return refuse("the {0} is subtracted from other terms than its own");
      }
      for (Monomial part : expand(addend, guard)) {
        if (side == 1 && value->is<arith::SubFOp>())
          part.factor = times(part.factor, number(-1));
        add(sum, part);
      }
    }
    addsUnlikeTerms |= isMixed(sum);
    return sum;
  }

  /// Whether the statistic brings the leading term of `parts` into range.
  bool isNormalized(const Polynomial &parts) const {
    const Monomial &top =
        *std::ranges::max_element(parts, {}, &Monomial::power);
    return !top.weight && !top.term->isConstant() &&
           anyPart({top.factor, top.divisor}, isLate);
  }

  Polynomial multiply(const Polynomial &left, const Polynomial &right,
                      Type type) {
    if (isNormalized(left) && isNormalized(right))
      return refuse("without its scale, a power could overflow");
    if (std::min(left.size(), right.size()) > 1 &&
        (isMixed(left) || isMixed(right)))
      return refuse("multiplied out, the parts of its term would cancel");
    Polynomial product;
    for (const Monomial &a : left)
      for (const Monomial &b : right)
        add(product, multiply(a, b, type));
    return product;
  }

  /// Moves f into the exponential. Under a clamped statistic both may be far
  /// from 1, so that only their product can be squared.
  void normalize(Monomial &part) const {
    Expr scale = contains(part.factor, x)
                     ? number(1)
                     : std::exchange(part.factor, number(1));
    part.exponential = divide(times(convert(part.exponential, wide), scale),
                              std::exchange(part.divisor, number(1)));
  }

  Monomial multiply(Monomial a, Monomial b, Type source) {
    Expr masked = a.masked || b.masked ? times(b.masked ? b.masked : scaleOf(b),
                                               a.masked ? a.masked : scaleOf(a))
                                       : nullptr;
    if (a.power > 0)
      b.term = b.termAt(0);
    if (a.weight && b.weight) {
      if (a.weight.baseTwo != b.weight.baseTwo || !a.weight.falls ||
          !b.weight.falls)
        return refuse("two unlike exponentials depend on the {0}")[0];
      b.term = raise(b.term, weightArgument, 0);
      a.weight.rate = plus(a.weight.rate, b.weight.rate);
      normalize(a);
      normalize(b);
      a.exponential = times(a.exponential, b.exponential);
    } else if (b.weight) {
      a.weight = b.weight;
      a.exponential = b.exponential;
    }
    a.power += b.power;
    Type type = typeFor(a, source);
    a.term = times(convert(a.term, type), convert(b.term, type));
    scale(a, b.factor, b.divisor);
    a.masked = masked;
    a.varying = both(a.varying, b.varying);
    a.fixed = both(a.fixed, b.fixed);
    return a;
  }

  /// Whether the statistic ignores the scores for which `condition` fails.
  bool ignoresWithout(Expr condition) const {
    return score->is<arith::SelectOp>() && score->operands[0] == condition &&
           score->operands[2]->number() == -plan.sign * INFINITY;
  }

  /// Whether `part` is a bare weight, whose score the same condition masks.
  bool vanishesWithout(const Monomial &part, Expr condition) const {
    return part.weight.falls && part.term->kind == ExprKind::Argument &&
           part.power == 0 && ignoresWithout(condition);
  }

  Polynomial expandMask(Expr condition, Expr kept, Expr guard) {
    if (varies(condition) && moves(condition))
      return refuse("a mask on the terms depends on the {0}");
    Polynomial result = expand(kept, both(guard, condition));
    for (Monomial &part : result) {
      // A masked score may be the pivot for a while, and the repair then takes
      // the weight that the source has masked out.
      if (part.weight && !part.weight.falls && varies(condition) &&
          !ignoresWithout(condition))
        return refuse("the sign of the exponent's scale is not known to be "
                      "safe for the terms that are masked out");
      // It would take a flag for each mask to tell a 0 from a 0 / 0.
      if (part.masked && !part.masked->isConstant() && varies(condition) &&
          part.varying != condition)
        return refuse("its terms are masked both before and after a factor "
                      "that depends on the {0}");
      Expr &known = varies(condition) ? part.varying : part.fixed;
      known = both(known, condition);
      part.masked = part.masked && !varies(condition)
                        ? select(condition, part.masked, number(0))
                        : number(0);
      if (varies(condition) && !vanishesWithout(part, condition))
        part.term =
            select(condition, part.term, pool.number(part.term->type, 0));
    }
    return result;
  }

  Polynomial expandExponential(Expr value, Expr guard) {
    if (plan.isMean())
      return refuse("a mean does not bound an exponent");
    Expr exponent = withScore(value->operands[0], guard);
    if (!contains(exponent, x))
      return refuse("the exponent does not hold the terms of the {0}");
    if (exponent->axes & reduced)
      return refuse("the exponent has a part that varies along the sum, and "
                    "that the {0} does not bound");

    Type type =
        value->type.isF64() ? value->type : Float32Type::get(pool.getContext());
    Expr rate = slope(exponent, x, type);
    if (!rate)
      return refuse("the exponent is not linear in the terms of the {0}");
    if (anyPart(rate, isLate))
      return refuse("the scale of the exponent depends on the {0}");
    bool falls = rate->number().value_or(0) * plan.sign > 0;
    // A partial sum is safe from overflow if the running maximum bounds its
    // exponents, or if they lie between 0 and the source's own.
    if (!falls && !anyPart(exponent, [&](Expr read) {
          return read->isRead() && read->source.getDefiningOp() == plan.op &&
                 read->type == x->type && isDifference(exponent, x, read);
        }))
      return refuse("the sign of the exponent's scale is not known to be safe");
    Monomial part = plainMonomial(
        convert(pool.argument(weightArgument, type), value->type), wide);
    part.weight = {rate, value->is<math::Exp2Op>(), falls};
    part.exponential = pool.with(value, {exponent});
    return {part};
  }

  /// log(f * exp(k * x + c))  ->  log(f * exp(k * p + c)) + k * d
  Polynomial expandLogarithm(Expr value, Expr guard) {
    Polynomial inside = expand(value->operands[0], guard);
    const Monomial &part = inside[0];
    if (inside.size() != 1 || !part.weight || part.power > 0 ||
        !part.fixed->isBool(true) || anyPart(part.term, [](Expr e) {
          return !isCast(e) && e->kind != ExprKind::Argument;
        }))
      return refuse("the {0} is in a logarithm of more than an exponential");
    if (!part.weight.falls && !plan.options.approximates())
      return refuse("a weight in a logarithm may overflow");
    takesLogarithm = true;
    auto unit = [](bool two) { return two ? std::numbers::ln2 : 1; };
    Expr atPivot = times(scaleOf(part), convert(part.exponential, wide));
    return line(pool.apply(*value->name, wide, {atPivot}),
                times(convert(part.weight.rate, wide),
                      number(unit(part.weight.baseTwo) /
                             unit(value->is<math::Log2Op>()))));
  }

  const Plan &plan;
  ExprPool &pool;
  function_ref<bool(Expr)> isLate;
  bool inDoubles, addsUnlikeTerms = false, takesLogarithm = false;
  AxisSet reduced;
  Expr score, x;
  /// The type of f, and of the terms that are not just weighted.
  Type wide;
  DenseMap<std::pair<Expr, Expr>, Polynomial> known;
};
} // namespace

/// Whether `term` has a factor a_j besides its masks.
static bool hasData(Expr term) {
  return term->is<arith::SelectOp>()
             ? hasData(term->operands[1]) || hasData(term->operands[2])
         : term->isLeaf() || term->kind == ExprKind::Gather
             ? term->axes != 0
             : llvm::any_of(term->operands, hasData);
}

/// Whether the moments of `part` could cancel or overflow, in the type of the
/// source's sum, where that does not.
static bool isDelicate(const Plan &plan, const Follower &sum,
                       const Monomial &part) {
  if (part.power == 0)
    // While the pivot is itself a masked score, each masked term has weight 1.
    return !sum.isContraction() && hasData(part.term);
  // The terms that count lie near a mean, or near the top of falling weights.
  return hasData(part.term) ||
         !(plan.isMean() || (part.weight.falls && part.power == 1));
}

llvm::Error softmax::expandTerm(const Plan &plan, Follower &sum, Expr term,
                                function_ref<bool(Expr)> isLate) {
  auto expandIn = [&](bool doubles) -> llvm::Error {
    Expansion expansion(plan, sum, term, isLate, doubles);
    sum.parts = expansion.parts;
    sum.logged = expansion.logged;
    return expansion.refusal.empty()
               ? llvm::Error::success()
               : llvm::createStringError(expansion.refusal);
  };
  if (llvm::Error error = expandIn(/*doubles=*/false))
    return error;
  if (plan.options.approximates() ||
      llvm::none_of(sum.parts, [&](const Monomial &part) {
        return isDelicate(plan, sum, part);
      }))
    return llvm::Error::success();
  if (term->type.isF64())
    return llvm::createStringError(
        "its moments could cancel or overflow, and no type is wider than f64");
  return expandIn(/*doubles=*/true);
}
