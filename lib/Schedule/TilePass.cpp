//===- TilePass.cpp - refold-prepare-tiles and refold-tile ----------------===//

#include "BlockScans.h"
#include "LoopEpilogues.h"
#include "SplitLoops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "refold/Dialect/Refold/ExpandScan.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Schedule/Hints.h"
#include "refold/Schedule/Passes.h"

namespace refold {
#define GEN_PASS_DEF_PREPARETILESPASS
#define GEN_PASS_DEF_TILEPASS
#include "refold/Schedule/Passes.h.inc"
} // namespace refold

using namespace refold;

namespace {
struct PrepareTiles : refold::impl::PrepareTilesPassBase<PrepareTiles> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    TargetAttr target = TargetAttr::lookUp(getOperation());
    SmallVector<ScanOp> scans;
    getOperation().walk([&](ScanOp op) { scans.push_back(op); });
    for (ScanOp op : scans)
      blockScan(rewriter, op, target);
    RewritePatternSet patterns(&getContext());
    populateNormalFormPatterns(patterns);
    populateExpandScanPatterns(patterns);
    if (failed(simplify(getOperation(), std::move(patterns))))
      return signalPassFailure();

    forEachBlockToSchedule(getOperation(), [&](Block &block) {
      for (LoopOp loop : llvm::to_vector(block.getOps<LoopOp>())) {
        fuseEpilogues(rewriter, loop);
        splitIfStarved(rewriter, loop, target);
      }
      // Only an outermost loop is split.
      for (Operation &op : block)
        dropMerges(&op);
    });
  }
};

struct Tile : refold::impl::TilePassBase<Tile> {
  void runOnOperation() override {
    if (failed(tileHints(getOperation())))
      signalPassFailure();
  }
};
} // namespace
