//===- StrengthReduce.cpp - refold-strength-reduce ------------------------===//
//
// Division by a constant that is no power of two multiplies by a scaled
// reciprocal, and keeps the high half (Granlund and Montgomery). LLVM finds the
// multiplier.
//
//===----------------------------------------------------------------------===//

#include "Literals.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "refold/Analysis/IntegerFacts.h"
#include "llvm/Support/DivisionByConstantInfo.h"

#define GEN_PASS_DEF_STRENGTHREDUCEPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace mlir::arith;
using namespace refold;

namespace {
/// Builds arithmetic in the type of one op, before that op.
class Arithmetic : public ImplicitLocOpBuilder {
public:
  Arithmetic(Operation *op, unsigned width)
      : ImplicitLocOpBuilder(op->getLoc(), op),
        type(op->getResult(0).getType()), width(width) {}

  template <typename OpT>
  Value apply(Value a, Value b) {
    return OpT::create(*this, a, b);
  }
  template <typename OpT>
  Value apply(Value a, const APInt &b) {
    return apply<OpT>(a, constant(b));
  }
  template <typename OpT>
  Value shift(Value a, unsigned bits) {
    return bits ? apply<OpT>(a, APInt(width, bits)) : a;
  }
  Value negate(Value x) { return apply<SubIOp>(constant(APInt(width, 0)), x); }

  /// `x - quotient * divisor`.
  Value remainder(Value x, Value quotient, const APInt &divisor) {
    return apply<SubIOp>(x, divisor.isPowerOf2()
                                ? shift<ShLIOp>(quotient, divisor.logBase2())
                                : apply<MulIOp>(quotient, divisor));
  }

  Value divideUnsigned(Value x, const APInt &divisor) {
    if (divisor.isPowerOf2())
      return shift<ShRUIOp>(x, divisor.logBase2());
    auto magic = llvm::UnsignedDivisionByConstantInfo::get(divisor);
    Value q =
        high<MulUIExtendedOp>(shift<ShRUIOp>(x, magic.PreShift), magic.Magic);
    // The multiplier has one more bit than the type.
    if (magic.IsAdd)
      q = apply<AddIOp>(shift<ShRUIOp>(apply<SubIOp>(x, q), 1), q);
    return shift<ShRUIOp>(q, magic.PostShift);
  }

  /// Rounds a signed `x` towards zero. The divisor is a magnitude.
  Value divideToZero(Value x, const APInt &divisor) {
    if (divisor.isPowerOf2()) {
      unsigned bits = divisor.logBase2();
      Value bias = shift<ShRUIOp>(shift<ShRSIOp>(x, width - 1), width - bits);
      return shift<ShRSIOp>(apply<AddIOp>(x, bias), bits);
    }
    auto magic = llvm::SignedDivisionByConstantInfo::get(divisor);
    Value q = high<MulSIExtendedOp>(x, magic.Magic);
    if (magic.Magic.isNegative())
      q = apply<AddIOp>(q, x);
    q = shift<ShRSIOp>(q, magic.ShiftAmount);
    return apply<AddIOp>(q, shift<ShRUIOp>(q, width - 1));
  }

  /// Rounds it down. For a negative `x`, that is `~(~x / divisor)`.
  Value divideDown(Value x, const APInt &divisor) {
    if (divisor.isPowerOf2())
      return shift<ShRSIOp>(x, divisor.logBase2());
    Value sign = shift<ShRSIOp>(x, width - 1);
    return apply<XOrIOp>(divideUnsigned(apply<XOrIOp>(x, sign), divisor), sign);
  }

  /// Adds one to a quotient that was rounded down, unless it is exact.
  Value roundUp(Value x, Value quotient, const APInt &divisor) {
    Value rest = remainder(x, quotient, divisor);
    return apply<AddIOp>(quotient, apply<MinUIOp>(rest, APInt(width, 1)));
  }

private:
  Value constant(const APInt &value) {
    return algebraic::createInteger(*this, getLoc(), type, value);
  }
  template <typename OpT>
  Value high(Value x, const APInt &factor) {
    return OpT::create(*this, x, constant(factor)).getHigh();
  }

  Type type;
  unsigned width;
};
} // namespace

/// x * 2^k  ->  x << k
/// x * -1   ->  0 - x
static Value reduceProduct(MulIOp op) {
  Value x = op.getLhs();
  APInt factor;
  if (matchPattern(x, m_ConstantInt(&factor)))
    x = op.getRhs();
  else if (!matchPattern(op.getRhs(), m_ConstantInt(&factor)))
    return {};
  Arithmetic build(op, factor.getBitWidth());
  if (!factor.isPowerOf2())
    return factor.isAllOnes() ? build.negate(x) : Value();
  Value shifted = build.shift<ShLIOp>(x, factor.logBase2());
  if (shifted != x && !factor.isNegative())
    shifted.getDefiningOp<ShLIOp>().setOverflowFlags(op.getOverflowFlags());
  return shifted;
}

static bool isNonNegative(Value value, Operation *where) {
  IntegerFacts facts(where);
  return facts.proves(facts.valueOf(value) >= 0);
}

static Value reduceDivision(Operation *op, bool mayMultiply) {
  APInt divisor;
  if (!matchPattern(op->getOperand(1), m_ConstantInt(&divisor)))
    return {};
  bool isSigned = isa<DivSIOp, RemSIOp, FloorDivSIOp, CeilDivSIOp>(op);
  bool isNegative = isSigned && divisor.isNegative();
  APInt size = isNegative ? -divisor : divisor;
  Value x = op->getOperand(0);
  if (size.isOne() && !isNegative && !isa<RemSIOp, RemUIOp>(op))
    return x;
  if (size.ule(1) || size.getBitWidth() < 4 ||
      (!size.isPowerOf2() && !mayMultiply))
    return {};

  Arithmetic build(op, size.getBitWidth());
  isSigned = isSigned && !isNonNegative(x, op);
  if (isa<RemSIOp, RemUIOp>(op) && !isSigned && size.isPowerOf2())
    return build.apply<AndIOp>(x, size - 1);

  bool truncates = isa<DivSIOp, DivUIOp, RemSIOp, RemUIOp>(op);
  Value quotient = !isSigned   ? build.divideUnsigned(x, size)
                   : truncates ? build.divideToZero(x, size)
                               : build.divideDown(x, size);
  if (isa<RemSIOp, RemUIOp>(op))
    return build.remainder(x, quotient, size);
  // Negating a quotient turns its rounding around.
  if (!truncates && isa<FloorDivSIOp>(op) == isNegative)
    quotient = build.roundUp(x, quotient, size);
  return isNegative ? build.negate(quotient) : quotient;
}

/// x / 2^k  ->  x * 2^-k      when that is a normal number
static Value reduceQuotient(DivFOp op) {
  APFloat divisor(0.0), reciprocal(0.0);
  if (!matchPattern(op.getRhs(), m_ConstantFloat(&divisor)) ||
      !divisor.getExactInverse(&reciprocal))
    return {};
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  return MulFOp::create(builder, op.getLhs(),
                        createScalarOrSplatConstant(builder, op.getLoc(),
                                                    op.getType(), reciprocal),
                        op.getFastmath());
}

/// x * 2.0  ->  x + x
static Value reduceDoubling(MulFOp op) {
  for (unsigned side : {0, 1}) {
    APFloat factor(0.0);
    if (!matchPattern(op->getOperand(side), m_ConstantFloat(&factor)) ||
        !factor.isExactlyValue(2))
      continue;
    OpBuilder builder(op);
    Value x = op->getOperand(!side);
    return AddFOp::create(builder, op.getLoc(), x, x, op.getFastmath());
  }
  return {};
}

namespace {
struct StrengthReduce : refold::impl::StrengthReducePassBase<StrengthReduce> {
  using Base::Base;

  Value reduce(Operation *op) {
    if (auto product = dyn_cast<MulIOp>(op))
      return reduceProduct(product);
    if (auto product = dyn_cast<MulFOp>(op))
      return reduceDoubling(product);
    if (auto quotient = dyn_cast<DivFOp>(op))
      return reduceQuotient(quotient);
    if (!isa<DivSIOp, DivUIOp, RemSIOp, RemUIOp, FloorDivSIOp, CeilDivSIOp,
             CeilDivUIOp>(op))
      return {};
    // The constants of an index have 64 bits.
    Type type = getElementTypeOrSelf(op->getResult(0));
    if (type.isIndex() && DataLayout::closest(op).getTypeSizeInBits(type) != 64)
      return {};
    // A stage may hold no op with two results, such as a wide product.
    return reduceDivision(
        op, multiplyHigh && !isa<StageOp, MapReduceOp, ScanOp, AccumulateOp>(
                                op->getParentOp()));
  }

  void runOnOperation() override {
    // Users go first, since more is known of a division than of what it
    // becomes.
    SmallVector<Operation *> ops;
    getOperation()->walk([&](Operation *op) { ops.push_back(op); });
    IRRewriter rewriter(&getContext());
    for (Operation *op : llvm::reverse(ops))
      if (Value cheaper = reduce(op))
        rewriter.replaceOp(op, cheaper);
  }
};
} // namespace
