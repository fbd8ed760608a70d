//===- TileGroup.cpp - Moving a group into a parallel loop ----------------===//
//
//   y = f(g(x))  ->  loop parallel at by 32 { y[at:at+32] = f(g(x[at:at+32])) }
//
//===----------------------------------------------------------------------===//

#include "Tiler.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace refold;

/// Limits `loop` to the part of blocks that the last dimension of `tiles`
/// gives.
static void limitToPart(RewriterBase &rewriter, LoopOp loop, LoopOp tiles) {
  unsigned last = tiles.getRank() - 1;
  loop.setExtent(tiles.getSize(last));
  rewriter.setInsertionPointToStart(loop.getBody());
  auto offset = arith::AddIOp::create(rewriter, loop.getLoc(),
                                      loop.getOffset(0), tiles.getOffset(last));
  rewriter.replaceAllUsesExcept(loop.getOffset(0), offset, offset);
}

ValueRange refold::tileGroup(RewriterBase &rewriter, const Group &group,
                             const Tiling &tiling, Split split) {
  SmallVector<OpFoldResult> extents;
  SmallVector<int64_t> steps;
  auto isCut = [&](unsigned position) {
    return boundOf(group.extents[position]).value_or(INT64_MAX) >
           tiling.sizes[position];
  };
  for (unsigned position :
       llvm::make_filter_range(llvm::seq(group.extents.size()), isCut)) {
    extents.push_back(group.extents[position]);
    steps.push_back(tiling.sizes[position]);
  }
  if (split.loop) {
    extents.push_back(split.loop.getExtents()[0]);
    steps.push_back(split.length);
  }
  if (extents.empty() &&
      !MachineModel::of(group.ops.back())->traits.callerRunsTiles) {
    extents.push_back(rewriter.getIndexAttr(1));
    steps.push_back(1);
  }
  if (extents.empty())
    return {};
  Location loc = group.ops.back()->getLoc();
  rewriter.setInsertionPointAfter(group.ops.back());
  auto countParts = [&](OpFoldResult terms) {
    return affine::makeComposedFoldedAffineApply(
        rewriter, loc, rewriter.getAffineDimExpr(0).ceilDiv(split.length),
        {terms});
  };
  bool keepsParts = split.loop && split.starts.empty();

  SmallVector<Value> inits;
  for (Value result : group.results) {
    SmallVector<OpFoldResult> shape = extentsOf(rewriter, result);
    if (keepsParts)
      shape.insert(shape.begin(), countParts(extents.back()));
    Value destination = findDestination(group, result);
    inits.push_back(
        destination ? destination
                    : tensor::EmptyOp::create(rewriter, loc, shape,
                                              getElementTypeOrSelf(result)));
  }
  auto tiles =
      LoopOp::create(rewriter, loc, extents, steps, /*parallel=*/true, inits);
  for (auto [result, whole] : llvm::zip(group.results, tiles.getResults()))
    if (!keepsParts)
      rewriter.replaceUsesWithIf(
          result, castTo(rewriter, whole, result.getType()),
          [&](OpOperand &use) { return !group.contains(use.getOwner()); });

  Tiler tiler(rewriter, group);
  unsigned dim = 0;
  for (auto [position, extent] : llvm::enumerate(group.extents)) {
    bool cut = isCut(position);
    tiler.offsets.push_back(cut ? OpFoldResult(tiles.getOffset(dim))
                                : rewriter.getIndexAttr(0));
    tiler.sizes.push_back(cut ? tiles.getSize(dim++) : extent);
  }

  rewriter.setInsertionPointToEnd(tiles.getBody());
  tiler.starts = split.starts;
  if (split.loop)
    tiler.part = countParts(tiles.getOffset(dim));
  tiler.fill(tiles);
  if (split.loop)
    limitToPart(rewriter, split.loop, tiles);
  return tiles.getResults();
}
