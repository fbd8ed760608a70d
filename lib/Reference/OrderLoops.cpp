//===- OrderLoops.cpp - Loop interchange that keeps reductions in order ---===//

#include "Steps.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

using namespace mlir;

/// How many operands `loop` walks along an axis other than the last.
static unsigned countStridedOperands(linalg::GenericOp op, unsigned loop) {
  return llvm::count_if(op.getIndexingMapsArray(), [&](AffineMap map) {
    return map.getNumResults() > 1 &&
           map.dropResult(map.getNumResults() - 1).isFunctionOfDim(loop);
  });
}

/// A parallel loop may move anywhere, but the reduction loops keep their order.
/// On a tie a parallel loop wins, since LLVM can vectorize it.
static unsigned chooseInnermost(linalg::GenericOp op) {
  SmallVector<unsigned> candidates, reductions;
  op.getParallelDims(candidates);
  op.getReductionDims(reductions);
  std::ranges::reverse(candidates);
  if (!reductions.empty())
    candidates.push_back(reductions.back());

  SmallVector<int64_t> extents = op.getStaticLoopRanges();
  return *std::ranges::min_element(candidates, {}, [&](unsigned loop) {
    return std::pair(extents[loop] == 1, countStridedOperands(op, loop));
  });
}

/// Whether each point of the parallel loops writes elements of its own. If not,
/// the last write wins, and the order is part of the meaning.
static bool hasIndependentPoints(linalg::GenericOp op) {
  return llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
    AffineMap map = op.getMatchingIndexingMap(&init);
    SmallVector<unsigned> parallel;
    op.getParallelDims(parallel);
    return llvm::all_of(parallel, [&](unsigned loop) {
      return llvm::is_contained(map.getResults(),
                                getAffineDimExpr(loop, op.getContext()));
    });
  });
}

void refold::reference::orderLoops(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  module.walk([&](linalg::GenericOp op) {
    if (op.getNumLoops() < 2 || !hasIndependentPoints(op))
      return;
    auto order = llvm::to_vector(llvm::seq(op.getNumLoops()));
    unsigned innermost = chooseInnermost(op);
    llvm::erase(order, innermost);
    order.push_back(innermost);
    (void)linalg::interchangeGenericOp(rewriter, op, order);
  });
}
