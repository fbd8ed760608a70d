//===- ExportPass.cpp - refold-export -------------------------------------===//

#include "Export.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Support/Remark.h"
#include "llvm/ADT/TypeSwitch.h"

#define GEN_PASS_DEF_EXPORTPASS
#include "refold/Conversion/Passes.h"

using namespace refold;

static WalkResult refuseMemrefs(Operation *op) {
  if (!isa<StageOp, YieldOp>(op) ||
      (isMemoryEffectFree(op) &&
       llvm::none_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>)))
    return WalkResult::advance();
  return op->emitOpError("cannot be exported, because it uses memrefs");
}

namespace {
struct Export : refold::impl::ExportPassBase<Export> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet all(context);
    MapReduceOp::getCanonicalizationPatterns(all, context);
    populateExpandScanPatterns(all);
    populateExpandScatterPatterns(all, /*tasks=*/1);
    populatePlainLoopPatterns(all);
    patterns = std::move(all);
    return success();
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    IRRewriter rewriter(&getContext());
    dropAssumptions(module);
    module.walk([&](GroupOp group) { group.dissolve(rewriter); });
    if (module.walk(refuseMemrefs).wasInterrupted() ||
        failed(simplify(module, patterns)))
      return signalPassFailure();

    // Readers go first, while their producers still state their extents.
    SmallVector<Operation *> ops;
    module.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
      op->removeAttr(TargetAttr::attributeName);
      op->removeAttr(remarkAttributeName);
      if (isa<StageOp, LoopOp, AccumulateOp>(op))
        ops.push_back(op);
    });
    for (Operation *op : ops) {
      rewriter.setInsertionPoint(op);
      TypeSwitch<Operation *>(op).Case<StageOp, LoopOp, AccumulateOp>(
          [&](auto plain) { exportOp(rewriter, plain); });
    }
    if (failed(simplify(module, FrozenRewritePatternSet())))
      signalPassFailure();
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
