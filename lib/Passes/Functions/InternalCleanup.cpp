//===- InternalCleanup.cpp - refold-internal-cleanup ----------------------===//

#include "mlir/Transforms/Passes.h"
#include "refold/Analysis/Regions.h"

#define GEN_PASS_DEF_INTERNALCLEANUPPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

namespace {
struct InternalCleanup
    : refold::impl::InternalCleanupPassBase<InternalCleanup> {
  void runOnOperation() override {
    // Names inside an unknown op may be its own, and upstream then fails.
    if (anyOp(getOperation(), [](Operation *op) {
          return !op->isRegistered() && op->getNumRegions() > 0;
        }))
      return markAllAnalysesPreserved();
    OpPassManager pipeline;
    pipeline.addPass(createSymbolDCEPass());
    if (failed(runPipeline(pipeline, getOperation())))
      signalPassFailure();
  }
};
} // namespace
