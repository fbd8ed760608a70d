//===- Checks.cpp - Assertions that turn crashes into errors --------------===//

#include "Steps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/PatternMatch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

static void guardDivision(Operation *op) {
  bool isSigned = isa<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp,
                      arith::FloorDivSIOp>(op);
  if (!isSigned && !isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(op))
    return;
  Type type = op->getResult(0).getType();
  if (!type.isIntOrIndex())
    return;
  unsigned width = type.isIndex() ? IndexType::kInternalStorageBitWidth
                                  : type.getIntOrFloatBitWidth();
  ImplicitLocOpBuilder b(op->getLoc(), op);
  auto differs = [&](unsigned operand, const APInt &from) -> Value {
    Value constant = arith::ConstantOp::create(b, b.getIntegerAttr(type, from));
    return arith::CmpIOp::create(b, arith::CmpIPredicate::ne,
                                 op->getOperand(operand), constant);
  };
  cf::AssertOp::create(b, differs(1, APInt::getZero(width)),
                       "integer division by zero");
  if (!isSigned)
    return;
  Value fits =
      arith::OrIOp::create(b, differs(0, APInt::getSignedMinValue(width)),
                           differs(1, APInt::getAllOnes(width)));
  cf::AssertOp::create(b, fits, "integer division overflows");
}

/// The product is taken in f64, where it cannot wrap, and a negative extent
/// counts as a huge one.
static void guardAllocation(memref::AllocOp alloc) {
  ImplicitLocOpBuilder b(alloc.getLoc(), alloc);
  auto constant = [&](double value) -> Value {
    return arith::ConstantOp::create(b, b.getF64FloatAttr(value));
  };
  Value elements = constant(1);
  for (OpFoldResult size : alloc.getMixedSizes()) {
    Value extent = arith::IndexCastOp::create(
        b, b.getI64Type(),
        getValueOrCreateConstantIndexOp(b, b.getLoc(), size));
    elements = arith::MulFOp::create(
        b, elements, arith::UIToFPOp::create(b, b.getF64Type(), extent));
  }
  Value fits = arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, elements,
                                     constant(0x1p59));
  cf::AssertOp::create(b, fits, "an extent is negative or too large");
}

static void guardReshape(memref::ReshapeOp op) {
  if (!op.getSource().getType().hasRank() || !op.getType().hasRank())
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op->getNextNode());
  auto sizeOf = [&](Value buffer) {
    Value size = arith::ConstantIndexOp::create(b, 1);
    for (OpFoldResult extent : memref::getMixedSizes(b, b.getLoc(), buffer))
      size = arith::MulIOp::create(
          b, size, getValueOrCreateConstantIndexOp(b, b.getLoc(), extent));
    return size;
  };
  Value before = sizeOf(op.getSource()), after = sizeOf(op);
  cf::AssertOp::create(
      b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, before, after),
      "a reshape changes the number of elements");
}

void refold::reference::addGuards(ModuleOp module) {
  module.walk(guardDivision);
  module.walk(guardAllocation);
  module.walk(guardReshape);
}

/// "file:line:col: reason". Upstream's own checks put their reason on a line
/// that starts with a caret, between a heading and a location.
static std::string describe(cf::AssertOp assertion) {
  StringRef reason = assertion.getMsg();
  if (reason.starts_with("ERROR: Runtime op verification failed"))
    reason = reason.rsplit("\n^ ").second.split('\n').first;
  auto place = assertion.getLoc()->findInstanceOf<FileLineColLoc>();
  if (!place)
    return reason.str();
  return llvm::formatv("{0}:{1}:{2}: {3}", place.getFilename().getValue(),
                       place.getLine(), place.getColumn(), reason);
}

std::vector<std::string> refold::reference::lowerAssertions(ModuleOp module) {
  IRRewriter rewriter(OpBuilder::atBlockEnd(module.getBody()));
  auto hook =
      func::FuncOp::create(rewriter, module.getLoc(), failureHook,
                           rewriter.getFunctionType(rewriter.getI64Type(), {}));
  hook.setPrivate();

  std::vector<std::string> complaints;
  module.walk([&](cf::AssertOp assertion) {
    Location loc = assertion.getLoc();
    rewriter.setInsertionPoint(assertion);
    auto branch = scf::IfOp::create(rewriter, loc, assertion.getArg(),
                                    /*withElseRegion=*/true);
    rewriter.setInsertionPointToStart(branch.elseBlock());
    Value number = arith::ConstantIntOp::create(
        rewriter, loc, complaints.size(), /*width=*/64);
    func::CallOp::create(rewriter, loc, hook, number);
    complaints.push_back(describe(assertion));
    rewriter.eraseOp(assertion);
  });
  return complaints;
}
