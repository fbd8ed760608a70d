//===- MaskedTiles.cpp - Register tiles whose sums a mask hides -----------===//

#include "TileValues.h"
#include "refold/Analysis/IndexTests.h"

using namespace refold;
using namespace refold::cpu;

/// The greatest value of `index` in `tile`, given its value at the origin.
static AffineExpr greatestIn(const Tile &tile, AffineExpr index) {
  int64_t rise = 0;
  for (auto [axis, count] : llvm::enumerate(tile.counts)) {
    int64_t span = count * (int(axis) == tile.vectorAxis ? tile.lanes : 1);
    rise += std::max<int64_t>(0, coefficientOf(index, axis)) * (span - 1);
  }
  return index + rise;
}

Expr cpu::mayShowSums(const Stage &stage, const Tile &tile) {
  Expr value = stage.outputs[0].value;
  if (stage.outputs.size() > 1 || !value->is<arith::SelectOp>() ||
      value->operands[1]->hasArgument == value->operands[2]->hasArgument)
    return stage.pool->boolean(true);
  Expr shows = value->operands[0];
  return shows->hasArgument
             ? stage.pool->boolean(true)
             : mayHold(
                   value->operands[1]->hasArgument ? shows : negate(shows),
                   [&](AffineExpr index) { return greatestIn(tile, index); });
}
