//===- Tiler.cpp - Rebuilding a group for one tile ------------------------===//

#include "Tiler.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;

Value refold::findDestination(const Group &group, Value result) {
  auto loop = result.getDefiningOp<LoopOp>();
  unsigned number = cast<OpResult>(result).getResultNumber();
  if (!loop || !writerOf(loop, number) ||
      group.locals.contains(loop.getInits()[number]) ||
      llvm::any_of(result.getUsers(),
                   [&](Operation *user) { return group.contains(user); }))
    return nullptr;
  return loop.getInits()[number];
}

SmallVector<OpFoldResult> Tiler::offsetsOf(Value local, Value whole) const {
  const Cuts &cuts = group.locals.at(local);
  SmallVector<OpFoldResult> place(
      cast<ShapedType>(whole.getType()).getRank() - cuts.size(), part);
  for (int cut : cuts)
    place.push_back(cut == uncut ? rewriter.getIndexAttr(0) : offsets[cut]);
  return place;
}

StageOp Tiler::createTile(Stage stage, const Cuts &cuts) {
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

Value Tiler::createInit(Value init, Value result, bool isState) {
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

ValueRange Tiler::shrinkLoop(LoopOp loop) {
  for (auto [number, init, carried, result] : llvm::enumerate(
           loop.getInitsMutable(), loop.getCarried(), loop.getResults())) {
    AccumulateOp write = writerOf(loop, number);
    if (Value whole = destinations.lookup(result)) {
      init.set(whole);
      SmallVector<OpFoldResult> moved = offsetsOf(result, whole);
      for (auto [offset, own] :
           llvm::zip(llvm::reverse(moved),
                     llvm::to_vector(llvm::reverse(write.getOffsets()))))
        offset = isZeroInteger(own) ? offset : own;
      auto [statics, dynamics] = decomposeMixedValues(moved);
      write.setStaticOffsets(statics);
      write.getDynamicOffsetsMutable().assign(dynamics);
    } else if (!locals.contains(init.get())) {
      init.set(createInit(init.get(), result, !write));
    }
    carried.setType(init.get().getType());
    result.setType(init.get().getType());
  }
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(*loop.getBody())))
    if (isa<StageOp, LoopOp, AccumulateOp>(op))
      shrink(op);
  return loop.getResults();
}

ValueRange Tiler::shrink(Operation *op) {
  rewriter.setInsertionPoint(op);
  if (auto loop = dyn_cast<LoopOp>(op))
    return shrinkLoop(loop);
  if (auto write = dyn_cast<AccumulateOp>(op)) {
    if (!locals.contains(write.getDest()))
      write.getDestMutable().set(
          createInit(write.getDest(), write.getResult(), /*isState=*/false));
    write.getResult().setType(write.getDest().getType());
    return write->getResults();
  }
  auto *member =
      llvm::find_if(group.stages, [&](auto &one) { return one.op == op; });
  StageOp tile = createTile(Stage(pool, member->op), member->cuts);
  for (auto [old, result] : llvm::zip(op->getResults(), tile.getResults()))
    locals[result] = group.locals.at(old);
  rewriter.replaceAllOpUsesWith(op, tile.getResults());
  replaced.push_back(op);
  return tile.getResults();
}

void Tiler::fill(LoopOp tiles) {
  for (auto [result, whole] : llvm::zip(group.results, tiles.getCarried()))
    if (findDestination(group, result))
      destinations[result] = whole;

  DenseMap<Value, Value> pieces;
  for (Operation *op : group.ops) {
    rewriter.moveOpBefore(op, tiles.getBody(), tiles.getBody()->end());
    for (auto [old, piece] : llvm::zip(op->getResults(), shrink(op)))
      pieces[old] = piece;
  }

  rewriter.setInsertionPointToEnd(tiles.getBody());
  SmallVector<Value> filled;
  for (auto [result, whole] : llvm::zip(group.results, tiles.getCarried()))
    filled.push_back(destinations.contains(result)
                         ? result
                         : AccumulateOp::create(rewriter, tiles.getLoc(),
                                                pieces[result], whole,
                                                offsetsOf(result, whole)));
  YieldOp::create(rewriter, tiles.getLoc(), filled);
  for (Operation *op : replaced)
    rewriter.eraseOp(op);
}
