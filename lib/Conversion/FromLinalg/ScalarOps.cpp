//===- ScalarOps.cpp - Ops that stages hold only in parts -----------------===//

#include "Import.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace refold;
using arith::CmpFPredicate;
using arith::RoundingMode;

/// Rounds to the nearest, and then steps to a neighbour if `mode` asks for
/// that. Adding 1 to the bits of a float takes it away from zero.
static Value narrow(ImplicitLocOpBuilder &builder, Value x, Type type,
                    RoundingMode mode) {
  Value nearest = arith::TruncFOp::create(builder, type, x);
  if (mode == RoundingMode::to_nearest_even)
    return nearest;
  unsigned width = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
  Type bitsType = builder.getIntegerType(width);
  if (auto vector = dyn_cast<VectorType>(type))
    bitsType = vector.clone(bitsType);
  Value bits = arith::BitcastOp::create(builder, bitsType, nearest);
  auto step = [&](int64_t by) -> Value {
    Value constant = createScalarOrSplatConstant(
        builder, builder.getLoc(), bitsType, APInt(width, by, true));
    return arith::BitcastOp::create(
        builder, type, arith::AddIOp::create(builder, bits, constant));
  };
  auto widen = [&](Value value) -> Value {
    return arith::ExtFOp::create(builder, x.getType(), value);
  };
  auto holds = [&](CmpFPredicate predicate, Value left, Value right) -> Value {
    return arith::CmpFOp::create(builder, predicate, left, right);
  };
  auto choose = [&](Value condition, Value chosen, Value otherwise) -> Value {
    return arith::SelectOp::create(builder, condition, chosen, otherwise);
  };

  Value back = widen(nearest), outer = step(1);
  if (mode == RoundingMode::to_nearest_away) {
    Value below = arith::SubFOp::create(builder, x, back);
    Value above = arith::SubFOp::create(builder, widen(outer), x);
    return choose(holds(CmpFPredicate::OEQ, below, above), outer, nearest);
  }
  Value size = math::AbsFOp::create(builder, x);
  Value isTooLarge =
      holds(CmpFPredicate::OGT, math::AbsFOp::create(builder, back), size);
  Value other = choose(isTooLarge, step(-1), outer);
  Value isWrong = mode == RoundingMode::toward_zero ? isTooLarge
                  : mode == RoundingMode::upward
                      ? holds(CmpFPredicate::OLT, back, x)
                      : holds(CmpFPredicate::OGT, back, x);
  return choose(isWrong, other, nearest);
}

void refold::splitScalarOps(Operation *root) {
  root->walk([](arith::TruncFOp op) {
    if (!op.getRoundingmode() || isa<TensorType>(op.getType()))
      return;
    // The steps of `narrow` need both zeros and the infinities.
    if (getElementTypeOrSelf(op.getType()).getIntOrFloatBitWidth() < 16 &&
        op.getRoundingmode() != RoundingMode::to_nearest_even)
      return;
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    IRRewriter(builder).replaceOp(
        op, narrow(builder, op.getIn(), op.getType(), *op.getRoundingmode()));
  });
  root->walk([](math::SincosOp op) {
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    Value sine =
        math::SinOp::create(builder, op.getOperand(), op.getFastmath());
    Value cosine =
        math::CosOp::create(builder, op.getOperand(), op.getFastmath());
    IRRewriter(builder).replaceOp(op, {sine, cosine});
  });
}
