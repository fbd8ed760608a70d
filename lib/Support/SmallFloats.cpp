//===- SmallFloats.cpp - Floats of 8 bits, as integer arithmetic ----------===//

#include "refold/Support/SmallFloats.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

bool refold::isSmallFloat(Type type) {
  return isa<Float8E4M3FNType, Float8E5M2Type, Float8E4M3FNUZType,
             Float8E5M2FNUZType, Float8E8M0FNUType>(getElementTypeOrSelf(type));
}

static FloatType elementOf(Value value) {
  return cast<FloatType>(getElementTypeOrSelf(value));
}

static int fractionBitsOf(FloatType type) {
  return int(type.getFPMantissaWidth()) - 1;
}

static int leastExponentOf(FloatType type) {
  return APFloat::semanticsMinExponent(type.getFloatSemantics());
}

namespace {
/// Creates ops on a scalar, or on each lane of a vector.
struct Lanewise : ImplicitLocOpBuilder {
  explicit Lanewise(Operation *before)
      : ImplicitLocOpBuilder(before->getLoc(), before) {}

  /// `x` converted by `OpT` to `element`, unless it has that type.
  template <typename OpT>
  Value as(Type element, Value x) {
    auto vector = dyn_cast<VectorType>(x.getType());
    Type type = vector ? vector.clone(element) : element;
    return type == x.getType() ? x : createOrFold<OpT>(type, x);
  }
  Value bitsOf(Value x) {
    return as<arith::BitcastOp>(getIntegerType(elementOf(x).getWidth()), x);
  }

  static Value lift(Value /*like*/, Value x) { return x; }
  Value lift(Value like, const APInt &x) {
    return createScalarOrSplatConstant(*this, getLoc(), like.getType(), x);
  }
  Value lift(Value like, int x) {
    unsigned width = getElementTypeOrSelf(like).getIntOrFloatBitWidth();
    return lift(like, APInt(width, x, /*isSigned=*/x < 0));
  }
  Value lift(Value like, double x) {
    return createScalarOrSplatConstant(
        *this, getLoc(), like.getType(),
        FloatAttr::get(elementOf(like), x).getValue());
  }

  template <typename OpT>
  Value apply(Value left, const auto &right) {
    return OpT::create(*this, left, lift(left, right));
  }
  Value is(Value left, CmpIPredicate predicate, const auto &right) {
    return arith::CmpIOp::create(*this, predicate, left, lift(left, right));
  }
  Value is(Value left, CmpFPredicate predicate, const auto &right) {
    return arith::CmpFOp::create(*this, predicate, left, lift(left, right));
  }
  /// `x`, or `other` where `condition` holds.
  Value unless(Value x, Value condition, const auto &other) {
    return arith::SelectOp::create(*this, condition, lift(x, other), x);
  }
};
} // namespace

//===----------------------------------------------------------------------===//
// Widening
//===----------------------------------------------------------------------===//
//
// This runs once for each weight of a product, so it goes by way of f16. A
// processor widens those in one instruction, and is as quick on a subnormal.

constexpr int halfNan = 0x7E00, halfSign = 0x8000;

/// An f16 with the small float's exponent and fraction, for 4 bits of exponent.
/// Its own fifth bit, 0x4000, is left as a copy of the sign.
static Value alignE4M3(Lanewise &b, Value byte) {
  return b.apply<arith::ShLIOp>(b.as<arith::ExtSIOp>(b.getI16Type(), byte), 7);
}

static Value alignE5M2(Lanewise &b, Value byte) {
  return b.apply<arith::ShLIOp>(b.as<arith::ExtUIOp>(b.getI16Type(), byte), 8);
}

/// Only a NaN carries into the copy of the sign. So the difference between the
/// two is the fifth bit of the exponent.
static Value decodeE4M3FN(Lanewise &b, Value byte) {
  Value half = alignE4M3(b, byte), next = b.apply<arith::AddIOp>(half, 0x80);
  return b.apply<arith::XOrIOp>(half, b.apply<arith::AndIOp>(next, 0x4000));
}

static Value decodeE4M3FNUZ(Lanewise &b, Value byte) {
  Value half = alignE4M3(b, byte);
  Value isNan = b.is(half, CmpIPredicate::eq, halfSign | 0x4000);
  return b.unless(b.apply<arith::AndIOp>(half, ~0x4000), isNan, halfNan);
}

/// Its bias is one more than an f16's, and its top exponent is finite. So the
/// bits are halved as a number: by the exponent, or else by a shift.
static Value decodeE5M2FNUZ(Lanewise &b, Value byte) {
  Value half = alignE5M2(b, byte);
  Value size = b.apply<arith::AndIOp>(half, halfSign - 1);
  Value normal = b.apply<arith::SubIOp>(size, 0x400);
  size = b.apply<arith::MaxSIOp>(normal, b.apply<arith::ShRUIOp>(size, 1));
  Value number =
      b.apply<arith::OrIOp>(size, b.apply<arith::AndIOp>(half, halfSign));
  return b.unless(number, b.is(half, CmpIPredicate::eq, halfSign), halfNan);
}

/// The byte is the exponent of an f32, but for 2^-127 and NaN. Both of those
/// set the top bit of the fraction.
static Value widenE8M0(Lanewise &b, Value byte) {
  constexpr int topBit = 1 << 22, infinity = 0xFF << 23;
  Value bits =
      b.apply<arith::ShLIOp>(b.as<arith::ExtUIOp>(b.getI32Type(), byte), 23);
  Value isNan = b.is(bits, CmpIPredicate::eq, infinity);
  bits = b.apply<arith::MaxUIOp>(bits, topBit);
  return b.as<arith::BitcastOp>(b.getF32Type(),
                                b.unless(bits, isNan, infinity | topBit));
}

/// The value of `x` as an f16 or an f32.
static Value widenCheaply(Lanewise &b, Value x) {
  FloatType type = elementOf(x);
  Value byte = b.bitsOf(x);
  if (isa<Float8E8M0FNUType>(type))
    return widenE8M0(b, byte);
  auto decode = isa<Float8E4M3FNType>(type)     ? decodeE4M3FN
                : isa<Float8E4M3FNUZType>(type) ? decodeE4M3FNUZ
                : isa<Float8E5M2FNUZType>(type) ? decodeE5M2FNUZ
                                                : alignE5M2;
  Value half = b.as<arith::BitcastOp>(b.getF16Type(), decode(b, byte));
  int shortfall = leastExponentOf(type) - leastExponentOf(b.getF16Type());
  if (shortfall <= 0)
    return half;
  return b.apply<arith::MulFOp>(b.as<arith::ExtFOp>(b.getF32Type(), half),
                                std::ldexp(1, shortfall));
}

static Value widen(Lanewise &b, Value x, FloatType to) {
  Value exact = widenCheaply(b, x);
  if (to.isF16())
    return b.as<arith::TruncFOp>(to, exact);
  if (!to.isBF16())
    return b.as<arith::ExtFOp>(to, exact);
  // The low half is zero, so there is nothing to round.
  Value bits = b.bitsOf(b.as<arith::ExtFOp>(b.getF32Type(), exact));
  bits = b.apply<arith::ShRUIOp>(bits, 16);
  return b.as<arith::BitcastOp>(to,
                                b.as<arith::TruncIOp>(b.getI16Type(), bits));
}

/// The small float that `x` holds exactly, or null.
static Value findSmallSource(Value x) {
  if (refold::isSmallFloat(x.getType()))
    return x;
  auto earlier = x.getDefiningOp<arith::ExtFOp>();
  Value source = earlier ? findSmallSource(earlier.getIn()) : Value();
  bool mayOverflow = source && isa<Float8E8M0FNUType>(elementOf(source)) &&
                     elementOf(x).isF16();
  return mayOverflow ? Value() : source;
}

void refold::spellOutWidening(Operation *root) {
  // A weight that passes through a half on its way to f32 skips that step.
  SmallVector<arith::ExtFOp> widenings;
  root->walk([&](arith::ExtFOp op) {
    if (Value source = findSmallSource(op.getIn());
        source && !isa<TensorType>(op.getType())) {
      op.setOperand(source);
      widenings.push_back(op);
    }
  });
  for (arith::ExtFOp op : widenings) {
    Lanewise b(op);
    IRRewriter(b).replaceOp(op, widen(b, op.getIn(), elementOf(op)));
  }
}

//===----------------------------------------------------------------------===//
// Narrowing
//===----------------------------------------------------------------------===//

/// The bits of 2^exponent.
static APInt powerOfTwo(FloatType type, int exponent) {
  return scalbn(APFloat::getOne(type.getFloatSemantics()), exponent,
                APFloat::rmNearestTiesToEven)
      .bitcastToAPInt();
}

/// The code of the number that is nearest to |x|, were there no largest one.
static Value roundSize(Lanewise &b, Value x, FloatType to) {
  FloatType from = elementOf(x);
  int dropped = fractionBitsOf(from) - fractionBitsOf(to),
      least = leastExponentOf(to);
  Value size = math::AbsFOp::create(b, x), bits = b.bitsOf(size);

  // The least normal exponent becomes 1. A carry out of the fraction is right.
  APInt offset = APInt::getLowBitsSet(from.getWidth(), dropped - 1) -
                 powerOfTwo(from, least - 1);
  Value isOdd =
      b.apply<arith::AndIOp>(b.apply<arith::ShRUIOp>(bits, dropped), 1);
  Value normal = b.apply<arith::ShRUIOp>(
      b.apply<arith::AddIOp>(b.apply<arith::AddIOp>(bits, offset), isOdd),
      dropped);

  // In a sum with this number, the last bit is worth the least subnormal.
  Value sum = b.apply<arith::AddFOp>(size, std::ldexp(1, least + dropped));
  Value subnormal =
      b.apply<arith::SubIOp>(b.bitsOf(sum), powerOfTwo(from, least + dropped));
  return b.unless(normal,
                  b.is(bits, CmpIPredicate::slt, powerOfTwo(from, least)),
                  subnormal);
}

/// The code after the largest number is the infinity, or else a NaN.
static Value encodeSigned(Lanewise &b, Value x, FloatType to) {
  constexpr int signBit = 0x80;
  const llvm::fltSemantics &format = to.getFloatSemantics();
  int overflow =
      int(APFloat::getLargest(format).bitcastToAPInt().getZExtValue()) + 1;
  Value code = b.apply<arith::MinSIOp>(roundSize(b, x, to), overflow);
  if (APFloat::semanticsHasInf(format))
    code = b.unless(code, b.is(x, CmpFPredicate::UNO, x), signBit - 1);
  Value top =
      b.apply<arith::ShRUIOp>(b.bitsOf(x), int(elementOf(x).getWidth()) - 8);
  Value whole =
      b.apply<arith::OrIOp>(code, b.apply<arith::AndIOp>(top, signBit));
  // Where NaN has the code of -0, there is only one zero.
  return overflow == signBit
             ? b.unless(whole, b.is(code, CmpIPredicate::eq, 0), 0)
             : whole;
}

/// With no fraction to be even, a tie rounds up.
static Value encodeE8M0(Lanewise &b, Value x) {
  constexpr int nan = 0xFF, least = -126;
  FloatType from = elementOf(x);
  int dropped = fractionBitsOf(from);
  APInt one = APInt::getOneBitSet(from.getWidth(), dropped);
  Value code = b.apply<arith::AddIOp>(b.bitsOf(x), one.lshr(1) + one -
                                                       powerOfTwo(from, least));
  code = b.apply<arith::MinSIOp>(b.apply<arith::ShRUIOp>(code, dropped), nan);
  code =
      b.unless(code, b.is(x, CmpFPredicate::OLT, std::ldexp(0.75, least)), 0);
  return b.unless(code, b.is(x, CmpFPredicate::ULE, 0.0), nan);
}

static Value narrow(Lanewise &b, Value x, FloatType to) {
  if (elementOf(x).getWidth() < 32)
    x = b.as<arith::ExtFOp>(b.getF32Type(), x);
  Value code =
      isa<Float8E8M0FNUType>(to) ? encodeE8M0(b, x) : encodeSigned(b, x, to);
  return b.as<arith::BitcastOp>(to, b.as<arith::TruncIOp>(b.getI8Type(), code));
}

/// op(x, y)  ->  narrow(op(extf(x), extf(y)))
static Value computeInF32(Lanewise &b, Operation *op) {
  Operation *wide = b.clone(*op);
  b.setInsertionPoint(wide);
  for (OpOperand &operand : wide->getOpOperands())
    if (refold::isSmallFloat(operand.get().getType()))
      operand.set(b.as<arith::ExtFOp>(b.getF32Type(), operand.get()));
  b.setInsertionPoint(op);
  Value result = wide->getResult(0);
  if (isa<math::IsNormalOp>(op)) {
    Value size = math::AbsFOp::create(b, wide->getOperand(0));
    double least = std::ldexp(1, leastExponentOf(elementOf(op->getOperand(0))));
    return b.apply<arith::AndIOp>(result,
                                  b.is(size, CmpFPredicate::OGE, least));
  }
  if (!refold::isSmallFloat(result.getType()))
    return result;
  FloatType to = elementOf(result);
  auto vector = dyn_cast<VectorType>(result.getType());
  result.setType(vector ? vector.clone(b.getF32Type()) : Type(b.getF32Type()));
  return narrow(b, result, to);
}

static bool computesOnSmallFloats(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() && op->getNumResults() == 1 &&
         !isa<TensorType>(op->getResultTypes()[0]) &&
         !isa<arith::BitcastOp, arith::ExtFOp, arith::ScalingExtFOp,
              arith::ScalingTruncFOp, arith::SelectOp>(op) &&
         (refold::isSmallFloat(op->getResultTypes()[0]) ||
          llvm::any_of(op->getOperandTypes(), refold::isSmallFloat));
}

void refold::spellOutNarrowing(Operation *root) {
  root->walk([](Operation *op) {
    if (!computesOnSmallFloats(op))
      return;
    Lanewise b(op);
    auto narrowing = dyn_cast<arith::TruncFOp>(op);
    if (!narrowing)
      IRRewriter(b).replaceOp(op, computeInF32(b, op));
    else if (!narrowing.getRoundingmode() && isSmallFloat(narrowing.getType()))
      IRRewriter(b).replaceOp(
          op, narrow(b, narrowing.getIn(), elementOf(narrowing)));
  });
}
