//===- Legalize.cpp - refold-cpu-legalize ---------------------------------===//

#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "mlir/Transforms/DialectConversion.h"
#include "refold/Dialect/Refold/RefoldOps.h"
#include "refold/Target/Common/Arithmetic.h"

#define GEN_PASS_DEF_CPULEGALIZEPASS
#include "refold/Target/CPU/Passes.h"

using namespace mlir;

static LogicalResult returnOnFailure(cf::AssertOp op, unsigned number) {
  auto function = dyn_cast<func::FuncOp>(op->getParentOp());
  if (!function || function.getNumResults() != 1)
    return op.emitError("a kernel can only assert outside its parallel loops");
  if (!isa<LLVM::LLVMPointerType>(function.getResultTypes().front()))
    return op.emitError("only a function with a kernel's interface can assert");
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Block *before = op->getBlock(), *after = before->splitBlock(op);
  Block *failing =
      builder.createBlock(&function.getBody(), function.getBody().end());
  func::ReturnOp::create(builder,
                         LLVM::createGlobalString(
                             op.getLoc(), builder,
                             ("refold_message" + Twine(number)).str(),
                             op.getMsg().str() + '\0', LLVM::Linkage::Private));
  builder.setInsertionPointToEnd(before);
  cf::CondBranchOp::create(builder, op.getArg(), after, failing);
  op.erase();
  return success();
}

namespace {
struct CpuLegalize : refold::impl::CpuLegalizePassBase<CpuLegalize> {
  void runOnOperation() override {
    if (failed(refold::legalizeArithmetic(getOperation(), "CPU")))
      return signalPassFailure();
    getOperation()->removeAttr(refold::TargetAttr::attributeName);
    SmallVector<cf::AssertOp> assertions;
    getOperation().walk([&](cf::AssertOp op) { assertions.push_back(op); });
    // From the last, a split moves each op once.
    for (size_t number : llvm::reverse(llvm::seq(assertions.size())))
      if (failed(returnOnFailure(assertions[number], number)))
        return signalPassFailure();

    ConversionTarget target(getContext());
    target.addIllegalOp<math::AcoshOp, math::AsinhOp, math::AtanhOp,
                        math::CbrtOp, math::ErfOp, math::ErfcOp, math::ExpM1Op,
                        math::Log1pOp>();
    target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
    RewritePatternSet patterns(&getContext());
    populateMathToLibmConversionPatterns(patterns);
    if (failed(applyPartialConversion(getOperation(), target,
                                      std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
