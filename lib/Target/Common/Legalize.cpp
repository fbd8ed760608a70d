//===- Legalize.cpp - Making arithmetic safe to hand to LLVM --------------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "mlir/IR/Matchers.h"
#include "refold/Support/SmallFloats.h"
#include "refold/Target/Common/Arithmetic.h"
#include "llvm/ADT/APSInt.h"

using namespace mlir;
using arith::CmpFPredicate;

/// Divides by 1 where the source's result is undefined. Masked lanes hold
/// zeros, so even a sound program needs this.
static void avoidTrap(Operation *division) {
  Value dividend = division->getOperand(0), divisor = division->getOperand(1);
  if (APInt constant; matchPattern(divisor, m_ConstantInt(&constant)) &&
                      !constant.isZero() && !constant.isAllOnes())
    return;
  ImplicitLocOpBuilder builder(division->getLoc(), division);
  Type type = divisor.getType(), element = getElementTypeOrSelf(type);
  unsigned width = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
  auto constant = [&](const APInt &value) {
    TypedAttr scalar = builder.getIntegerAttr(element, value);
    auto vector = dyn_cast<VectorType>(type);
    return arith::ConstantOp::create(
        builder,
        vector ? DenseElementsAttr::get(vector, Attribute(scalar)) : scalar);
  };
  auto equals = [&](Value value, const APInt &other) -> Value {
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, value,
                                 constant(other));
  };
  Value traps = equals(divisor, APInt::getZero(width));
  if (!isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(division))
    traps = arith::OrIOp::create(
        builder, traps,
        arith::AndIOp::create(builder,
                              equals(dividend, APInt::getSignedMinValue(width)),
                              equals(divisor, APInt::getAllOnes(width))));
  division->setOperand(1, arith::SelectOp::create(builder, traps,
                                                  constant(APInt(width, 1)),
                                                  divisor));
}

/// Upstream's expansion swaps the two bounds.
static void expandClamp(math::ClampFOp op) {
  IRRewriter rewriter(op);
  Value capped = arith::MinimumFOp::create(rewriter, op.getLoc(), op.getValue(),
                                           op.getMax());
  rewriter.replaceOpWithNewOp<arith::MaximumFOp>(op, capped, op.getMin());
}

/// The float `value`, in each lane of `like`.
static Value createLike(ImplicitLocOpBuilder &builder, Value like,
                        const APFloat &value) {
  return createScalarOrSplatConstant(builder, builder.getLoc(), like.getType(),
                                     value);
}

static const llvm::fltSemantics &formatOf(Value value) {
  return cast<FloatType>(getElementTypeOrSelf(value)).getFloatSemantics();
}

/// Out of range, LLVM's conversion gives poison. This gives the nearest integer
/// that there is, and 0 for NaN. `llvm.fptosi.sat` would do the same, but on
/// x86 one lane at a time.
static void saturate(Operation *conversion) {
  bool isSigned = isa<arith::FPToSIOp>(conversion);
  Value x = conversion->getOperand(0), plain = conversion->getResult(0);
  unsigned width = getElementTypeOrSelf(plain).getIntOrFloatBitWidth();
  ImplicitLocOpBuilder builder(conversion->getLoc(), conversion);
  Value result = builder.clone(*conversion)->getResult(0);
  auto give = [&](const APInt &value, CmpFPredicate test,
                  const APFloat &bound) {
    Value holds =
        arith::CmpFOp::create(builder, test, x, createLike(builder, x, bound));
    Value constant = createScalarOrSplatConstant(builder, builder.getLoc(),
                                                 plain.getType(), value);
    result = arith::SelectOp::create(builder, holds, constant, result);
  };
  APFloat zero = APFloat::getZero(formatOf(x));
  APFloat limit = scalbn(APFloat::getOne(formatOf(x)), int(width - isSigned),
                         APFloat::rmNearestTiesToEven);
  give(APSInt::getMaxValue(width, !isSigned), CmpFPredicate::OGE, limit);
  if (isSigned)
    give(APInt::getSignedMinValue(width), CmpFPredicate::OLE, -limit);
  give(APInt::getZero(width),
       isSigned ? CmpFPredicate::UNO : CmpFPredicate::ULE, zero);
  IRRewriter(builder).replaceOp(conversion, result);
}

/// Upstream has no lowering of `math.isinf` and `math.isnormal`.
static void expandClassTest(Operation *test) {
  ImplicitLocOpBuilder builder(test->getLoc(), test);
  Value size = math::AbsFOp::create(builder, test->getOperand(0));
  auto is = [&](CmpFPredicate predicate, const APFloat &bound) -> Value {
    return arith::CmpFOp::create(builder, predicate, size,
                                 createLike(builder, size, bound));
  };
  bool wantsInfinity = isa<math::IsInfOp>(test);
  Value result = is(wantsInfinity ? CmpFPredicate::OEQ : CmpFPredicate::OLT,
                    APFloat::getInf(formatOf(size)));
  if (!wantsInfinity)
    result = arith::AndIOp::create(
        builder, result,
        is(CmpFPredicate::OGE, APFloat::getSmallestNormalized(formatOf(size))));
  IRRewriter(builder).replaceOp(test, result);
}

static LogicalResult check(Operation *op, StringRef processor) {
  for (Type type : op->getResultTypes())
    if (auto real = dyn_cast<FloatType>(getElementTypeOrSelf(type));
        real && (real.getWidth() < 16 || real.isTF32()) &&
        !refold::isSmallFloat(real))
      return op->emitOpError("is not supported, because a ")
             << processor << " kernel cannot compute in " << real
             << "; its floats are f64, f32, f16, bf16, f8E4M3FN, f8E5M2, "
                "their FNUZ forms and f8E8M0FNU";
  if (isa<arith::ScalingExtFOp, arith::ScalingTruncFOp>(op))
    return op->emitOpError(
        "is not supported; spell it as a cast and a product");
  if (auto narrowing = dyn_cast<arith::TruncFOp>(op);
      narrowing && narrowing.getRoundingmode())
    return op->emitOpError(
        refold::isSmallFloat(narrowing.getType())
            ? "can round to 8 bits only to the nearest even"
            : "has a rounding mode, which needs refold-import");
  return success();
}

static void legalize(Operation *op) {
  if (auto clamp = dyn_cast<math::ClampFOp>(op))
    expandClamp(clamp);
  else if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
    saturate(op);
  else if (isa<math::IsInfOp, math::IsNormalOp>(op))
    expandClassTest(op);
  else if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
               arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(op))
    avoidTrap(op);
}

LogicalResult refold::legalizeArithmetic(Operation *root, StringRef processor) {
  spellOutNarrowing(root);
  spellOutWidening(root);
  WalkResult walk = root->walk([&](Operation *op) -> WalkResult {
    if (failed(check(op, processor)))
      return failure();
    if (llvm::none_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
      legalize(op);
    return success();
  });
  return failure(walk.wasInterrupted());
}
