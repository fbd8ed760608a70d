//===- Passes.cpp - The schedule's smaller passes -------------------------===//

#include "Group.h"
#include "Loops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Dialect/Refold/StepLoop.h"

#define GEN_PASS_DEF_MERGEROWSPASS
#define GEN_PASS_DEF_PREPARETILESPASS
#define GEN_PASS_DEF_TILEPASS
#include "refold/Schedule/Passes.h"

using namespace refold;

namespace {
struct MergeRows : refold::impl::MergeRowsPassBase<MergeRows> {
  void runOnOperation() override {
    if (failed(MachineModel::of(getOperation())->adaptShapes(getOperation())))
      signalPassFailure();
  }
};

struct PrepareTiles : refold::impl::PrepareTilesPassBase<PrepareTiles> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    auto machine = MachineModel::of(getOperation());
    SmallVector<ScanOp> scans;
    getOperation().walk([&](ScanOp op) { scans.push_back(op); });
    for (ScanOp op : scans)
      blockScan(rewriter, op, *machine);
    RewritePatternSet patterns(&getContext());
    populateNormalFormPatterns(patterns);
    populateExpandScanPatterns(patterns);
    populateExpandScatterPatterns(
        patterns, int64_t(machine->rates.tasksPerCore) * machine->cores);
    if (failed(simplify(getOperation(), std::move(patterns))))
      return signalPassFailure();

    getOperation().walk([](LoopOp loop) {
      if (loop.getSteps() == ArrayRef<int64_t>{1} && !loop.getParallel())
        delayUpdates(loop);
    });

    auto split = [&](Block &block) {
      for (LoopOp loop : llvm::to_vector(block.getOps<LoopOp>())) {
        fuseEpilogues(rewriter, loop);
        if (!tileInTurns(rewriter, loop, *machine))
          splitIfStarved(rewriter, loop, *machine);
      }
      // Only an outermost loop is split.
      for (Operation &op : block)
        dropMerges(&op);
      return success();
    };
    // What only a merge has needed is now carried in vain.
    RewritePatternSet dead(&getContext());
    dead.add(dropDeadCarried);
    if (failed(forEachBlockToSchedule(getOperation(), split)) ||
        failed(applyCapped(getOperation(), std::move(dead))))
      signalPassFailure();
  }
};

struct Tile : refold::impl::TilePassBase<Tile> {
  void runOnOperation() override {
    if (failed(tileGroups(getOperation())))
      signalPassFailure();
  }
};
} // namespace
