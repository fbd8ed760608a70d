//===- Autotune.cpp - refold-autotune -------------------------------------===//

#include "refold/Dialect/Refold/RefoldOps.h"
#include "refold/Schedule/Schedule.h"

#define GEN_PASS_DEF_AUTOTUNEPASS
#include "refold/Passes/Passes.h"

using namespace refold;

namespace {
struct Autotune : refold::impl::AutotunePassBase<Autotune> {
  using Base::Base;

  void runOnOperation() override {
    if (mode != "model" && mode != "timing") {
      emitError(getOperation().getLoc())
          << "the mode must be model or timing, but is '" << mode << "'";
      return signalPassFailure();
    }
    if (failed(sizeGroups(getOperation(), mode == "timing")))
      signalPassFailure();
  }
};
} // namespace
