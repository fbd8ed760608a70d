//===- Intrinsics.cpp - Scalar arithmetic that suits a GPU ----------------===//

#include "ThreadValues.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "refold/Target/Common/Arithmetic.h"
#include "refold/Target/Common/Float.h"
#include <numbers>

using namespace refold;
using namespace refold::simt;
using arith::FastMathFlags;

bool refold::simt::isNative(Expr part) {
  return part->name && part->type.isF32() &&
         hasFlags(part, FastMathFlags::afn) &&
         (part->is<math::Exp2Op>() ||
          (part->is<arith::DivFOp>() && part->operands[0]->number() == 1));
}

Value refold::simt::createNative(ImplicitLocOpBuilder &builder, Expr part,
                                 ValueRange operands) {
  if (part->is<arith::DivFOp>())
    return NVVM::RcpApproxFtzF32Op::create(builder, part->type, operands[1]);
  return LLVM::CallIntrinsicOp::create(
             builder, part->type,
             builder.getStringAttr("llvm.nvvm.ex2.approx.ftz"), operands)
      .getResult(0);
}

static Float approximate(Float value) {
  return {withFlags(value.expr, FastMathFlags::afn)};
}

/// e^(factor x), in two instructions.
static Float expandExp(Float x, double factor) {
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

/// A division is a call, with a branch. This corrects x * (1 / c) by what it
/// leaves of x (Markstein, 1990), so an exact quotient stays exact. The minimum
/// drops the NaN that an infinite x leaves.
static Float expandDivision(Float x, double divisor) {
  Float quotient = x * (1 / divisor);
  if (int exponent; std::frexp(divisor, &exponent) == 0.5)
    return quotient;
  return quotient.fma(divisor, x.apply<arith::NegFOp>())
      .apply<arith::MinNumFOp>(std::numeric_limits<float>::max())
      .fma(-1 / divisor, quotient);
}

static Expr useFastForm(const Stage &stage, Expr part) {
  if (!part->name || !part->type.isF32())
    return part;
  Float x{part->operands[0]};
  if (part->is<math::ExpOp>() && hasFlags(part, FastMathFlags::afn))
    return expandExp(x, 1).expr;
  if (!stage.allows(Licence::Contract))
    return part;
  if (part->is<math::TanhOp>())
    return expandTanh(x).expr;
  double divisor =
      part->is<arith::DivFOp>() ? part->operands[1]->number().value_or(0) : 0;
  return divisor >= 1 && divisor < 0x1p100 ? expandDivision(x, divisor).expr
                                           : part;
}

Expr refold::simt::prepare(const Stage &stage, Expr root) {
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
