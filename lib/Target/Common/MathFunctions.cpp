//===- MathFunctions.cpp - Scalar functions as vector arithmetic ----------===//
//
// The polynomials are minimax fits on the ranges that their comments give,
// lowest power first.
//
//===----------------------------------------------------------------------===//

#include "refold/Target/Common/Arithmetic.h"
#include "refold/Target/Common/Float.h"
#include <numbers>

using namespace refold;
using arith::CmpFPredicate;

namespace {
/// x = n ln 2 + r, with |r| <= ln 2 / 2.
struct Reduced {
  /// n plus an offset, which is mostly the bias, in the low bits.
  Expr biased;
  Float r;
};
} // namespace

constexpr double ln2 = std::numbers::ln2, ln2High = float(ln2);
constexpr int32_t mantissaBits = 23, bias = 127;

static Reduced reduce(Float x, bool baseTwo, bool exact,
                      int32_t offset = bias) {
  // Adding this rounds to an integer, and leaves that in the low bits.
  float rounder = 0x1.8p23f + float(offset);
  Float shifted = baseTwo ? x + rounder : x.fma(std::numbers::log2e, rounder);
  Float n = shifted - rounder;
  if (baseTwo)
    return {shifted.bits(), (x - n) * ln2};
  Float r = n.fma(-ln2High, x);
  return {shifted.bits(), exact ? n.fma(ln2High - ln2, r) : r};
}

/// 2^n, which is 0 for n = -127 and infinite for n = 128.
static Float power(Float like, Expr biased) {
  return like.fromBits(integer<arith::ShLIOp>(biased, mantissaBits));
}

/// (e^r - 1) / r for |r| <= ln 2 / 2.
constexpr double quotientCoefficients[] = {
    1, 0.49999997, 0.166665435, 0.0416672006, 0.00836658012, 0.00138825097};

static Float expm1Quotient(Float r) {
  return r.polynomial(quotientCoefficients);
}

static Float expandExp(Float x, bool baseTwo) {
  double unit = baseTwo ? 1 : ln2;
  auto [biased, r] = reduce(x.atLeast(-200 * unit).atMost(130 * unit), baseTwo,
                            true, 2 * bias);
  // 2^n is applied in two halves, since it may itself be out of range.
  Expr half = integer<arith::AndIOp>(
      integer<arith::ShLIOp>(biased, mantissaBits - 1), 0xFF << mantissaBits);
  Expr rest = x.pool().apply<arith::SubIOp>(
      {integer<arith::ShLIOp>(biased, mantissaBits), half});
  return expm1Quotient(r).fma(r, 1) * x.fromBits(half) * x.fromBits(rest);
}

/// Whether `value` is at least 0, or NaN.
static bool isNeverNegative(Expr value, unsigned depth = 8) {
  ArrayRef<Expr> operands = value->operands;
  auto holds = [&](Expr e) { return depth && isNeverNegative(e, depth - 1); };
  auto productHolds = [&] {
    return operands[0] == operands[1] ||
           llvm::all_of(operands.take_front(2), holds);
  };
  if (value->is<arith::MulFOp>())
    return productHolds();
  if (value->is<math::FmaOp>())
    return productHolds() && holds(operands[2]);
  if (value->is<arith::AddFOp>())
    return llvm::all_of(operands, holds);
  return value->is<math::AbsFOp, math::SqrtOp>() ||
         value->number().value_or(-1) >= 0;
}

/// Whether `value` is at most 0, or NaN.
static bool isNeverPositive(Expr value) {
  ArrayRef<Expr> operands = value->operands;
  if (value->is<arith::NegFOp>())
    return isNeverNegative(operands[0]);
  if (!value->is<arith::MulFOp, arith::DivFOp>() || !operands[1]->number())
    return false;
  double factor = *operands[1]->number();
  return factor > 0 ? isNeverPositive(operands[0])
                    : factor < 0 && isNeverNegative(operands[0]);
}

/// `expandExp` with the same bits, for x <= 0. One half of 2^n is then always
/// 2^-64, and scales the coefficients.
static Float expandDecay(Float x, bool baseTwo) {
  constexpr int32_t shift = 64;
  auto [biased, r] = reduce(x.atLeast(-160 * (baseTwo ? 1 : ln2)), baseTwo,
                            true, bias + shift);
  SmallVector<double> coefficients{std::ldexp(1, -shift)};
  for (double coefficient : quotientCoefficients)
    coefficients.push_back(std::ldexp(coefficient, -shift));
  return r.polynomial(coefficients) * power(x, biased);
}

static Float expandFastExp(Float x, bool baseTwo) {
  double unit = baseTwo ? 1 : ln2;
  auto [biased, r] =
      reduce(x.atLeast(-127 * unit).atMost(128 * unit), baseTwo, false);
  return r.polynomial({1, 0.999999702, 0.499991447, 0.166676402, 0.0418983884,
                       0.00829022937}) *
         power(x, biased);
}

/// tanh |x| = t / (t + 2), with t = e^(2|x|) - 1.
static Float expandTanh(Float x) {
  auto [biased, r] =
      reduce(x.apply<math::AbsFOp>().atMost(10) * 2, false, true);
  Float scale = power(x, biased);
  Float t = (expm1Quotient(r) * r).fma(scale, scale - 1);
  return (t / (t + 2)).apply<math::CopySignOp>(x);
}

/// log(2^n (1 + f)) = n ln 2 + 2 atanh(s), with s = f / (2 + f).
static Float expandLog(Float x) {
  ExprPool &pool = x.pool();
  Expr denormal = x.is(CmpFPredicate::OLT, 0x1p-126);
  int32_t low = llvm::bit_cast<int32_t>(float(std::numbers::sqrt2 / 2));
  Expr offset =
      integer<arith::SubIOp>(x.unless(denormal, x * 0x1p24).bits(), low);
  Float n{pool.apply<arith::SIToFPOp>(
      x.expr->type, {integer<arith::ShRSIOp>(offset, mantissaBits)})};
  n = n.unless(denormal, n - 24);
  Float f = x.fromBits(integer<arith::AddIOp>(
                integer<arith::AndIOp>(offset, (1 << mantissaBits) - 1), low)) -
            1;
  Float s = f / (f + 2), square = s * s;
  Float tail = square.polynomial({2 / 3.0, 2 / 5.0, 2 / 7.0, 2 / 9.0})
                   .fma(square, f * -1);
  return n.fma(ln2High, n.fma(ln2 - ln2High, s.fma(tail, f)))
      .unless(x.is(CmpFPredicate::UEQ, INFINITY), x)
      .unless(x.is(CmpFPredicate::OEQ, 0), -INFINITY)
      .unless(x.is(CmpFPredicate::OLT, 0), NAN);
}

/// e^x - 1 = 2 (h q + h - 1/2), with h = 2^(n - 1) and q = e^r - 1. Twice h may
/// be out of range where the result is not.
static Float expandExpm1(Float x) {
  auto [biased, r] = reduce(x.atLeast(-30).atMost(89), false, true);
  Float half = power(x, integer<arith::SubIOp>(biased, 1));
  return ((expm1Quotient(r) * r).fma(half, half - 0.5) * 2)
      .unless(x.apply<math::AbsFOp>().is(CmpFPredicate::OLT, 0x1p-30), x);
}

/// log(1 + x) = log(u) + (x - (u - 1)) / u, where u is 1 + x as it rounds.
static Float expandLog1p(Float x) {
  Float u = x + 1, logarithm = expandLog(u);
  Expr isFinite =
      logarithm.apply<math::AbsFOp>().is(CmpFPredicate::OLT, INFINITY);
  return logarithm.unless(isFinite, logarithm + (x - (u - 1)) / u)
      .unless(u.is(CmpFPredicate::OEQ, 1), x);
}

static Float expandErf(Float x) {
  Float size = x.apply<math::AbsFOp>();
  // erf(x) / x - 1 in x^2, for |x| <= 1.
  Float near =
      (x * x)
          .polynomial({0.128379166, -0.37612626, 0.112835854, -0.0268538129,
                       0.00518832775, -0.000801019371, 7.85386146e-05})
          .fma(x, x);
  // log erfc(x), for 1 <= x <= 4.
  Float logRest = size.atMost(4.5).polynomial(
      {-0.000341522828, -1.12708914, -0.638144851, -0.103106759, 0.0218380652,
       -0.00294765853, 0.000186379213});
  Float far =
      (x.number(1) - expandFastExp(logRest, false)).apply<math::CopySignOp>(x);
  return far.unless(size.is(CmpFPredicate::OLT, 1), near);
}

/// A long division in f64, with digits of 48 bits. Six of those span the range
/// of f32. Each step is exact, even where its digit is off by one.
static Float expandRemainder(Float x, Float y) {
  constexpr int digitBits = 48, digits = 6;
  Type wide = Float64Type::get(x.pool().getContext());
  Float size = x.apply<math::AbsFOp>(), unit = y.apply<math::AbsFOp>();
  Float rest{convert(size.expr, wide)}, divisor{convert(unit.expr, wide)};
  Float inverse = divisor.number(1) / divisor;
  for (int place : llvm::reverse(llvm::seq(digits))) {
    double scale = std::ldexp(1, place * digitBits);
    Float digit = (rest * (inverse * (1 / scale))).apply<math::RoundEvenOp>();
    rest = digit.fma(divisor * -scale, rest);
  }
  rest = rest.unless(rest.is(CmpFPredicate::OLT, 0), rest + divisor);
  return Float{convert(rest.expr, x.expr->type)}
      .apply<math::CopySignOp>(x)
      .unless(compare(CmpFPredicate::OLT, size.expr, unit.expr), x);
}

static Expr expandFunction(Expr part) {
  if (!part->name || !part->type.isF32())
    return part;
  Float x{part->operands[0]};
  if (part->is<math::ExpOp, math::Exp2Op>())
    return (hasFlags(part, arith::FastMathFlags::afn) ? expandFastExp
            : isNeverPositive(x.expr) ? expandDecay
                                      : expandExp)(x, part->is<math::Exp2Op>())
        .expr;
  if (part->is<math::TanhOp>())
    return expandTanh(x).expr;
  if (part->is<math::LogOp>())
    return expandLog(x).expr;
  if (part->is<math::ExpM1Op>())
    return expandExpm1(x).expr;
  if (part->is<math::Log1pOp>())
    return expandLog1p(x).expr;
  if (part->is<math::ErfOp>())
    return expandErf(x).expr;
  if (part->is<arith::RemFOp>())
    return expandRemainder(x, {part->operands[1]}).expr;
  return part;
}

static Expr expandPart(Expr part, function_ref<Expr(Expr)> ownForm) {
  auto expand = [&](Expr wide) {
    Expr own = ownForm ? ownForm(wide) : nullptr;
    return own ? own : expandFunction(wide);
  };
  auto isNarrow = [](Expr e) {
    return isa<FloatType>(e->type) && e->type.getIntOrFloatBitWidth() < 32;
  };
  if (!part->name ||
      part->is<arith::ExtFOp, arith::TruncFOp, arith::SelectOp,
               arith::BitcastOp, math::IsNormalOp>() ||
      (!isNarrow(part) && llvm::none_of(part->operands, isNarrow)))
    return expand(part);
  ExprPool &pool = *part->pool;
  Type wide = Float32Type::get(pool.getContext());
  auto operands = llvm::map_to_vector(part->operands, [&](Expr operand) {
    return isNarrow(operand) ? convert(operand, wide) : operand;
  });
  Expr result = pool.apply(*part->name, isNarrow(part) ? wide : part->type,
                           operands, part->attribute);
  return convert(expand(result), part->type);
}

Expr refold::expandMath(Expr root, function_ref<Expr(Expr)> ownForm) {
  return rewriteUp(root, [&](Expr part) { return expandPart(part, ownForm); });
}

Expr refold::contractStep(const Stage &stage, Expr step) {
  if (!stage.allows(Licence::Contract))
    return step;
  return rewriteUp(step, [](Expr part) {
    if (!part->is<arith::AddFOp>())
      return part;
    for (unsigned side : {0, 1}) {
      Expr sum = part->operands[side], product = part->operands[1 - side];
      if (sum->kind == ExprKind::Argument && product->is<arith::MulFOp>())
        return part->pool->apply<math::FmaOp>(
            {product->operands[0], product->operands[1], sum});
    }
    return part;
  });
}
