//===- Intrinsics.cpp - Scalar arithmetic that suits a GPU ----------------===//

#include "ThreadValues.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "refold/Analysis/Formula.h"
#include "refold/Target/Common/Arithmetic.h"
#include "refold/Target/Common/Float.h"
#include <numbers>

using namespace refold;
using namespace refold::simt;
using arith::FastMathFlags;

/// Whether `part` is an f32 that was rounded to bf16 and widened again.
static bool isRoundTrip(Expr part) {
  Expr half = part->is<arith::ExtFOp>() ? part->operands[0] : nullptr;
  return half && half->type.isBF16() && half->is<arith::TruncFOp>() &&
         half->operands[0]->type.isF32();
}

bool refold::simt::isNative(Expr part) {
  if (!part->name || !part->type.isF32())
    return false;
  return isRoundTrip(part) ||
         (hasFlags(part, FastMathFlags::afn) &&
          (part->is<math::Exp2Op, math::TanhOp>() ||
           (part->is<arith::DivFOp>() && part->operands[0]->number() == 1)));
}

static Value createCall(ImplicitLocOpBuilder &builder, StringRef intrinsic,
                        Type type, ValueRange operands) {
  return LLVM::CallIntrinsicOp::create(
             builder, type, builder.getStringAttr(intrinsic), operands)
      .getResult(0);
}

/// A bf16 above a zero is an f32, and the conversion of a pair is several times
/// as fast as that of one number.
static Value createRoundTrip(ImplicitLocOpBuilder &builder, Value half) {
  Type wide = builder.getF32Type();
  auto rounding = half.getDefiningOp<arith::TruncFOp>();
  if (!rounding)
    return arith::ExtFOp::create(builder, wide, half);
  Value zero = arith::ConstantOp::create(builder, builder.getZeroAttr(wide));
  return LLVM::BitcastOp::create(builder, wide,
                                 createCall(builder, "llvm.nvvm.ff2bf16x2.rn",
                                            VectorType::get(2, half.getType()),
                                            {rounding.getIn(), zero}));
}

Value refold::simt::createNative(ImplicitLocOpBuilder &builder, Expr part,
                                 ValueRange operands) {
  if (part->is<arith::ExtFOp>())
    return createRoundTrip(builder, operands[0]);
  if (part->is<arith::DivFOp>())
    return NVVM::RcpApproxFtzF32Op::create(builder, part->type, operands[1]);
  if (part->is<math::TanhOp>())
    return LLVM::TanhOp::create(builder, operands[0], LLVM::FastmathFlags::afn);
  return createCall(builder, "llvm.nvvm.ex2.approx.ftz", part->type, operands);
}

static Float approximate(Float value) {
  return {withFlags(value.expr, FastMathFlags::afn)};
}

/// e^(factor x), in two instructions.
static Float expandExp(Float x, double factor) {
  if (x.expr->is<arith::MulFOp>())
    if (double scale = x.expr->operands[1]->number().value_or(0);
        std::isnormal(float(scale * factor * std::numbers::log2e))) {
      factor *= scale;
      x = {x.expr->operands[0]};
    }
  return approximate(
      (x * (factor * std::numbers::log2e)).apply<math::Exp2Op>());
}

static Float expandTanh(Float x) {
  Float size = x.apply<math::AbsFOp>(), square = x * x;
  Float far = approximate(x.number(1) / (expandExp(size, 2) + 1)).fma(-2, 1);
  // A minimax fit of (tanh(x) / x - 1) / x^2 in x^2, for |x| <= 0.62.
  Float near = (square.polynomial({-0.333332866, 0.133315921, -0.0537525192,
                                   0.0206819065, -0.00575403403}) *
                square)
                   .fma(size, size);
  return far.unless(size.is(arith::CmpFPredicate::OLT, 0.62), near)
      .apply<math::CopySignOp>(x);
}

/// A division is a call, with a branch. This multiplies by 47 bits of the
/// reciprocal, in two floats, so an exact quotient stays exact. Neither is
/// negative, so an infinite x gives no NaN.
static Float expandDivision(Float x, double divisor) {
  double reciprocal = 1 / divisor;
  float high = reciprocal;
  if (high == reciprocal)
    return x * high;
  if (high > reciprocal)
    high = std::nextafter(high, 0.0F);
  return x.fma(high, x * (reciprocal - high));
}

static Expr useFastForm(const Stage &stage, Expr part) {
  if (!part->name || !part->type.isF32())
    return part;
  Float x{part->operands[0]};
  if (part->is<math::ExpOp>() && hasFlags(part, FastMathFlags::afn))
    return expandExp(x, 1).expr;
  if (isNative(part) || !stage.allows(Licence::Contract))
    return part;
  if (part->is<math::TanhOp>())
    return expandTanh(x).expr;
  double divisor =
      part->is<arith::DivFOp>() ? part->operands[1]->number().value_or(0) : 0;
  return divisor >= 1 && divisor < 0x1p64 ? expandDivision(x, divisor).expr
                                          : part;
}

/// Whether x * (1 / divisor) and x / divisor round to the same half for each
/// half x. Once the quotient is normal, greater exponents repeat the cases.
static bool reciprocalSuffices(const llvm::fltSemantics &half, float divisor) {
  auto round = [&](float value) {
    APFloat result(value);
    bool isInexact;
    result.convert(half, APFloat::rmNearestTiesToEven, &isInexact);
    return result;
  };
  float end =
      4 * divisor * APFloat::getSmallestNormalized(half).convertToFloat();
  for (APFloat x = APFloat::getSmallest(half); x.convertToFloat() < end;
       x.next(/*nextDown=*/false))
    if (round(x.convertToFloat() * (1 / divisor)) !=
        round(x.convertToFloat() / divisor))
      return false;
  return true;
}

/// The cheap form of a half that is a function of one other half.
static Expr useHalfForm(const Stage &stage, Expr part) {
  if (!part->name || !isa<Float16Type, BFloat16Type>(part->type))
    return part;
  Type wide = Float32Type::get(part->type.getContext());
  // The hardware's tanh has 11 bits.
  if (part->is<math::TanhOp>() && part->type.isBF16() &&
      stage.allows(Licence::Contract)) {
    Float x{convert(part->operands[0], wide)};
    return convert(approximate(x.apply<math::TanhOp>()).expr, part->type);
  }
  Expr quotient = part->is<arith::TruncFOp>() ? part->operands[0] : part;
  if (!quotient->is<arith::DivFOp>() || quotient->type.isF64() ||
      unwidened(quotient->operands[0])->type != part->type)
    return part;
  float divisor = quotient->operands[1]->number().value_or(0);
  if (!(divisor >= 1 && divisor < 0x1p20) ||
      !reciprocalSuffices(cast<FloatType>(part->type).getFloatSemantics(),
                          divisor))
    return part;
  Float x{convert(quotient->operands[0], wide)};
  return convert((x * (1 / divisor)).expr, part->type);
}

Expr refold::simt::prepare(const Stage &stage, Expr root) {
  root = rewriteUp(root, [&](Expr part) { return useHalfForm(stage, part); });
  return expandMath(root, [&](Expr part) {
    Expr fast = useFastForm(stage, part);
    return fast != part || isNative(part) ? fast : nullptr;
  });
}

Value refold::simt::createShuffle(ImplicitLocOpBuilder &builder, Value value,
                                  int32_t mask) {
  Type type = value.getType(), word = builder.getI32Type(),
       bits = builder.getIntegerType(type.getIntOrFloatBitWidth());
  auto resize = [&](Value from, Type to) {
    return convertScalarToDtype(builder, builder.getLoc(), from, to,
                                /*isUnsignedCast=*/true);
  };
  value = builder.createOrFold<arith::BitcastOp>(bits, value);
  Value result = arith::ConstantIntOp::create(builder, bits, 0);
  for (unsigned low = 0; low < bits.getIntOrFloatBitWidth(); low += 32) {
    Value by = arith::ConstantIntOp::create(builder, bits, low);
    Value part =
        gpu::ShuffleOp::create(
            builder,
            resize(builder.createOrFold<arith::ShRUIOp>(value, by), word), mask,
            1 << laneBits, gpu::ShuffleMode::XOR)
            .getShuffleResult();
    result = builder.createOrFold<arith::OrIOp>(
        builder.createOrFold<arith::ShLIOp>(resize(part, bits), by), result);
  }
  return builder.createOrFold<arith::BitcastOp>(type, result);
}
