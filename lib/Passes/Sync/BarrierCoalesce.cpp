//===- BarrierCoalesce.cpp - Barriers with nothing between them -----------===//

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "refold/Analysis/Aliases.h"
#include "refold/Analysis/CountedLoop.h"
#include "refold/Analysis/Regions.h"

#define GEN_PASS_DEF_BARRIERCOALESCEPASS
#include "refold/Passes/Passes.h"

using namespace refold;
using namespace mlir;

static bool isWorkgroupBarrier(Operation *op) {
  // With operands, it names its threads or reduces a predicate.
  return isa<gpu::BarrierOp, NVVM::Barrier0Op>(op) ||
         (isa<NVVM::BarrierOp>(op) && !op->getNumOperands());
}

static bool isBarrier(Operation *op) {
  return isWorkgroupBarrier(op) || isa<NVVM::SyncWarpOp>(op);
}

namespace {
/// A point is *quiet* if every path to it has passed a workgroup barrier since
/// its last shared access. A barrier at a quiet point orders nothing.
class Coalescer {
public:
  /// Returns whether the end of `block` is quiet.
  bool visit(Block &block, bool isQuiet) {
    // The last warp barrier, while no shared access has followed it.
    Operation *weaker = nullptr;
    for (Operation &op : llvm::make_early_inc_range(block)) {
      if (!isBarrier(&op)) {
        bool shares = mayShare(&op);
        isQuiet = visitRegions(&op, isQuiet, shares);
        if (shares || op.getNumRegions())
          weaker = nullptr;
      } else if (isQuiet || (weaker && !isWorkgroupBarrier(&op) &&
                             weaker->getOperand(0) == op.getOperand(0))) {
        op.erase();
      } else if (isWorkgroupBarrier(&op)) {
        if (weaker)
          std::exchange(weaker, nullptr)->erase();
        isQuiet = true;
      } else {
        weaker = &op;
      }
    }
    return isQuiet;
  }

  /// Returns whether the point after `op` is quiet.
  bool visitRegions(Operation *op, bool isQuiet, bool shares) {
    if (std::optional<CountedLoop> loop = CountedLoop::match(op)) {
      Block &body = *loop->getBody();
      bool atEnd = visit(body, isQuiet && (!shares || endsWithBarrier(body)));
      return atEnd && (isQuiet || loop->alwaysRuns());
    }
    if (isStructuredBranch(op)) {
      bool atEnd = true;
      for (Region &arm : op->getRegions())
        atEnd &= arm.empty() ? isQuiet : visit(arm.front(), isQuiet);
      return atEnd;
    }
    for (Region &region : op->getRegions())
      for (Block &block : region)
        visit(block, /*isQuiet=*/false);
    return isQuiet && !shares;
  }

private:
  /// Whether `op` may touch memory that another thread can. A wait for an
  /// asynchronous copy does, like any op that does not state its effects.
  bool mayShare(Operation *op) {
    return llvm::any_of(Effects(op).accesses, [&](const Access &access) {
      return !isBarrier(access.op) &&
             !privacy.isPrivate(access.buffer, access.op);
    });
  }

  bool endsWithBarrier(Block &block) {
    for (Operation &op : llvm::reverse(block))
      if (isWorkgroupBarrier(&op) || mayShare(&op))
        return isWorkgroupBarrier(&op);
    return false;
  }

  ThreadPrivacy privacy;
};

struct BarrierCoalesce
    : refold::impl::BarrierCoalescePassBase<BarrierCoalesce> {
  void runOnOperation() override {
    Coalescer().visitRegions(getOperation(), /*isQuiet=*/false,
                             /*shares=*/true);
  }
};
} // namespace
