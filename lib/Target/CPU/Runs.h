//===- Runs.h - A sum of floats, in runs of terms ---------------*- C++ -*-===//
//
// The error of a sum in order grows with its length. So the terms are counted
// off in runs, in row-major order. Each run starts from zero, and is then added
// to the total. Where a run ends does not depend on how the axes are split, so
// a pinned sum keeps its bits.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_CPU_RUNS_H
#define REFOLD_LIB_TARGET_CPU_RUNS_H

#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "refold/Dialect/Refold/Stage.h"

namespace refold::cpu {

/// The terms in a run. It is about what a BLAS adds up in order.
constexpr int64_t runLength = 128;

/// Whether `stage`, which has no reduction axis along the lanes, takes runs.
bool takesRuns(const Stage &stage);

/// The terms of a run that differ only along the last axis.
struct Row {
  /// The indices along the other axes.
  SmallVector<Value> indices;
  Value first;
  OpFoldResult size;
};

using Sums = SmallVector<Value>;

/// Creates the loops over a box of `extents`. Each run passes `zeros` through
/// `addRow` for its rows, and then joins `totals` through `addRun`.
Sums createRuns(ImplicitLocOpBuilder &builder, ArrayRef<OpFoldResult> extents,
                const Sums &totals, const Sums &zeros,
                function_ref<Sums(const Row &, const Sums &)> addRow,
                function_ref<Sums(Sums totals, const Sums &)> addRun);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_RUNS_H
