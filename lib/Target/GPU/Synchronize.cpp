//===- Synchronize.cpp - refold-gpu-synchronize: barriers and waits -------===//
//
// Two stages may give an element to different threads. So a barrier has to
// stand between a write and any other access to the same buffer (RAW, WAR and
// WAW). If one of the two is a fetch, a wait has to come before that barrier.
// If the matrix unit will read what was written, so does a fence.
//
//===----------------------------------------------------------------------===//

#include "Slots.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#define GEN_PASS_DEF_GPUSYNCHRONIZEPASS
#include "refold/Target/GPU/Passes.h"

using namespace refold;
using namespace refold::simt;

namespace {
struct Effect {
  bool conflictsWith(const Effect &other) const {
    return (writes || other.writes) &&
           (buffer == other.buffer || !buffer || !other.buffer);
  }
  bool operator==(const Effect &) const = default;

  /// Null if it may be any.
  Value buffer;
  bool writes;
  /// The fetch, until it has been waited for.
  Operation *pending = nullptr;
};
/// The reads and writes since the last barrier.
using Effects = SmallVector<Effect>;

class Hazards {
public:
  Hazards(LoopOp kernel, ArrayRef<Value> pipelined)
      : uses(kernel), pipelined(pipelined) {}

  void visit(Block &block, Effects &earlier) {
    for (Operation &op : block) {
      if (isa<gpu::BarrierOp>(op))
        passBarrier(&op, earlier);
      else if (isa<NVVM::CpAsyncWaitGroupOp>(op))
        passWait(&op, earlier);
      else if (isa<StageOp>(op) || op.getNumRegions() == 0)
        visitAccess(&op, earlier);
      else
        visitRegions(&op, earlier);
    }
  }

private:
  void passBarrier(Operation *barrier, Effects &earlier) const {
    if (!isa_and_nonnull<NVVM::FenceProxyOp>(barrier->getPrevNode()) &&
        llvm::any_of(earlier, [&](const Effect &one) {
          return one.writes && !one.pending && one.buffer &&
                 uses.hasPanels(one.buffer);
        })) {
      ImplicitLocOpBuilder builder(barrier->getLoc(), barrier);
      createUnitFence(builder);
    }
    llvm::erase_if(earlier, [](const Effect &one) { return !one.pending; });
  }

  /// A pipeline's wait covers what was fetched before its loop.
  static void passWait(Operation *wait, Effects &earlier) {
    bool coversAll =
        isa_and_nonnull<NVVM::CpAsyncCommitGroupOp>(wait->getPrevNode());
    for (Effect &effect : earlier)
      if (effect.pending &&
          (coversAll || !wait->getParentOp()->isAncestor(effect.pending)))
        effect.pending = nullptr;
  }

  /// Any region may be left out. That of a loop also follows itself.
  void visitRegions(Operation *op, Effects &earlier) {
    Effects before = earlier;
    bool repeats = isa<LoopOp, LoopLikeOpInterface>(op);
    for (bool grew = true; std::exchange(grew, false);)
      for (Region &region : op->getRegions())
        for (Block &block : region) {
          Effects after = repeats ? earlier : before;
          visit(block, after);
          for (const Effect &effect : after)
            if (!llvm::is_contained(earlier, effect)) {
              earlier.push_back(effect);
              grew = repeats;
            }
        }
  }

  void visitAccess(Operation *op, Effects &earlier) {
    Effects own = effectsOf(op);
    bool needsBarrier = false, needsWait = false;
    for (const Effect &first : earlier)
      for (const Effect &second : own)
        if (first.conflictsWith(second)) {
          needsBarrier = true;
          needsWait |= first.pending != nullptr;
        }
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    if (needsWait) {
      NVVM::CpAsyncCommitGroupOp::create(builder);
      passWait(NVVM::CpAsyncWaitGroupOp::create(builder, 0), earlier);
    }
    if (needsBarrier)
      passBarrier(gpu::BarrierOp::create(builder), earlier);
    earlier.append(own);
  }

  Effects effectsOf(Operation *op) {
    Effects effects;
    Operation *pending = nullptr;
    auto add = [&](Value buffer, bool writes) {
      if (spaceOf(buffer) == Space::Registers ||
          llvm::is_contained(pipelined, buffer))
        return;
      while (auto view = buffer.getDefiningOp<ViewLikeOpInterface>())
        buffer = view.getViewSource();
      bool isKnown =
          isa<BlockArgument>(buffer)
              ? isa<func::FuncOp>(buffer.getParentBlock()->getParentOp())
              : isa<memref::AllocOp, memref::GetGlobalOp>(
                    buffer.getDefiningOp());
      effects.push_back({isKnown ? buffer : Value(), writes, pending});
    };
    if (auto load = dyn_cast<memref::LoadOp>(op))
      add(load.getMemRef(), false);
    if (auto store = dyn_cast<memref::StoreOp>(op))
      add(store.getMemRef(), true);
    if (auto stageOp = dyn_cast<StageOp>(op)) {
      const Stage &stage = uses.stages.at(stageOp);
      pending = isFetch(stage) ? op : nullptr;
      for (Expr access : accessesOf(stage.roots()))
        add(access->source, false);
      for (const Output &output : stage.outputs)
        add(output.buffer, true);
    }
    return effects;
  }

  KernelUses uses;
  ArrayRef<Value> pipelined;
};

struct GpuSynchronize : refold::impl::GpuSynchronizePassBase<GpuSynchronize> {
  void runOnOperation() override {
    for (LoopOp kernel : findKernels(getOperation())) {
      if (failed(checkScheduled(kernel)))
        return signalPassFailure();
      // Inner loops go first, as they gain the most.
      SmallVector<LoopOp> loops;
      kernel.getRegion().walk([&](LoopOp loop) { loops.push_back(loop); });
      SmallVector<Value> pipelined;
      // The tiles of tensor copies have mbarriers.
      kernel.walk([&](StageOp op) {
        if (findCopyBarrier(op))
          pipelined.push_back(op.getOutputs()[0]);
      });
      for (LoopOp loop : loops)
        pipelined.append(multiBufferFetches(kernel, loop));
      Effects effects;
      Hazards(kernel, pipelined).visit(*kernel.getBody(), effects);
    }
  }
};
} // namespace
