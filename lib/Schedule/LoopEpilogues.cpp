//===- LoopEpilogues.cpp - A map of a loop's output, block by block -------===//

#include "Loops.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;

namespace {
/// The part of a map's domain for which one block has all that the map reads.
struct Window {
  unsigned axis;
  OpFoldResult offset, size;
  bool operator==(const Window &) const = default;
};
} // namespace

/// The window of `map`, if `read` reads all of an output of `loop`, and the
/// blocks cut that along one dimension.
static std::optional<Window> windowOf(LoopOp loop, const Stage &map,
                                      Expr read) {
  unsigned number = cast<OpResult>(read->source).getResultNumber();
  AccumulateOp write = writerOf(loop, number);
  if (!read->isRead() || read->attribute || !write ||
      write->getParentOp() != loop || !write.getCombine().empty() ||
      !write.getValue().getDefiningOp<StageOp>() ||
      write.getValue().getType().getRank() != write.getType().getRank() ||
      !loop.getInits()[number].getDefiningOp<tensor::EmptyOp>())
    return std::nullopt;
  // Both tensors were made with explicit extents, so this creates nothing.
  OpBuilder unused(loop.getContext());
  std::optional<Window> window;
  for (auto [index, offset, size, extent] :
       llvm::zip(read->indices, write.getOffsets(),
                 extentsOf(unused, write.getValue()),
                 extentsOf(unused, read->source))) {
    std::optional<unsigned> axis = asAxis(index);
    if (axis ? map.axes[*axis].extent != extent ||
                   llvm::count(read->indices, index) > 1
             : !isOneInteger(extent))
      return std::nullopt;
    if (isZeroInteger(offset) && size == extent)
      continue;
    if (window || !axis)
      return std::nullopt;
    window = {*axis, offset, size};
  }
  return window;
}

/// Gives output `number` the type of `init`, in each loop that passes it on.
static void replaceOutput(LoopOp loop, unsigned number, Value init) {
  loop.getInitsMutable()[number].set(init);
  Value carried = loop.getCarried()[number];
  SmallVector<Value> retyped{loop.getResult(number), carried};
  if (!loop.getMerge().empty())
    retyped.append(
        {loop.getMerge().getArgument(number),
         loop.getMerge().getArgument(loop.getNumResults() + number)});
  for (Value value : retyped)
    value.setType(init.getType());
  auto next = cast<OpResult>(loop.getYield().getValues()[number]);
  if (auto inner = dyn_cast<LoopOp>(next.getOwner()))
    replaceOutput(inner, next.getResultNumber(), carried);
}

/// Makes output `number` the result of the map that alone reads it.
static void fuseReader(RewriterBase &rewriter, LoopOp loop, unsigned number) {
  Value result = loop.getResult(number);
  auto op =
      result.hasOneUse() ? dyn_cast<StageOp>(*result.user_begin()) : nullptr;
  if (!op || op->getBlock() != loop->getBlock() || !op.getInits().empty() ||
      op.getNumResults() != 1)
    return;
  ExprPool pool(op.getContext());
  Stage map(pool, op);
  auto isResult = [&](Expr part) {
    return part->source && part->source.getDefiningOp() == loop;
  };
  // A denominator is another output, and has had a map of its own.
  llvm::SetVector<Operation *> fused;
  fused.insert(op);
  Output &output = map.outputs[0];
  output.value = expand(output.value, [&](Expr read) {
    bool joins =
        producerOf(read)->hasOneUse() && anyPart(inlineRead(read), isResult);
    if (joins)
      fused.insert(producerOf(read));
    return joins;
  });

  std::optional<Window> window;
  auto needsOtherBlocks = [&](Expr part) {
    if (!isResult(part))
      return false;
    std::optional<Window> own = windowOf(loop, map, part);
    return !own || (part->source == result && part->axes != map.allAxes()) ||
           std::exchange(window, own).value_or(*own) != *own;
  };
  // The loop moves down to the map.
  auto comesEarlier = [&](Operation *user) {
    return !fused.contains(user) &&
           !op->isBeforeInBlock(op->getBlock()->findAncestorOpInBlock(*user));
  };
  if (anyPart(output.value, needsOtherBlocks) || !window ||
      llvm::any_of(loop->getUsers(), comesEarlier))
    return;

  rewriter.moveOpBefore(loop, op);
  rewriter.setInsertionPoint(loop);
  Value init = tensor::EmptyOp::create(rewriter, op.getLoc(),
                                       extentsOf(rewriter, op.getResult(0)),
                                       output.value->type);
  Indices shifted = map.identity();
  shifted[window->axis] = shifted[window->axis] + pool.symbol(window->offset);
  map.axes[window->axis].extent = window->size;
  output.value = replace(output.value, [&](Expr part) -> Expr {
    if (isResult(part))
      return pool.read(
          writerOf(loop, cast<OpResult>(part->source).getResultNumber())
              .getValue(),
          part->indices);
    return part->isLeaf() ? substitute(part, shifted) : nullptr;
  });
  auto offsets = llvm::map_to_vector(output.indices, [&](AffineExpr index) {
    return asAxis(index) == window->axis ? window->offset
                                         : rewriter.getIndexAttr(0);
  });

  AccumulateOp write = writerOf(loop, number);
  replaceOutput(loop, number, init);
  rewriter.setInsertionPoint(loop.getYield());
  rewriter.replaceOpWithNewOp<AccumulateOp>(
      write, map.build(rewriter).getResult(0), write.getDest(), offsets);
  rewriter.setInsertionPoint(op);
  replaceWithCasts(rewriter, op, result);
  for (Operation *producer : llvm::drop_begin(fused))
    rewriter.eraseOp(producer);
}

/// loop { y[t] = v }, z[i, p] = y[n - 1 - p, i]
///   ->  loop { z[:, n - 1 - t] = v }
static void fuseMove(RewriterBase &rewriter, LoopOp loop, unsigned number) {
  Value result = loop.getResult(number);
  AccumulateOp write = writerOf(loop, number);
  auto op =
      result.hasOneUse() ? dyn_cast<StageOp>(*result.user_begin()) : nullptr;
  if (!op || !write || !write.getCombine().empty() || !isElementwise(op) ||
      op.getNumResults() != 1 ||
      !loop.getInits()[number].getDefiningOp<tensor::EmptyOp>())
    return;
  ExprPool pool(op.getContext());
  Stage move(pool, op);
  Expr read = move.outputs[0].value;
  if (!read->isRead() || read->attribute || read->axes != move.allAxes())
    return;

  // The piece has the axes of the move, with the sizes of the write.
  Stage piece = move;
  Indices starts(move.axes.size()), from;
  SmallVector<OpFoldResult> sizes = extentsOf(rewriter, write.getValue()),
                            extents = extentsOf(rewriter, result);
  size_t rank = sizes.size();
  sizes.insert(sizes.begin(), extents.size() - rank, rewriter.getIndexAttr(1));
  for (auto [index, offset, size, extent] :
       llvm::zip(read->indices, write.getOffsets(), sizes, extents)) {
    AxisSet along = pool.index(index)->axes;
    from.push_back(index);
    if (!along && isOneInteger(extent))
      continue;
    if (!llvm::has_single_bit(along))
      return;
    unsigned axis = llvm::countr_zero(along);
    AffineExpr last = pool.symbol(extent) - 1;
    bool mirrors =
        index == pool.simplify(last - pool.axis(axis)) && isOneInteger(size);
    if (starts[axis] || move.axes[axis].extent != extent ||
        !(mirrors || asAxis(index)))
      return;
    starts[axis] = mirrors ? last - pool.symbol(offset) : pool.symbol(offset);
    piece.axes[axis].extent = size;
    from.back() = pool.axis(axis);
  }

  rewriter.setInsertionPoint(loop);
  replaceOutput(loop, number,
                tensor::EmptyOp::create(rewriter, op.getLoc(),
                                        extentsOf(rewriter, op.getResult(0)),
                                        read->type));
  rewriter.setInsertionPoint(write);
  auto offsets = llvm::map_to_vector(
      move.outputs[0].indices, [&](AffineExpr index) -> OpFoldResult {
        if (!asAxis(index))
          return rewriter.getIndexAttr(0);
        return getAsOpFoldResult(createIndex(rewriter, op.getLoc(), pool,
                                             starts[*asAxis(index)], {}));
      });
  piece.outputs[0].value =
      pool.read(write.getValue(), ArrayRef(from).take_back(rank));
  rewriter.replaceOpWithNewOp<AccumulateOp>(
      write, piece.build(rewriter).getResult(0), write.getDest(), offsets);
  rewriter.setInsertionPoint(op);
  replaceWithCasts(rewriter, op, result);
}

void refold::fuseEpilogues(RewriterBase &rewriter, LoopOp loop) {
  if (loop.getParallel())
    return;
  for (unsigned number : llvm::seq(loop.getNumResults())) {
    fuseReader(rewriter, loop, number);
    fuseMove(rewriter, loop, number);
  }
}
