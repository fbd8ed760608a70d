//===- ByteFloats.cpp - Floats of 8 bits, by way of APFloat ---------------===//

#include "Steps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace refold;

static bool isByteFloat(Type type) { return type.isFloat(8); }

static Value createFormat(ImplicitLocOpBuilder &b, Type type) {
  const auto &format = cast<FloatType>(type).getFloatSemantics();
  return arith::ConstantIntOp::create(b, APFloat::SemanticsToEnum(format),
                                      /*width=*/64);
}

static Value toDouble(ImplicitLocOpBuilder &b, Value x) {
  if (!isByteFloat(x.getType()))
    return convertScalarToDtype(b, b.getLoc(), x, b.getF64Type(), false);
  Value bits = arith::ExtUIOp::create(
      b, b.getI64Type(), arith::BitcastOp::create(b, b.getI8Type(), x));
  return func::CallOp::create(b, reference::decodingHook, b.getF64Type(),
                              ValueRange{bits, createFormat(b, x.getType())})
      .getResult(0);
}

static Value fromDouble(ImplicitLocOpBuilder &b, Value x, Type type) {
  if (!isByteFloat(type))
    return convertScalarToDtype(b, b.getLoc(), x, type, false);
  Value bits = func::CallOp::create(b, reference::encodingHook, b.getI64Type(),
                                    ValueRange{x, createFormat(b, type)})
                   .getResult(0);
  return arith::BitcastOp::create(
      b, type, arith::TruncIOp::create(b, b.getI8Type(), bits));
}

static Value compute(ImplicitLocOpBuilder &b, Operation *op) {
  Type type = op->getResultTypes()[0];
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    return fromDouble(b, toDouble(b, op->getOperand(0)), type);
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value x) {
    return isByteFloat(x.getType()) ? toDouble(b, x) : x;
  });
  Operation *wide = b.clone(*op);
  wide->setOperands(operands);
  Value result = wide->getResult(0);
  if (isa<math::IsNormalOp>(op)) {
    auto narrow = cast<FloatType>(op->getOperandTypes()[0]);
    APFloat least = APFloat::getSmallestNormalized(narrow.getFloatSemantics());
    Value bound = arith::ConstantOp::create(
        b, b.getF64FloatAttr(least.convertToDouble()));
    Value size = math::AbsFOp::create(b, operands[0]);
    return arith::AndIOp::create(
        b, result,
        arith::CmpFOp::create(b, arith::CmpFPredicate::OGE, size, bound));
  }
  if (!isByteFloat(type))
    return result;
  result.setType(b.getF64Type());
  return fromDouble(b, result, type);
}

static bool needsHost(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() && op->getNumResults() == 1 &&
         !isa<arith::BitcastOp, arith::SelectOp>(op) &&
         (isByteFloat(op->getResultTypes()[0]) ||
          llvm::any_of(op->getOperandTypes(), isByteFloat));
}

void reference::lowerByteFloats(ModuleOp module) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  Type f64 = b.getF64Type(), i64 = b.getI64Type();
  func::FuncOp::create(b, decodingHook, b.getFunctionType({i64, i64}, f64))
      .setPrivate();
  func::FuncOp::create(b, encodingHook, b.getFunctionType({f64, i64}, i64))
      .setPrivate();
  module.walk([](Operation *op) {
    if (!needsHost(op))
      return;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    IRRewriter(b).replaceOp(op, compute(b, op));
  });
}
