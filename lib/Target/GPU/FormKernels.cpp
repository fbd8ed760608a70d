//===- FormKernels.cpp - refold-gpu-form-kernels --------------------------===//

#include "DeviceScalars.h"
#include "Kernel.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "refold/Analysis/Cost.h"
#include "refold/Support/Remark.h"

#define GEN_PASS_DEF_GPUFORMKERNELSPASS
#include "refold/Target/GPU/Passes.h"

using namespace refold;
using namespace refold::simt;

/// Puts a stage that the schedule has not seen, such as a copy that
/// bufferization made, into a parallel loop.
static void tileStage(RewriterBase &rewriter, StageOp op) {
  int64_t points = 2048;
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  Indices axes = stage.indicesOf(stage.parallelAxes()),
          moved = stage.identity();
  // A first extent of 1 serves a stage with no axis.
  SmallVector<OpFoldResult> extents(axes.size() + 1, rewriter.getIndexAttr(1));
  SmallVector<int64_t> steps(extents.size(), 1);
  for (size_t dim = axes.size(); dim > 0; --dim) {
    extents[dim] = stage.axes[*asAxis(axes[dim - 1])].extent;
    steps[dim] = std::min<int64_t>(
        points, llvm::bit_ceil<uint64_t>(estimate(extents[dim])));
    points /= steps[dim];
  }
  rewriter.setInsertionPoint(op);
  auto loop = LoopOp::create(rewriter, stage.loc, extents, steps,
                             /*parallel=*/true, ValueRange());
  SmallVector<Axis> tile = stage.axes;
  for (auto [dim, axis] : llvm::enumerate(axes)) {
    tile[*asAxis(axis)].extent = loop.getSize(dim + 1);
    moved[*asAxis(axis)] = axis + pool.symbol(loop.getOffset(dim + 1));
  }
  stage.reindex(tile, moved);
  stage.schedule = nullptr;
  rewriter.setInsertionPointToEnd(loop.getBody());
  stage.build(rewriter);
  YieldOp::create(rewriter, stage.loc, ValueRange());
  rewriter.eraseOp(op);
}

namespace {
struct GpuFormKernels : refold::impl::GpuFormKernelsPassBase<GpuFormKernels> {
  using Base::Base;

  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    formKernels(rewriter, getOperation().getBody());
    for (memref::LoadOp load :
         keepScalarsOnDevice(getOperation(), deviceAsserts))
      (Remark::note("gpu") << "the host waits for this value, so a CUDA graph "
                              "cannot capture a call")
          .emit(load.getLoc(), explain);
  }

  void formKernels(RewriterBase &rewriter, Region &region) {
    for (Operation &op : llvm::make_early_inc_range(region.getOps())) {
      if (isKernel(&op) || isa<gpu::LaunchOp>(op))
        continue;
      if (auto stage = dyn_cast<StageOp>(op)) {
        tileStage(rewriter, stage);
      } else if (suitsOneThread(&op)) {
        if (isa<LoopLikeOpInterface>(op))
          (Remark::note("gpu") << "this is no formula, so one thread runs it")
              .emit(op.getLoc(), explain);
        launchOneThread(rewriter, &op);
      } else {
        for (Region &inner : op.getRegions())
          formKernels(rewriter, inner);
      }
    }
  }

  /// Whether `op` writes elements, and does nothing that needs the host.
  bool suitsOneThread(Operation *op) {
    bool writes = false;
    WalkResult walk = op->walk([&](Operation *inner) {
      writes |= isa<memref::StoreOp>(inner);
      return WalkResult(success(
          !isa<LoopOp>(inner) &&
          (isa<memref::LoadOp, memref::StoreOp>(inner) ||
           (deviceAsserts && isa<cf::AssertOp>(inner)) ||
           inner->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
           (isMemoryEffectFree(inner) && !isa<memref::GetGlobalOp>(inner)))));
    });
    return writes && !walk.wasInterrupted() && op->use_empty();
  }
};
} // namespace
