//===- Streams.cpp - Prefetching the rows of a loop's next block ----------===//

#include "RegisterTiles.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"

using namespace refold;
using namespace refold::cpu;

/// How far `index` moves when the offset of `loop` grows by 1.
static int64_t speedOf(Value index, LoopOp loop) {
  // A part of a split loop adds its own offset.
  if (auto sum = index.getDefiningOp<arith::AddIOp>())
    return speedOf(sum.getLhs(), loop);
  auto apply = index.getDefiningOp<affine::AffineApplyOp>();
  if (!apply)
    return index == loop.getOffset(0);
  int64_t speed = 0;
  for (auto [dim, operand] : llvm::enumerate(apply.getDimOperands()))
    speed += coefficientOf(apply.getMap().getResult(0), dim) *
             speedOf(operand, loop);
  return speed;
}

/// `access` in the next block of `loop`, or null if it stays where it is.
static Expr inNextBlock(LoopOp loop, Expr access) {
  ExprPool &pool = *access->pool;
  Indices symbols, indices;
  for (Value symbol : llvm::to_vector(pool.getSymbols()))
    symbols.push_back(pool.symbol(symbol) +
                      speedOf(symbol, loop) * loop.getSteps()[0]);
  for (AffineExpr index : access->indices)
    indices.push_back(index.replaceSymbols(symbols));
  Expr next = pool.read(access->source, indices, access->attribute);
  return next == access ? nullptr : pool.read(access->source, indices);
}

/// Whether the buffer and the symbols of `read` are defined before `op`.
static bool isKnownAt(Operation *op, Expr read) {
  auto isLate = [&](Value value) {
    Operation *maker = value.getDefiningOp();
    return maker && maker->getBlock() == op->getBlock() &&
           op->isBeforeInBlock(maker);
  };
  for (auto [position, symbol] : llvm::enumerate(read->pool->getSymbols()))
    for (AffineExpr index : read->indices)
      if (index.isFunctionOfSymbol(position) && isLate(symbol))
        return false;
  return !isLate(read->source);
}

/// The axis along which the register tiles of a reduction cross the block.
static std::optional<unsigned> findBlockAxis(LoopOp loop, const Stage &stage) {
  int lanes = stage.schedule ? stage.schedule.getVector() : -1;
  if (!stage.reduces() || lanes < 0 || stage.axes[lanes].reduces)
    return std::nullopt;
  for (auto [position, axis] : llvm::enumerate(stage.axes))
    if (!axis.reduces && int(position) != lanes &&
        axis.extent == loop.getSize(0))
      return position;
  return std::nullopt;
}

Exprs cpu::findStreams(StageOp op, const Stage &stage, int vectorAxis) {
  auto loop = dyn_cast<LoopOp>(op->getParentOp());
  if (!loop || loop.getParallel() || loop.getRank() != 1)
    return {};
  std::optional<unsigned> row = findBlockAxis(loop, stage);
  if (!row)
    return {};

  ExprPool &pool = *stage.pool;
  llvm::SetVector<Expr> streams;
  std::map<int64_t, SmallVector<StageOp>> byWidth;
  bool writesOutput = false;
  for (StageOp sibling : loop.getBody()->getOps<StageOp>()) {
    Stage other(pool, sibling);
    if (findBlockAxis(loop, other))
      byWidth[estimate(other.axes[other.schedule.getVector()].extent)]
          .push_back(sibling);
    Exprs places = placesOf(other), accesses = other.roots();
    accesses.append(places);
    for (Expr access : readsOf(accesses)) {
      Expr next = inNextBlock(loop, access);
      writesOutput |= next && llvm::is_contained(places, access);
      if (!next || llvm::popcount(next->axes) != 2)
        continue;
      Indices point = other.identity();
      for (auto [axis, index] : llvm::enumerate(point))
        index = pool.axis(isContiguous(next, axis) ? vectorAxis : *row);
      streams.insert(substitute(next, point));
    }
  }

  // The widest stages take the streams in turn, so that few lines are asked for
  // at once.
  ArrayRef<StageOp> hosts = byWidth.rbegin()->second;
  Exprs own;
  for (auto [position, stream] : llvm::enumerate(streams))
    if (writesOutput && hosts[position % hosts.size()] == op &&
        isKnownAt(op, stream))
      own.push_back(stream);
  return own;
}
