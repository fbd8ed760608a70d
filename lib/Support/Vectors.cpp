//===- Vectors.cpp - The vector ops of a source ---------------------------===//

#include "refold/Support/Vectors.h"

#include "Lanes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace mlir::vector;

static bool isScalable(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector && vector.isScalable();
}

LogicalResult refold::checkVectors(Operation *root) {
  // An op that is never supported explains more than the constant before it.
  WalkResult walk = root->walk([](Operation *op) -> WalkResult {
    if (isa<PrintOp, ScalableExtractOp, ScalableInsertOp, TypeCastOp,
            VectorScaleOp>(op))
      return op->emitOpError("is not supported");
    return success();
  });
  if (!walk.wasInterrupted())
    walk = root->walk([](Operation *op) -> WalkResult {
      if (llvm::any_of(op->getResultTypes(), isScalable))
        return op->emitOpError(
            "makes a scalable vector, and none is supported");
      return success();
    });
  return failure(walk.wasInterrupted());
}

/// Those outside launches, whose code is the user's own choice for a device.
static SmallVector<Operation *> findOpsOnVectors(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa_and_nonnull<VectorDialect>(op->getDialect())
            ? !isa<YieldOp>(op)
            : op->hasTrait<OpTrait::Elementwise>() &&
                  llvm::any_of(op->getResultTypes(), llvm::IsaPred<VectorType>))
      ops.push_back(op);
    return isa<gpu::LaunchOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  return ops;
}

/// Whether `op` is one of LLVM's loads or stores. That would pack elements
/// which do not fill their bytes.
static bool accessesRow(Operation *op) {
  auto transfer = dyn_cast<VectorTransferOpInterface>(op);
  if (transfer ? !transfer.getPermutationMap().isMinorIdentity()
               : !isa<LoadOp, StoreOp, MaskedLoadOp, MaskedStoreOp>(op))
    return false;
  auto suits = [](Type type) {
    if (auto memref = dyn_cast<MemRefType>(type))
      return memref.isLastDimUnitStride() &&
             llvm::is_contained({8, 16, 32, 64},
                                memref.getElementType().isIntOrFloat()
                                    ? memref.getElementTypeBitWidth()
                                    : 0);
    return !isa<VectorType>(type) || cast<VectorType>(type).getRank() == 1;
  };
  return !isa<MaskOp>(op->getParentOp()) &&
         llvm::all_of(op->getOperandTypes(), suits) &&
         llvm::all_of(op->getResultTypes(), suits);
}

/// Upstream converts these ops only on rows.
static bool convertsWhole(Operation *op) {
  return !isa<arith::AddUIExtendedOp, arith::MulSIExtendedOp,
              arith::MulUIExtendedOp, math::AbsIOp, math::CountLeadingZerosOp,
              math::CountTrailingZerosOp, math::IsFiniteOp, math::IsNaNOp>(
             op) ||
         cast<VectorType>(op->getResultTypes().front()).getRank() == 1;
}

static RewritePatternSet collectPatterns(MLIRContext *context) {
  RewritePatternSet patterns(context);
  MaskOp::getCanonicalizationPatterns(patterns, context);
  populateVectorBitCastLoweringPatterns(patterns);
  populateVectorBroadcastLoweringPatterns(patterns);
  // Upstream's other ways take every kind of contraction for a sum.
  populateVectorContractLoweringPatterns(patterns,
                                         VectorContractLowering::OuterProduct);
  populateVectorFromElementsUnrollPatterns(patterns);
  populateVectorInsertExtractStridedSliceTransforms(patterns);
  populateVectorInterleaveLoweringPatterns(patterns);
  populateVectorMaskMaterializationPatterns(patterns,
                                            /*force32BitVectorIndices=*/false);
  populateVectorMaskOpLoweringPatterns(patterns);
  populateVectorMultiReductionLoweringPatterns(
      patterns, VectorMultiReductionLowering::InnerReduction);
  populateVectorRankReducingFMAPattern(patterns);
  populateVectorScanLoweringPatterns(patterns);
  populateVectorShapeCastLoweringPatterns(patterns);
  populateVectorStepLoweringPatterns(patterns);
  populateVectorToElementsUnrollPatterns(patterns);
  populateVectorTransferLoweringPatterns(patterns, /*maxTransferRank=*/1);
  populateVectorTransposeLoweringPatterns(patterns,
                                          VectorTransposeLowering::EltWise);
  patterns.add(refold::scalarizeReduction);
  patterns.add(refold::extractAtAnyRow);
  patterns.add(refold::insertAtAnyRow);
  return patterns;
}

static LogicalResult applyPatterns(Operation *root) {
  return applyOpPatternsGreedily(
      findOpsOnVectors(root), collectPatterns(root->getContext()),
      GreedyRewriteConfig().setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps));
}

LogicalResult refold::lowerVectors(Operation *root, bool keepsRows) {
  SmallVector<Operation *> ops = findOpsOnVectors(root);
  if (ops.empty())
    return success();
  for (Operation *op : ops) {
    // The program chooses no buffer's address, so it cannot promise this.
    op->removeAttr("alignment");
    if (!keepsRows || !accessesRow(op))
      scalarizeAccess(op);
  }
  if (failed(applyPatterns(root)))
    return root->emitError("lowering the vector ops reached no fixpoint");
  for (Operation *op : findOpsOnVectors(root))
    if (!keepsRows || !convertsWhole(op))
      scalarizeElementwise(op);
  (void)applyPatterns(root);
  for (Operation *op : findOpsOnVectors(root))
    if (isa<ContractionOp, MaskOp, MultiDimReductionOp, OuterProductOp, ScanOp,
            VectorTransferOpInterface>(op)) {
      if (auto masking = dyn_cast<MaskOp>(op); masking && !masking.isEmpty())
        return masking.getMaskableOp()->emitOpError(
            "is not supported in this form, under a 'vector.mask'");
      return op->emitOpError("is not supported in this form");
    }
  return success();
}
