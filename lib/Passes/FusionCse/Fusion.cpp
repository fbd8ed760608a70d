//===- Fusion.cpp - refold-fusion and refold-fuse-cse ---------------------===//

#include "refold/Dialect/Refold/RefoldOps.h"
#include "refold/Schedule/Schedule.h"

#define GEN_PASS_DEF_FUSECSEPASS
#define GEN_PASS_DEF_FUSIONPASS
#include "refold/Passes/Passes.h"

using namespace refold;

namespace {
struct Fusion : refold::impl::FusionPassBase<Fusion> {
  void runOnOperation() override {
    if (failed(fuseStages(getOperation())))
      signalPassFailure();
  }
};

struct FuseCse : refold::impl::FuseCsePassBase<FuseCse> {
  using Base::Base;
  void runOnOperation() override { fuseSiblings(getOperation(), trafficOnly); }
};
} // namespace
