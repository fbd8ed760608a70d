//===- TileLoops.cpp - Covering a stage with register tiles ---------------===//

#include "TileLoops.h"
#include "RegisterTiles.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Dialect/Refold/ExtentFacts.h"
#include "refold/Target/Common/Loops.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace refold;
using namespace refold::cpu;
using Values = TileLoops::Values;

Values TileLoops::createLoop(unsigned axis, OpFoldResult first,
                             OpFoldResult end, int64_t step,
                             const Values &state, Body body) {
  std::optional<int64_t> from = getConstantIntValue(first),
                         to = getConstantIntValue(end);
  if (from && to && *to - *from <= step) {
    tile.origin[axis] = materialize(builder, first);
    return *from < *to ? body(state) : state;
  }
  return createFor(builder, materialize(builder, first),
                   materialize(builder, end),
                   createIndexConstant(builder, step), state,
                   [&](Value index, const Values &carried) {
                     tile.origin[axis] = index;
                     return body(carried);
                   });
}

Values TileLoops::forAxis(unsigned axis, OpFoldResult extent, Values state,
                          Body body) {
  OpFoldResult done = builder.getIndexAttr(0);
  bool isVector = int(axis) == tile.vectorAxis;
  int64_t width = isVector ? tile.lanes : 1, step = unroll[axis] * width;
  auto cover = [&](int64_t count, OpFoldResult end, bool masked) {
    state = createLoop(
        axis, done, end, count * width, state, [&](const Values &carried) {
          tile.counts[axis] = count;
          llvm::SaveAndRestore scheduled(unroll);
          if (isVector) {
            addRows(unroll[axis] / count);
            tile.tailMask = masked ? createTailMask(axis, count) : Value();
          }
          return body(carried);
        });
    done = end;
  };
  auto wholeTiles = [&](int64_t size) {
    AffineExpr n = builder.getAffineDimExpr(0),
               at = builder.getAffineDimExpr(1);
    return affine::makeComposedFoldedAffineApply(
        builder, builder.getLoc(), at + (n - at).floorDiv(size) * size,
        {extent, done});
  };

  int64_t bound = boundOf(extent).value_or(step), rest = bound % step;
  auto limits = limitsOf(extent);
  // A short range needs just one tile, which the call chooses among a few.
  bool isOneTile = isVector && isa<Value>(extent) && limits && bound <= step &&
                   bound - limits->first < 3 * width;
  if (bound >= step && !isOneTile)
    cover(unroll[axis], wholeTiles(step), false);
  if (isOneTile) {
    int64_t fewest =
        std::max<int64_t>(1, llvm::divideCeil(limits->first, width));
    for (int64_t count = llvm::divideCeil(bound, width); count >= fewest;
         --count) {
      done = builder.getIndexAttr(0);
      cover(count, oneIfFills(extent, count, width), true);
    }
  } else if (isa<Attribute>(extent)) {
    if (rest != 0)
      cover(llvm::divideCeil(rest, width), extent, rest % width != 0);
  } else {
    // Most blocks are full, so the rest of a full one gets a tile of its own.
    if (rest / width > 1)
      cover(rest / width, wholeTiles(rest / width * width), false);
    llvm::SaveAndRestore rare(inRemainder, true);
    if (step > 1)
      cover(1, extent, isVector);
  }
  tile.counts[axis] = 1;
  tile.tailMask = isVector ? Value() : tile.tailMask;
  return state;
}

OpFoldResult TileLoops::oneIfFills(OpFoldResult extent, int64_t count,
                                   int64_t width) {
  Value vectors = materialize(
      builder, affine::makeComposedFoldedAffineApply(
                   builder, builder.getLoc(),
                   builder.getAffineDimExpr(0).ceilDiv(width), {extent}));
  Value fills =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, vectors,
                            createIndexConstant(builder, count));
  return builder.createOrFold<arith::IndexCastUIOp>(builder.getIndexType(),
                                                    fills);
}

void TileLoops::addRows(int64_t factor) {
  if (!stage.reduces() || stage.axes[tile.vectorAxis].reduces || inRemainder)
    return;
  for (auto [axis, rows] : llvm::enumerate(unroll))
    if (rows > 1 && int(axis) != tile.vectorAxis && !stage.axes[axis].reduces)
      rows = std::max(rows, std::min(rows * factor, mostRows(stage, axis)));
}

Value TileLoops::createTailMask(unsigned axis, int64_t count) {
  Value extent = materialize(builder, stage.axes[axis].extent);
  Value last = builder.createOrFold<arith::AddIOp>(
      tile.origin[axis],
      createIndexConstant(builder, (count - 1) * tile.lanes));
  return vector::CreateMaskOp::create(
      builder, VectorType::get(tile.lanes, builder.getI1Type()),
      builder.createOrFold<arith::SubIOp>(extent, last));
}

Values TileLoops::forAxes(ArrayRef<unsigned> axes, const Values &state,
                          Body body) {
  if (axes.empty())
    return body(state);
  return forAxis(axes.front(), stage.axes[axes.front()].extent, state,
                 [&](const Values &carried) {
                   return forAxes(axes.drop_front(), carried, body);
                 });
}
