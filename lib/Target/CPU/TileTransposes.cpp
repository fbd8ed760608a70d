//===- TileTransposes.cpp - Accesses that run across the lanes ------------===//
//
// Where memory is contiguous along an unrolled axis, each lane has a short run
// of its own. The runs are moved whole, and transposed in registers: as squares
// whose edge is the run's length, side by side in a vector.
//
//===----------------------------------------------------------------------===//

#include "Accesses.h"
#include "TileValues.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace refold;
using namespace refold::cpu;

/// `count` lanes, each from `source(lane)` of the two operands, or else poison.
static Value shuffle(ImplicitLocOpBuilder &builder, Value first, Value second,
                     int64_t count, function_ref<int64_t(int64_t)> source) {
  return builder.createOrFold<vector::ShuffleOp>(
      first, second, llvm::map_to_vector(llvm::seq(count), source));
}

/// Swaps the off-diagonal blocks of ever smaller squares.
static void transpose(ImplicitLocOpBuilder &builder,
                      MutableArrayRef<Value> rows, int64_t lanes) {
  for (int64_t block = std::ssize(rows) / 2; block > 0; block /= 2)
    for (int64_t row : llvm::seq(std::ssize(rows))) {
      if (row & block)
        continue;
      Value first = rows[row], second = rows[row + block];
      rows[row] = shuffle(builder, first, second, lanes, [&](int64_t lane) {
        return lane & block ? lanes + lane - block : lane;
      });
      rows[row + block] =
          shuffle(builder, first, second, lanes, [&](int64_t lane) {
            return lane & block ? lanes + lane : lane + block;
          });
    }
}

std::optional<unsigned> TileValues::findRunAxis(Expr access,
                                                const Point &point) const {
  // Narrower elements are stored as bytes.
  if (!inLanes(access) || maskAt(point) ||
      isContiguous(access, tile.vectorAxis) ||
      getElementTypeOrSelf(viewOf(access->source).elements) != access->type)
    return std::nullopt;
  for (auto [axis, count] : llvm::enumerate(tile.counts))
    if (count > 1 && count <= tile.lanes && isContiguous(access, axis))
      return axis;
  return std::nullopt;
}

TileValues TileValues::runsAlong(unsigned axis) const {
  Tile runs = tile;
  runs.vectorAxis = axis;
  runs.lanes = std::exchange(runs.counts[axis], 1);
  runs.tailMask = nullptr;
  return {builder, stage, views, runs};
}

Point TileValues::runOf(Point point, unsigned axis, int64_t lane) const {
  point[axis] = 0;
  point[tile.vectorAxis] = point[tile.vectorAxis] * tile.lanes + lane;
  return point;
}

Value TileValues::loadTransposed(Expr read, Point point, unsigned axis) {
  int64_t length = tile.counts[axis], edge = llvm::bit_ceil<uint64_t>(length);
  TileValues runs = runsAlong(axis);
  SmallVector<Value> rows(edge);
  for (int64_t lane : llvm::seq(tile.lanes)) {
    Value run = runs.get(read, runOf(point, axis, lane)),
          &row = rows[lane % edge];
    auto inRun = [&](int64_t at) {
      return at / edge == lane / edge && at % edge < length;
    };
    run = shuffle(builder, run, run, tile.lanes, [&](int64_t at) {
      return inRun(at) ? at % edge : vector::ShuffleOp::kPoisonIndex;
    });
    row = !row ? run : shuffle(builder, row, run, tile.lanes, [&](int64_t at) {
      return inRun(at) ? tile.lanes + at : at;
    });
  }
  transpose(builder, rows, tile.lanes);
  int64_t wanted = point[axis];
  for (point[axis] = 0; point[axis] < length; ++point[axis])
    values[{read, point}] = rows[point[axis]];
  return rows[wanted];
}

void TileValues::storeTransposed(Expr place, Expr value, Point point,
                                 unsigned axis) {
  int64_t length = tile.counts[axis], edge = llvm::bit_ceil<uint64_t>(length);
  SmallVector<Value> rows;
  for (point[axis] = 0; point[axis] < length; ++point[axis])
    rows.push_back(spread(get(value, point)));
  rows.resize(edge, rows.back());
  transpose(builder, rows, tile.lanes);
  TileValues runs = runsAlong(axis);
  for (int64_t lane : llvm::seq(tile.lanes)) {
    Value row = rows[lane % edge];
    runs.store(place, runOf(point, axis, lane),
               shuffle(builder, row, row, length,
                       [&](int64_t at) { return lane / edge * edge + at; }));
  }
}
