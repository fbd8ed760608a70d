//===- Prefetch.cpp - Asking for lines before they are needed -------------===//

#include "RegisterTiles.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace refold;
using namespace refold::cpu;

/// What an epilogue needs can arrive while a long reduction runs.
static Exprs forEpilogue(const Stage &stage) {
  double terms = volumeOf(stage, stage.reductionAxes());
  Exprs places = stage.values();
  places.append(placesOf(stage));
  // A task's own buffers are near, so only a longer one hides their prefetches.
  return llvm::filter_to_vector<2>(readsOf(places), [&](Expr read) {
    return terms >= (isLaidOut(read->source) ? 64 : 32);
  });
}

/// The hardware would only find each short row when it is nearly over.
static Expr forLaterRow(const Stage &stage, Expr read,
                        ArrayRef<unsigned> loops) {
  constexpr int64_t rowsAhead = 4, longRow = 1024;
  if (loops.size() < 2 || !isSpreadOut(read) ||
      boundOf(stage.axes[loops.back()].extent).value_or(INT64_MAX) > longRow)
    return nullptr;
  // Whole rows follow each other, and are one stream.
  if (getConstantIntValue(stage.axes[loops.back()].extent) ==
          cast<MemRefType>(read->source.getType()).getShape().back() &&
      read->indices.size() > 1 &&
      read->indices.end()[-2].isFunctionOfDim(loops.end()[-2]))
    return nullptr;
  Indices later = stage.identity();
  AffineExpr &row = later[loops[loops.size() - 2]];
  row = row + rowsAhead;
  return substitute(read, later);
}

/// A map that is busy with arithmetic can fetch what the next block will read,
/// or write.
static Expr forNextBlock(StageOp op, const Stage &stage, Expr read) {
  auto loop = op->getParentOfType<LoopOp>();
  if (!loop || !anyPart(stage.values(), isHeavy) ||
      volumeOf(stage, read->axes) > 1 << 15)
    return nullptr;
  AffineExpr offset = stage.pool->symbol(loop.getOffset(loop.getRank() - 1));
  return stage.pool->read(
      read->source, llvm::map_to_vector(read->indices, [&](AffineExpr index) {
        return index.replace(offset, offset + loop.getSteps().back());
      }));
}

static Exprs forMap(StageOp op, const Stage &stage, ArrayRef<unsigned> loops) {
  Exprs reads;
  for (Expr read : readsOf(stage.values())) {
    Expr ahead = forLaterRow(stage, read, loops);
    if (!ahead || ahead == read)
      ahead = forNextBlock(op, stage, read);
    if (ahead && ahead != read && !read->attribute)
      reads.push_back(ahead);
  }
  for (Expr place : placesOf(stage))
    if (Expr ahead = forNextBlock(op, stage, place);
        ahead && ahead != place && !isLaidOut(place->source))
      reads.push_back(ahead);
  return reads;
}

/// A transposing map starts a new stream for each lane of each vector.
static Expr forNextLanes(StageOp op, const Stage &stage, int vectorAxis) {
  Expr access = findTransposed(stage, vectorAxis);
  if (!access || isLaidOut(access->source))
    return nullptr;
  Indices later = stage.identity();
  later[vectorAxis] =
      later[vectorAxis] + lanesOf(stage, TargetAttr::lookUp(op));
  return substitute(access, later);
}

Exprs cpu::findPrefetches(StageOp op, const Stage &stage,
                          ArrayRef<unsigned> loops, int vectorAxis) {
  if (vectorAxis < 0 || stage.axes[vectorAxis].reduces)
    return {};
  Exprs reads = stage.reduces() ? forEpilogue(stage) : forMap(op, stage, loops);
  reads.append(findStreams(op, stage, vectorAxis));
  llvm::erase_if(reads,
                 [&](Expr read) { return !isContiguous(read, vectorAxis); });
  if (Expr ahead = forNextLanes(op, stage, vectorAxis))
    reads.push_back(ahead);
  return reads;
}

// A strip down a wide matrix meets a new page in each row.
Exprs cpu::findTermPrefetches(const Stage &stage, unsigned axis,
                              int vectorAxis) {
  constexpr int64_t stepsAhead = 16;
  // The blocks of a thin product follow each other, however short they are.
  std::optional<ThinProduct> thin = matchThinProduct(stage);
  if (estimate(stage.axes[axis].extent) < stepsAhead &&
      !(thin && llvm::any_of(thin->matrix->indices, [&](AffineExpr index) {
          return index.isFunctionOfDim(axis) && hasSymbols(index);
        })))
    return {};
  Indices later = stage.identity();
  later[axis] = later[axis] + stepsAhead;
  Exprs reads;
  for (Expr read : readsOf(stage.terms()))
    if (vectorAxis >= 0 && vectorAxis != int(axis) &&
        isContiguous(read, vectorAxis) && read->uses(axis) &&
        isSpreadOut(read, axisBit(axis)))
      reads.push_back(substitute(read, later));
  return reads;
}
