//===- ImportPass.cpp - refold-import -------------------------------------===//

#include "Import.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "refold/Analysis/InputLimits.h"
#include "refold/Conversion/Raise.h"
#include "refold/Conversion/Steps.h"
#include "refold/Support/SmallFloats.h"
#include "refold/Support/StableHlo.h"

#define GEN_PASS_DEF_IMPORTPASS
#include "refold/Conversion/Passes.h"

using namespace refold;

/// Refuses what MLIR's verifier accepts, and its passes then crash on.
static WalkResult checkOp(Operation *op) {
  if (!op->getDialect() && op->getNumRegions() == 1)
    return op->emitOpError(
        "is of an unknown dialect, so its region cannot be imported");
  if (isa<linalg::SoftmaxOp>(op) &&
      !isa<FloatType>(getElementTypeOrSelf(op->getOperand(0))))
    return op->emitOpError("needs floats");
  return WalkResult::advance();
}

/// CSE would take a masked op for an equal one outside its mask, so each gets a
/// mark of its own.
static void keepApart(vector::MaskOp mask) {
  if (Operation *masked = mask.getMaskableOp())
    masked->setAttr("refold.masked",
                    DistinctAttr::create(UnitAttr::get(mask.getContext())));
}

/// A collapse between two stages keeps them out of one parallel loop. One that
/// is only returned can wait until the end.
static void sinkReturnedCollapses(func::ReturnOp exit) {
  for (Value result : exit.getOperands())
    if (auto op = result.getDefiningOp<tensor::CollapseShapeOp>();
        op && op->hasOneUse())
      op->moveBefore(exit);
}

namespace {
struct Import : refold::impl::ImportPassBase<Import> {
  using Base::Base;

  LogicalResult initialize(MLIRContext *context) override {
    firstPatterns = collectPatterns(context);
    RewritePatternSet all = collectPatterns(context);
    populateSplitProducerPatterns(all);
    populateCountedLoopPatterns(all);
    populateDistributePatterns(all);
    populateAbsorbPatterns(all);
    patterns = std::move(all);
    return success();
  }

  static RewritePatternSet collectPatterns(MLIRContext *context) {
    RewritePatternSet all(context);
    populateNormalFormPatterns(all);
    populateLinalgToStagePatterns(all);
    populateTensorToStagePatterns(all);
    populateScatterToStagePatterns(all);
    populateConcatenationPatterns(all);
    populateConstantToStagePatterns(all);
    populateShapeArithmeticPatterns(all);
    populateInlineMovePatterns(all);
    populateSplitAxisPatterns(all);
    populatePowerPatterns(all);
    populatePredicatePatterns(all);
    populateIntegerDataPatterns(all);
    populatePeeledTermPatterns(all);
    populateFloatPositionPatterns(all);
    populateExtremePositionPatterns(all);
    populateExtentPatterns(all);
    populateStepScalarPatterns(all);
    populateSeriesPatterns(all);
    memref::populateResolveRankedShapedTypeResultDimsPatterns(all);
    affine::AffineApplyOp::getCanonicalizationPatterns(all, context);
    memref::AllocOp::getCanonicalizationPatterns(all, context);
    cf::AssertOp::getCanonicalizationPatterns(all, context);
    tensor::CastOp::getCanonicalizationPatterns(all, context);
    tensor::CollapseShapeOp::getCanonicalizationPatterns(all, context);
    return all;
  }

  void runOnOperation() override {
    if (failed(checkLimits(getOperation())) ||
        failed(lowerStableHloControl(getOperation())) ||
        getOperation().walk(checkOp).wasInterrupted())
      return signalPassFailure();
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (failed(assertRanges(function)))
        return signalPassFailure();
    getOperation().walk(keepApart);
    expandShortForms(getOperation());
    // Canonicalization takes casts on trust, and erases them.
    assertCastsAndStages(getOperation());
    copyTensorsToBuffers(getOperation());
    raiseMathCalls(getOperation());
    OpPassManager tidy(ModuleOp::getOperationName());
    tidy.addPass(createInlinerPass());
    tidy.addPass(createSymbolDCEPass());
    tidy.addPass(createConvertElementwiseToLinalgPass());
    tidy.addPass(createCSEPass());
    tidy.addPass(createCanonicalizerPass());
    if (failed(runPipeline(tidy, getOperation())))
      return signalPassFailure();
    splitScalarOps(getOperation());
    raiseLoopNests(getOperation(), {distinctArguments, explain});

    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (function.isExternal())
        continue;
      // A producer is split last, when moves have been folded into the stages
      // that really read it.
      if (failed(spreadStaticExtents(function)) ||
          failed(joinSplitAxes(function)) ||
          failed(simplify(function, firstPatterns)) ||
          failed(reachFixpoint(function)))
        return signalPassFailure();
      // The tier may move a factor across a cast. One to 8 bits rounds far too
      // coarsely for that.
      spellOutNarrowing(function);
      lowerDynamicExpansions(function);
      assertRemainingAccesses(function);
      spellOutResultExtents(function.front());
      if (failed(reachFixpoint(function)) ||
          failed(checkStaticBounds(function)))
        return signalPassFailure();
      function.walk(sinkReturnedCollapses);
    }
  }

  LogicalResult reachFixpoint(func::FuncOp function) {
    do {
      if (failed(simplify(function, patterns)))
        return failure();
    } while (unifyExtents(function.front()));
    return success();
  }

  FrozenRewritePatternSet firstPatterns, patterns;
};
} // namespace
