//===- Scalars.cpp - Scalar ops that upstream lowers wrongly, or not ------===//

#include "Steps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace refold;

static llvm::RoundingMode toLlvm(arith::RoundingMode mode) {
  switch (mode) {
  case arith::RoundingMode::to_nearest_even:
    return llvm::RoundingMode::NearestTiesToEven;
  case arith::RoundingMode::downward:
    return llvm::RoundingMode::TowardNegative;
  case arith::RoundingMode::upward:
    return llvm::RoundingMode::TowardPositive;
  case arith::RoundingMode::toward_zero:
    return llvm::RoundingMode::TowardZero;
  case arith::RoundingMode::to_nearest_away:
    return llvm::RoundingMode::NearestTiesToAway;
  }
  llvm_unreachable("unknown rounding mode");
}

/// Upstream leaves the mode to the processor, which always takes the nearest.
static LogicalResult callRoundingHook(arith::TruncFOp op) {
  if (!op.getRoundingmode())
    return success();
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value wide = op.getIn();
  if (wide.getType().getIntOrFloatBitWidth() > 64)
    return op.emitOpError("cannot round a float of over 64 bits in a mode");
  if (!wide.getType().isF64())
    wide = arith::ExtFOp::create(b, b.getF64Type(), wide);
  auto number = [&](auto value) -> Value {
    return arith::ConstantIntOp::create(b, int64_t(value), /*width=*/64);
  };
  const auto &format = cast<FloatType>(op.getType()).getFloatSemantics();
  Value exact = func::CallOp::create(
                    b, reference::roundingHook, b.getF64Type(),
                    ValueRange{wide, number(APFloat::SemanticsToEnum(format)),
                               number(toLlvm(*op.getRoundingmode()))})
                    .getResult(0);
  op.setOperand(exact);
  op.removeRoundingmodeAttr();
  return success();
}

static LogicalResult lowerScalar(Operation *op) {
  for (Type type : op->getResultTypes())
    if (auto real = dyn_cast<FloatType>(getElementTypeOrSelf(type));
        real && !LLVM::isCompatibleFloatingPointType(real) &&
        real.getWidth() != 8)
      return op->emitOpError("makes a float of type ")
             << real << ", which the reference evaluator can only widen";
  IRRewriter rewriter(op);
  auto call = [&](StringRef intrinsic) {
    rewriter.replaceOpWithNewOp<LLVM::CallIntrinsicOp>(
        op, op->getResultTypes().front(), rewriter.getStringAttr(intrinsic),
        op->getOperands());
    return success();
  };
  auto classify = [&](llvm::FPClassTest classes) {
    rewriter.replaceOpWithNewOp<LLVM::IsFPClass>(op, rewriter.getI1Type(),
                                                 op->getOperand(0), classes);
    return success();
  };
  return TypeSwitch<Operation *, LogicalResult>(op)
      // Upstream's expansions take the two zeros to be equal.
      .Case([&](arith::MaximumFOp) { return call("llvm.maximum"); })
      .Case([&](arith::MinimumFOp) { return call("llvm.minimum"); })
      .Case([&](arith::FPToSIOp) { return call("llvm.fptosi.sat"); })
      .Case([&](arith::FPToUIOp) { return call("llvm.fptoui.sat"); })
      .Case([&](math::IsInfOp) { return classify(llvm::fcInf); })
      .Case([&](math::IsNormalOp) { return classify(llvm::fcNormal); })
      .Default(success());
}

LogicalResult reference::lowerScalars(ModuleOp module) {
  module.getContext()->loadDialect<LLVM::LLVMDialect>();
  auto b = OpBuilder::atBlockEnd(module.getBody());
  Type f64 = b.getF64Type(), i64 = b.getI64Type();
  func::FuncOp::create(b, module.getLoc(), roundingHook,
                       b.getFunctionType({f64, i64, i64}, f64))
      .setPrivate();
  if (module
          .walk([](arith::TruncFOp op) -> WalkResult {
            return callRoundingHook(op);
          })
          .wasInterrupted())
    return failure();
  lowerByteFloats(module);
  WalkResult walk =
      module.walk([](Operation *op) -> WalkResult { return lowerScalar(op); });
  return failure(walk.wasInterrupted());
}
