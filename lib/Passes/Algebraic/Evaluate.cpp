//===- Evaluate.cpp - Running one op on constants -------------------------===//

#include "Evaluate.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace refold;

/// The elements of a scalar or dense constant. A splat has one.
template <typename AttrT, typename NumberT = typename AttrT::ValueType>
static SmallVector<NumberT> lanesOf(Attribute constant) {
  if (auto scalar = dyn_cast_if_present<AttrT>(constant))
    return {scalar.getValue()};
  auto dense = dyn_cast_if_present<DenseElementsAttr>(constant);
  if (!dense)
    return {};
  auto lanes = dense.tryGetValues<NumberT>();
  if (failed(lanes))
    return {};
  if (dense.isSplat())
    return {dense.getSplatValue<NumberT>()};
  return llvm::to_vector(*lanes);
}

/// Whether `op` traps or gives poison on `a` and `b`. Upstream's folds would
/// give it a value.
static bool isUndefined(Operation *op, const APInt &a, const APInt &b) {
  using namespace arith;
  if (isa<DivSIOp, RemSIOp, FloorDivSIOp, CeilDivSIOp>(op) &&
      (b.isZero() || (a.isMinSignedValue() && b.isAllOnes())))
    return true;
  if (isa<DivUIOp, RemUIOp, CeilDivUIOp>(op) && b.isZero())
    return true;
  if (isa<ShLIOp, ShRSIOp, ShRUIOp>(op) && b.uge(a.getBitWidth()))
    return true;

  using Checked = APInt (APInt::*)(const APInt &, bool &) const;
  auto flags = dyn_cast<ArithIntegerOverflowFlagsInterface>(op);
  auto wraps = [&](Checked asSigned, Checked asUnsigned) {
    bool signedWrap = false, unsignedWrap = false;
    (void)(a.*asSigned)(b, signedWrap);
    (void)(a.*asUnsigned)(b, unsignedWrap);
    return (flags.hasNoSignedWrap() && signedWrap) ||
           (flags.hasNoUnsignedWrap() && unsignedWrap);
  };
  return TypeSwitch<Operation *, bool>(op)
      .Case([&](AddIOp) { return wraps(&APInt::sadd_ov, &APInt::uadd_ov); })
      .Case([&](SubIOp) { return wraps(&APInt::ssub_ov, &APInt::usub_ov); })
      .Case([&](MulIOp) { return wraps(&APInt::smul_ov, &APInt::umul_ov); })
      .Case([&](ShLIOp) { return wraps(&APInt::sshl_ov, &APInt::ushl_ov); })
      .Case([&](TruncIOp cast) {
        unsigned width =
            getElementTypeOrSelf(cast.getType()).getIntOrFloatBitWidth();
        return (flags.hasNoSignedWrap() && !a.isSignedIntN(width)) ||
               (flags.hasNoUnsignedWrap() && !a.isIntN(width));
      })
      .Case([&](DivSIOp div) { return div.getIsExact() && a.srem(b) != 0; })
      .Case([&](DivUIOp div) { return div.getIsExact() && a.urem(b) != 0; })
      .Case<ShRSIOp, ShRUIOp>([&](auto shift) {
        return shift.getIsExact() && b.ugt(a.countr_zero());
      })
      .Default([](auto) { return false; });
}

static bool isUndefined(Operation *op, ArrayRef<Attribute> operands) {
  if (operands.empty() ||
      !isa_and_nonnull<arith::ArithDialect>(op->getDialect()))
    return false;
  SmallVector<APInt> a = lanesOf<IntegerAttr>(operands.front());
  SmallVector<APInt> b = lanesOf<IntegerAttr>(operands.back());
  if (a.empty() || b.empty())
    return false;
  return llvm::any_of(llvm::seq(std::max(a.size(), b.size())), [&](size_t i) {
    return isUndefined(op, a[i % a.size()], b[i % b.size()]);
  });
}

/// Whether `constant` is poison, or holds what the flags of `op` rule out.
static bool isPoison(Operation *op, Attribute constant) {
  if (isa_and_nonnull<ub::PoisonAttr>(constant))
    return true;
  auto fast = dyn_cast<arith::ArithFastMathInterface>(op);
  if (!fast || !fast.getFastMathFlagsAttr())
    return false;
  auto has = [&](arith::FastMathFlags flag) {
    return bitEnumContainsAll(fast.getFastMathFlagsAttr().getValue(), flag);
  };
  return llvm::any_of(lanesOf<FloatAttr>(constant), [&](const APFloat &lane) {
    return (lane.isNaN() && has(arith::FastMathFlags::nnan)) ||
           (lane.isInfinity() && has(arith::FastMathFlags::ninf));
  });
}

/// Upstream narrows a float only if it need not round.
static Attribute round(arith::TruncFOp op, Attribute operand) {
  auto type = cast<FloatType>(getElementTypeOrSelf(op.getType()));
  SmallVector<APFloat> lanes = lanesOf<FloatAttr>(operand);
  if (lanes.empty() || op.getRoundingmode() || type.getWidth() < 16)
    return {};
  bool isInexact = false;
  for (APFloat &lane : lanes)
    lane.convert(type.getFloatSemantics(), APFloat::rmNearestTiesToEven,
                 &isInexact);
  if (auto shaped = dyn_cast<ShapedType>(op.getType()))
    return DenseElementsAttr::get(shaped, lanes);
  return FloatAttr::get(type, lanes.front());
}

SmallVector<OpFoldResult> algebraic::evaluate(Operation *op,
                                              ArrayRef<Attribute> operands) {
  if (isUndefined(op, operands) ||
      llvm::any_of(operands, [&](Attribute a) { return isPoison(op, a); }))
    return {};
  SmallVector<OpFoldResult> results;
  auto narrowing = dyn_cast<arith::TruncFOp>(op);
  if (Attribute narrow = narrowing ? round(narrowing, operands[0]) : nullptr)
    results.push_back(narrow);
  else if (failed(op->fold(operands, results)))
    return {};
  if (llvm::any_of(results, [&](OpFoldResult result) {
        return isPoison(op, dyn_cast<Attribute>(result));
      }))
    return {};
  return results;
}
