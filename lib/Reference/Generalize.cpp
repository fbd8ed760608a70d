//===- Generalize.cpp - Turning named and composite ops into generic ones -===//

#include "Steps.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

static LogicalResult decompose(RewriterBase &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](linalg::SoftmaxOp softmax) {
        if (!isa<FloatType>(softmax.getInputOperandType().getElementType()))
          return failure();
        FailureOr<SmallVector<Value>> results =
            softmax.decomposeOperation(rewriter);
        if (succeeded(results))
          rewriter.replaceOp(softmax, *results);
        return LogicalResult(results);
      })
      .Case([&](linalg::PackOp pack) -> LogicalResult {
        return linalg::lowerPack(rewriter, pack);
      })
      .Case([&](linalg::UnPackOp unpack) -> LogicalResult {
        return linalg::lowerUnPack(rewriter, unpack);
      })
      // Upstream's lowering crashes on a group with two dynamic extents.
      .Case([&](tensor::ExpandShapeOp expand) {
        if (expand.getOutputShape().size() < 2)
          return success();
        Value shape = tensor::FromElementsOp::create(
            rewriter, op->getLoc(),
            getValueOrCreateConstantIndexOp(rewriter, op->getLoc(),
                                            expand.getMixedOutputShape()));
        rewriter.replaceOpWithNewOp<tensor::ReshapeOp>(op, expand.getType(),
                                                       expand.getSrc(), shape);
        return success();
      })
      // Upstream's expansion swaps the two bounds.
      .Case([&](math::ClampFOp clamp) {
        Value capped = arith::MinimumFOp::create(
            rewriter, op->getLoc(), clamp.getValue(), clamp.getMax());
        rewriter.replaceOpWithNewOp<arith::MaximumFOp>(op, capped,
                                                       clamp.getMin());
        return success();
      })
      .Case([&](math::SincosOp both) {
        Value sine =
            math::SinOp::create(rewriter, op->getLoc(), both.getOperand());
        Value cosine =
            math::CosOp::create(rewriter, op->getLoc(), both.getOperand());
        rewriter.replaceOp(op, {sine, cosine});
        return success();
      })
      .Case<arith::ScalingExtFOp, arith::ScalingTruncFOp>(
          [](Operation *) { return failure(); })
      .Default(success());
}

LogicalResult refold::reference::generalize(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  WalkResult walk = module.walk([&](Operation *op) -> WalkResult {
    if (failed(decompose(rewriter, op)))
      return op->emitOpError("cannot be decomposed by the reference evaluator");
    return success();
  });

  // Upstream declines the ops that are generic already.
  module.walk([&](linalg::LinalgOp op) {
    rewriter.setInsertionPoint(op);
    (void)linalg::generalizeNamedOp(rewriter, op);
  });
  return failure(walk.wasInterrupted());
}
