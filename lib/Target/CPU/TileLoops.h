//===- TileLoops.h - Covering a stage with register tiles -------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_TILELOOPS_H
#define REFOLD_LIB_TARGET_CPU_TILELOOPS_H

#include "TileValues.h"

namespace refold::cpu {

/// Creates loops that carry a state. While their body is being created, `tile`
/// says where it lies and how large it is.
class TileLoops {
public:
  using Values = SmallVector<Value>;
  using Body = function_ref<Values(const Values &)>;

  TileLoops(ImplicitLocOpBuilder &builder, const Stage &stage, Tile &tile,
            SmallVector<int64_t> &unroll)
      : builder(builder), stage(stage), tile(tile), unroll(unroll) {}

  /// Covers `extent` steps of `axis` with whole tiles, and then with smaller
  /// ones.
  Values forAxis(unsigned axis, OpFoldResult extent, Values state, Body body);
  /// The same for the whole of each of `axes`, outermost first.
  Values forAxes(ArrayRef<unsigned> axes, const Values &state, Body body);

  /// Whether the tile is what is left of a dynamic extent.
  bool isInRemainder() const { return inRemainder; }

private:
  /// Runs `body` from `first` to `end`.
  Values createLoop(unsigned axis, OpFoldResult first, OpFoldResult end,
                    int64_t step, const Values &state, Body body);
  /// 1 if `extent` takes `count` vectors, and otherwise 0.
  OpFoldResult oneIfFills(OpFoldResult extent, int64_t count, int64_t width);
  /// A narrow tile of sums has registers for more rows.
  void addRows(int64_t factor);
  Value createTailMask(unsigned axis, int64_t count);

  ImplicitLocOpBuilder &builder;
  const Stage &stage;
  Tile &tile;
  /// The counts of a whole tile.
  SmallVector<int64_t> &unroll;
  bool inRemainder = false;
};

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_TILELOOPS_H
