//===- TileGroup.cpp - Moving a group into a parallel loop ----------------===//
//
//   y = f(g(x))  ->  loop parallel at by 32 { y[at:at+32] = f(g(x[at:at+32])) }
//
// Each member is rebuilt with the tile's extents. It reads an earlier member's
// tile as it is, and anything else at the tile's offset.
//
//===----------------------------------------------------------------------===//

#include "Group.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;

namespace {
/// Rebuilds the ops of a group for one tile. Until all are done, the types of
/// neighbours disagree.
class Tiler {
public:
  Tiler(RewriterBase &rewriter, const Group &group)
      : rewriter(rewriter), group(group), locals(group.locals),
        pool(rewriter.getContext()) {}

  /// Where each of the group's extents starts and ends in this tile.
  SmallVector<OpFoldResult> offsets, sizes;
  /// The whole tensors that loops write their outputs to directly, by result.
  DenseMap<Value, Value> destinations;
  /// The states that the parts of a split loop start from, and this tile's
  /// part.
  ValueRange starts;
  OpFoldResult part;

  /// Where this tile's piece of `local` lies.
  SmallVector<OpFoldResult> offsetsOf(Value local) const {
    return llvm::map_to_vector(group.locals.at(local), [&](int cut) {
      return cut == uncut ? rewriter.getIndexAttr(0) : offsets[cut];
    });
  }

  /// Returns the new results.
  ValueRange shrink(Operation *op) {
    rewriter.setInsertionPoint(op);
    if (auto loop = dyn_cast<LoopOp>(op))
      return shrinkLoop(loop);
    auto *member =
        llvm::find_if(group.stages, [&](auto &one) { return one.op == op; });
    StageOp tile = createTile(Stage(pool, member->op), member->cuts);
    for (auto [old, result] : llvm::zip(op->getResults(), tile.getResults()))
      locals[result] = group.locals.at(old);
    rewriter.replaceAllOpUsesWith(op, tile.getResults());
    replaced.push_back(op);
    return tile.getResults();
  }

  /// Ops are erased last, because the group knows them by their addresses.
  SmallVector<Operation *> replaced;

private:
  StageOp createTile(Stage stage, const Cuts &cuts) {
    Indices shifted = stage.identity();
    for (auto [axis, index, cut] : llvm::zip(stage.axes, shifted, cuts))
      if (cut != uncut) {
        axis.extent = sizes[cut];
        index = index + pool.symbol(offsets[cut]);
      }
    stage.rewrite([&](Expr root) {
      return replace(root, [&](Expr part) -> Expr {
        if (!part->isLeaf())
          return nullptr;
        if (!part->isRead() || !locals.contains(part->source))
          return substitute(part, shifted);
        Indices indices = part->indices;
        for (auto [index, cut] : llvm::zip(indices, locals[part->source]))
          if (cut == uncut)
            index = index.replaceDims(shifted);
        return pool.read(part->source, indices, part->attribute);
      });
    });
    return stage.build(rewriter);
  }

  /// This tile's piece of the initial value of `result`.
  Value createInit(Value init, Value result, bool isState) {
    Stage slice = stageLike(rewriter, pool, result.getLoc(), init);
    Indices indices = slice.identity();
    if (isState && !starts.empty()) {
      init = std::exchange(starts, starts.drop_front()).front();
      indices.insert(indices.begin(), pool.symbol(part));
    }
    Expr &value = slice.outputs[0].value = pool.read(init, indices);
    if (StageOp fill = producerOf(value);
        fill && fill.getInputs().empty() && fill.getInits().empty())
      value = inlineRead(value);
    StageOp piece = createTile(slice, group.locals.at(result));
    if (!init.getDefiningOp<tensor::EmptyOp>())
      return piece.getResult(0);
    replaced.push_back(piece);
    return tensor::EmptyOp::create(rewriter, result.getLoc(),
                                   extentsOf(rewriter, piece.getResult(0)),
                                   value->type);
  }

  ValueRange shrinkLoop(LoopOp loop) {
    for (auto [number, init, carried, result] : llvm::enumerate(
             loop.getInitsMutable(), loop.getCarried(), loop.getResults())) {
      AccumulateOp write = writerOf(loop, number);
      if (Value whole = destinations.lookup(result)) {
        init.set(whole);
        SmallVector<OpFoldResult> moved = offsetsOf(result);
        for (auto [offset, own] : llvm::zip(moved, write.getOffsets()))
          offset = isZeroInteger(own) ? offset : own;
        auto [statics, dynamics] = decomposeMixedValues(moved);
        write.setStaticOffsets(statics);
        write.getDynamicOffsetsMutable().assign(dynamics);
      } else if (!locals.contains(init.get())) {
        init.set(createInit(init.get(), result, !write));
      }
      carried.setType(init.get().getType());
      result.setType(init.get().getType());
      if (write)
        write.getResult().setType(cast<RankedTensorType>(result.getType()));
    }
    for (StageOp op : llvm::to_vector(loop.getBody()->getOps<StageOp>()))
      shrink(op);
    return loop.getResults();
  }

  RewriterBase &rewriter;
  const Group &group;
  DenseMap<Value, Cuts> locals;
  ExprPool pool;
};
} // namespace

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

/// The initial value of `result`, if that is an output of a loop, and no other
/// op of the group has to do with it. Such a loop needs no piece of its own.
static Value findDestination(const Group &group, Value result) {
  auto loop = result.getDefiningOp<LoopOp>();
  unsigned number = cast<OpResult>(result).getResultNumber();
  if (!loop || !writerOf(loop, number) ||
      group.locals.contains(loop.getInits()[number]) ||
      llvm::any_of(result.getUsers(),
                   [&](Operation *user) { return group.contains(user); }))
    return nullptr;
  return loop.getInits()[number];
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
  SmallVector<bool> isDirect;
  for (Value result : group.results) {
    SmallVector<OpFoldResult> shape = extentsOf(rewriter, result);
    if (keepsParts)
      shape.insert(shape.begin(), countParts(extents.back()));
    Value destination = findDestination(group, result);
    isDirect.push_back(bool(destination));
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
  for (auto [result, direct, whole] :
       llvm::zip(group.results, isDirect, tiles.getCarried()))
    if (direct)
      tiler.destinations[result] = whole;
  rewriter.setInsertionPointToEnd(tiles.getBody());
  tiler.starts = split.starts;
  if (split.loop)
    tiler.part = countParts(tiles.getOffset(dim));
  DenseMap<Value, Value> pieces;
  for (Operation *op : group.ops) {
    rewriter.moveOpBefore(op, tiles.getBody(), tiles.getBody()->end());
    for (auto [old, piece] : llvm::zip(op->getResults(), tiler.shrink(op)))
      pieces[old] = piece;
  }
  if (split.loop)
    limitToPart(rewriter, split.loop, tiles);

  rewriter.setInsertionPointToEnd(tiles.getBody());
  SmallVector<Value> filled;
  for (auto [result, direct, whole] :
       llvm::zip(group.results, isDirect, tiles.getCarried())) {
    SmallVector<OpFoldResult> offsets = tiler.offsetsOf(result);
    if (keepsParts)
      offsets.insert(offsets.begin(), tiler.part);
    filled.push_back(direct
                         ? result
                         : AccumulateOp::create(rewriter, loc, pieces[result],
                                                whole, offsets));
  }
  YieldOp::create(rewriter, loc, filled);
  for (Operation *op : tiler.replaced)
    rewriter.eraseOp(op);
  return tiles.getResults();
}
