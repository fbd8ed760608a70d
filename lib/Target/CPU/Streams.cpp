//===- Streams.cpp - Prefetching the rows of a loop's next block ----------===//

#include "RegisterTiles.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "refold/Analysis/Widths.h"

using namespace refold;
using namespace refold::cpu;

/// How far `index` moves when the offset of `loop` grows by 1.
static int64_t speedOf(Value index, LoopOp loop) {
  // A part of a split loop adds its own offset.
  if (auto sum = index.getDefiningOp<arith::AddIOp>())
    return speedOf(sum.getLhs(), loop);
  auto apply = index.getDefiningOp<affine::AffineApplyOp>();
  if (!apply || !isLinear(apply.getMap().getResult(0)))
    return index == loop.getOffset(0);
  int64_t speed = 0;
  AffineMap map = apply.getMap();
  for (auto [position, operand] : llvm::enumerate(apply.getMapOperands())) {
    AffineExpr variable = position < map.getNumDims()
                              ? getAffineDimExpr(position, map.getContext())
                              : getAffineSymbolExpr(position - map.getNumDims(),
                                                    map.getContext());
    speed += coefficientOf(map.getResult(0), variable) * speedOf(operand, loop);
  }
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

/// `access` some steps later. The steps of a short inner loop look to its next
/// run, which may lie in either direction.
static Expr inLaterStep(LoopOp loop, Expr access) {
  constexpr int64_t stepsAhead = 8, fewSteps = 64;
  Expr next = inNextBlock(loop, access);
  if (!next)
    return nullptr;
  if (auto outer = dyn_cast<LoopOp>(loop->getParentOp());
      outer && !outer.getParallel() && tripsOf(loop) <= fewSteps)
    return inNextBlock(outer, access);
  for (int64_t step = 1; step < stepsAhead; ++step)
    next = inNextBlock(loop, next);
  return next;
}

/// One element in each line of what `access` touches, or none if that is long
/// enough for the hardware to follow.
static Exprs findLines(const Stage &stage, Expr access) {
  constexpr size_t mostLines = 32;
  Exprs lines{access};
  for (auto [axis, extent] : llvm::enumerate(stage.axes)) {
    if (!access->uses(axis))
      continue;
    int64_t stride =
        isContiguous(access, axis) ? lineBytes / bytesOf(access->type) : 1;
    Indices point = stage.identity();
    for (Expr line : std::exchange(lines, {}))
      for (int64_t index = 0; index < estimate(extent.extent);
           index += stride) {
        if (lines.size() == mostLines)
          return {};
        point[axis] = getAffineConstantExpr(index, stage.pool->getContext());
        lines.push_back(substitute(line, point));
      }
  }
  return lines;
}

void cpu::prefetchSteps(LoopOp loop, TargetAttr target) {
  if (loop.getParallel() || loop.getSteps() != ArrayRef<int64_t>{1})
    return;
  ExprPool pool(loop.getContext());
  llvm::SetVector<Expr> lines;
  auto builder = OpBuilder::atBlockBegin(loop.getBody());
  for (StageOp op : llvm::to_vector(loop.getBody()->getOps<StageOp>())) {
    Stage stage(pool, op);
    Exprs accesses = stage.roots();
    accesses.append(placesOf(stage));
    builder.setInsertionPoint(op);
    for (Expr access : readsOf(accesses)) {
      Expr later = access->axes ? inLaterStep(loop, access) : nullptr;
      if (!later || 2 * sizeOf(later->source) * bytesOf(later->type) <=
                        target.getL2Bytes())
        continue;
      for (Expr line : findLines(stage, later))
        if (lines.insert(line))
          memref::PrefetchOp::create(
              builder, op.getLoc(), line->source,
              llvm::map_to_vector(line->indices,
                                  [&](AffineExpr index) {
                                    return createIndex(builder, op.getLoc(),
                                                       pool, index, {});
                                  }),
              /*isWrite=*/llvm::is_contained(op.getOutputs(), line->source),
              /*localityHint=*/3, /*isDataCache=*/true);
    }
  }
}
