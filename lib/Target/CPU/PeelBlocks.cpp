//===- PeelBlocks.cpp - Static sizes for all blocks but the last ----------===//
//
//   loop n by s { f(size) }
//     ->  loop n - n % s by s { f(s) };  loop n % s by s { f(size) }
//
// A block of one vector spends longer on its masks and bounds than on its work.
//
//===----------------------------------------------------------------------===//

#include "RegisterTiles.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace refold;

void cpu::peelShortBlocks(RewriterBase &rewriter, LoopOp loop,
                          TargetAttr target) {
  if (loop.getParallel() || loop.getRank() != 1 || loop.getNumResults() != 0 ||
      loop.getSteps()[0] > target.getVectorBits() / 32)
    return;
  auto size = dyn_cast<Value>(loop.getSize(0));
  if (!size || size.use_empty())
    return;
  Location loc = loop.getLoc();
  int64_t step = loop.getSteps()[0];
  rewriter.setInsertionPoint(loop);
  auto ofExtent = [&](AffineExpr index) {
    return affine::makeComposedFoldedAffineApply(rewriter, loc, index,
                                                 loop.getExtents());
  };
  AffineExpr extent = rewriter.getAffineDimExpr(0);
  OpFoldResult whole = ofExtent(extent.floorDiv(step) * step),
               rest = ofExtent(extent % step);
  Value fullSize = arith::ConstantIndexOp::create(rewriter, loc, step),
        start = getValueOrCreateConstantIndexOp(rewriter, loc, whole);

  auto full = cast<LoopOp>(rewriter.clone(*loop));
  rewriter.replaceAllUsesWith(cast<Value>(full.getSize(0)), fullSize);
  full.setExtent(whole);
  rewriter.replaceAllUsesWith(loop.getOffset(0), start);
  loop.setExtent(rest);
  rewriter.setInsertionPoint(loop);
  rewriter.replaceAllUsesWith(
      size, getValueOrCreateConstantIndexOp(rewriter, loc, loop.getSize(0)));
}
