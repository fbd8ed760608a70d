//===- RegionFusionHint.cpp - refold-region-fusion-hint -------------------===//

#include "refold/Dialect/Refold/RefoldOps.h"
#include "refold/Schedule/Schedule.h"

#define GEN_PASS_DEF_REGIONFUSIONHINTPASS
#include "refold/Passes/Passes.h"

using namespace refold;

namespace {
struct RegionFusionHint
    : refold::impl::RegionFusionHintPassBase<RegionFusionHint> {
  void runOnOperation() override {
    if (failed(findGroups(getOperation())))
      signalPassFailure();
  }
};
} // namespace
