//===- LowerVectorsPass.cpp - refold-lower-vectors ------------------------===//

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Dialect/Refold/RefoldOps.h"
#include "refold/Support/Vectors.h"

#define GEN_PASS_DEF_LOWERVECTORSPASS
#include "refold/Target/Common/Passes.h"

using namespace refold;

namespace {
struct LowerVectors : refold::impl::LowerVectorsPassBase<LowerVectors> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    bool isForCpu = !TargetAttr::lookUp(module).isGpu();
    if (failed(checkVectors(module)) ||
        failed(lowerVectors(module, /*keepsRows=*/isForCpu)))
      signalPassFailure();
  }
};
} // namespace
