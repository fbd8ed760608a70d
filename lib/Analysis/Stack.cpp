//===- Stack.cpp - What takes stack memory, and how often -----------------===//

#include "refold/Analysis/Stack.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "refold/Analysis/Regions.h"

using namespace mlir;

static bool isFrame(Operation *op) {
  return isa<FunctionOpInterface, gpu::LaunchOp, memref::AllocaScopeOp>(op);
}

static bool allocatesOnStack(Operation *op) {
  auto interface = dyn_cast<MemoryEffectOpInterface>(op);
  SmallVector<MemoryEffects::EffectInstance> effects;
  if (interface)
    interface.getEffectsOnResource(
        SideEffects::AutomaticAllocationScopeResource::get(), effects);
  return !effects.empty();
}

SmallVector<Operation *> refold::getStackAllocations(Region &region) {
  SmallVector<Operation *> allocations;
  region.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (allocatesOnStack(op))
      allocations.push_back(op);
    return isFrame(op) ? WalkResult::skip() : WalkResult::advance();
  });
  return allocations;
}

bool refold::mayRepeatInFrame(Operation *op) {
  Operation *parent = op->getParentOp();
  if (!parent || !op->getBlock()->isEntryBlock())
    return true;
  return !isFrame(parent) &&
         (!runsAtMostOnce(parent) || mayRepeatInFrame(parent));
}
