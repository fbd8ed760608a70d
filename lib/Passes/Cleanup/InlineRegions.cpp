//===- InlineRegions.cpp - Unwrapping regions that only scope -------------===//

#include "refold/Analysis/Stack.h"
#include "refold/Passes/ControlFlow.h"

#define GEN_PASS_DEF_REGIONINLINEPASS
#define GEN_PASS_DEF_REGIONPROMOTESINGLETONBLOCKPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

static SmallVector<Operation *> findScopes(Operation *root) {
  return collectOps(root, [](Operation *op) {
    return isa<scf::ExecuteRegionOp, memref::AllocaScopeOp>(op) &&
           !op->getRegion(0).empty();
  });
}

/// Joins the blocks of `scope` to those around it.
static void spliceBlocks(RewriterBase &rewriter, Operation *scope) {
  Block *entry = &scope->getRegion(0).front(), *before = scope->getBlock();
  rewriter.replaceOp(scope, spliceRegions(rewriter, scope)->getArguments());
  rewriter.mergeBlocks(entry, before);
}

/// r = scope { A; yield x }  ->  A; r = x
static LogicalResult unwrap(RewriterBase &rewriter, Operation *scope) {
  Region &body = scope->getRegion(0);
  if (auto execute = dyn_cast<scf::ExecuteRegionOp>(scope)) {
    if (execute.getNoInline())
      return rewriter.notifyMatchFailure(scope, "it is marked no_inline");
  } else if (mayRepeatInFrame(scope) && !getStackAllocations(body).empty()) {
    return rewriter.notifyMatchFailure(scope, "a loop would fill the stack");
  }

  if (body.hasOneBlock() &&
      isa<scf::YieldOp, memref::AllocaScopeReturnOp>(body.front().back())) {
    replaceWithRegion(rewriter, body);
    return success();
  }
  if (!isa<FunctionOpInterface, scf::ExecuteRegionOp>(scope->getParentOp()))
    return rewriter.notifyMatchFailure(scope, "its parent takes one block");
  spliceBlocks(rewriter, scope);
  return success();
}

static bool holdsAtMost(Region &region, unsigned limit) {
  unsigned count = 0;
  WalkResult walk = region.walk([&](Operation *op) {
    count += !op->hasTrait<OpTrait::IsTerminator>();
    return count > limit ? WalkResult::interrupt() : WalkResult::advance();
  });
  return !walk.wasInterrupted();
}

namespace {
struct RegionInline : refold::impl::RegionInlinePassBase<RegionInline> {
  using Base::Base;

  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (Operation *scope : findScopes(getOperation()))
      if (holdsAtMost(scope->getRegion(0), maxOps))
        (void)unwrap(rewriter, scope);
  }
};

struct RegionPromoteSingletonBlock
    : refold::impl::RegionPromoteSingletonBlockPassBase<
          RegionPromoteSingletonBlock> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (Operation *scope : findScopes(getOperation())) {
      Region &body = scope->getRegion(0);
      if (body.hasOneBlock() && llvm::hasNItems(body.front(), 2) &&
          body.front().front().getNumRegions() > 0)
        (void)unwrap(rewriter, scope);
    }
  }
};
} // namespace
