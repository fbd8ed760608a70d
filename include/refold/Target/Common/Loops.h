//===- Loops.h - Emitting loops, branches and their indices -----*- C++ -*-===//

#ifndef REFOLD_TARGET_COMMON_LOOPS_H
#define REFOLD_TARGET_COMMON_LOOPS_H

#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "refold/Dialect/Refold/RefoldOps.h"

namespace refold {

Value createIndexConstant(ImplicitLocOpBuilder &builder, int64_t value);
/// `index` as a value, which is a new constant if it is static.
Value materialize(ImplicitLocOpBuilder &builder, OpFoldResult index);

/// The blocks of a loop, numbered in row-major order.
struct BlockGrid {
  BlockGrid(ImplicitLocOpBuilder &builder, LoopOp loop);
  SmallVector<Value> offsetsOf(ImplicitLocOpBuilder &builder,
                               Value number) const;

  /// Along each dimension.
  SmallVector<Value> extents, steps, counts;
  Value total;
};

/// Creates an `scf.for`, whose `body` gives the next state from the index and
/// the state so far. `builder` is inside the loop while that runs.
SmallVector<Value> createFor(
    ImplicitLocOpBuilder &builder, Value first, Value end, Value step,
    ValueRange state,
    function_ref<SmallVector<Value>(Value, const SmallVector<Value> &)> body);

/// Creates ops with `body`, under `condition` if there is one.
void createIf(ImplicitLocOpBuilder &builder, Value condition,
              function_ref<void()> body);

/// Creates an `scf.if`, whose results `arm` gives: first for true, and then for
/// false. `builder` is inside the branch while that runs.
SmallVector<Value> createIfElse(ImplicitLocOpBuilder &builder, Value condition,
                                function_ref<SmallVector<Value>(bool)> arm);

/// Moves the body of a bufferized loop to the builder, for the block at
/// `offsets`. An argument beyond the offsets and sizes becomes `thread`.
void inlineBlock(ImplicitLocOpBuilder &builder, LoopOp loop, ValueRange offsets,
                 Value thread = {});

/// Replaces a bufferized loop with `scf.for` loops.
void lowerInOrder(LoopOp loop);

/// Renumbers `task` so that a few rows of a grid of tasks, each `length` long,
/// advance together. They share a cache, and the last rows' longest tasks do
/// not start last.
Value interleaveRows(ImplicitLocOpBuilder &builder, Value task, Value tasks,
                     Value length, int64_t rows);

} // namespace refold

#endif // REFOLD_TARGET_COMMON_LOOPS_H
