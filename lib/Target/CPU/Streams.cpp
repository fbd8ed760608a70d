//===- Streams.cpp - Prefetching the rows of a loop's next block ----------===//

#include "RegisterTiles.h"

using namespace refold;
using namespace refold::cpu;

/// `access` in the next block of `loop`, or null if it stays where it is.
static Expr inNextBlock(LoopOp loop, Expr access) {
  ExprPool &pool = *access->pool;
  Indices symbols, indices;
  for (Value symbol : llvm::to_vector(pool.getSymbols())) {
    // A part of a split loop adds its own offset.
    auto sum = symbol.getDefiningOp<arith::AddIOp>();
    bool moves = (sum ? sum.getLhs() : symbol) == loop.getOffset(0);
    symbols.push_back(pool.symbol(symbol) + (moves ? loop.getSteps()[0] : 0));
  }
  for (AffineExpr index : access->indices)
    indices.push_back(index.replaceSymbols(symbols));
  Expr next = pool.read(access->source, indices, access->attribute);
  return next == access ? nullptr : pool.read(access->source, indices);
}

Exprs cpu::findStreams(StageOp op, const Stage &stage, int vectorAxis) {
  auto loop = dyn_cast<LoopOp>(op->getParentOp());
  if (!loop || loop.getParallel() || loop.getRank() != 1)
    return {};
  auto writesOutput = [&](StageOp other) {
    return llvm::any_of(placesOf(Stage(*stage.pool, other)),
                        [&](Expr place) { return inNextBlock(loop, place); });
  };
  std::optional<unsigned> row;
  for (auto [position, axis] : llvm::enumerate(stage.axes))
    if (!axis.reduces && int(position) != vectorAxis &&
        axis.extent == loop.getSize(0))
      row = position;
  if (!row || llvm::none_of(loop.getBody()->getOps<StageOp>(), writesOutput))
    return {};

  Exprs accesses = stage.roots(), streams;
  accesses.append(placesOf(stage));
  for (Expr access : readsOf(accesses)) {
    Expr next = inNextBlock(loop, access);
    if (!next || llvm::popcount(next->axes) != 2)
      continue;
    Indices point = stage.identity();
    for (auto [axis, index] : llvm::enumerate(point))
      index = stage.pool->axis(isContiguous(next, axis) ? vectorAxis : *row);
    streams.push_back(substitute(next, point));
  }
  return streams;
}
