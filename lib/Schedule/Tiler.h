//===- Tiler.h - Rebuilding a group for one tile ----------------*- C++ -*-===//

#ifndef REFOLD_LIB_SCHEDULE_TILER_H
#define REFOLD_LIB_SCHEDULE_TILER_H

#include "Group.h"

namespace refold {

/// Each member is rebuilt with the tile's extents. It reads an earlier member's
/// tile as it is, and anything else at the tile's offset.
class Tiler {
public:
  Tiler(RewriterBase &rewriter, const Group &group)
      : rewriter(rewriter), group(group), locals(group.locals),
        pool(rewriter.getContext()) {}

  /// Moves the group to the end of `tiles`, which carries a whole tensor for
  /// each result, and yields those. One with a dimension more than its result
  /// gets the tile's piece at the index `part`.
  void fill(LoopOp tiles);

  /// Where each of the group's extents starts and ends in this tile.
  SmallVector<OpFoldResult> offsets, sizes;
  /// The states that the parts of a split loop start from, and this tile's
  /// part.
  ValueRange starts;
  OpFoldResult part;

private:
  /// Where this tile's piece of `local` lies in `whole`.
  SmallVector<OpFoldResult> offsetsOf(Value local, Value whole) const;
  /// Returns the new results. Until all ops are done, the types of neighbours
  /// disagree.
  ValueRange shrink(Operation *op);
  ValueRange shrinkLoop(LoopOp loop);
  StageOp createTile(Stage stage, const Cuts &cuts);
  /// This tile's piece of the initial value of `result`.
  Value createInit(Value init, Value result, bool isState);

  RewriterBase &rewriter;
  const Group &group;
  DenseMap<Value, Cuts> locals;
  ExprPool pool;
  /// The whole tensors that loops write their outputs to directly, by result.
  DenseMap<Value, Value> destinations;
  /// Ops are erased last, because the group knows them by their addresses.
  SmallVector<Operation *> replaced;
};

/// The initial value of `result`, if that is an output of a loop, and no other
/// op of the group has to do with it. Such a loop needs no piece of its own.
Value findDestination(const Group &group, Value result);

} // namespace refold

#endif // REFOLD_LIB_SCHEDULE_TILER_H
