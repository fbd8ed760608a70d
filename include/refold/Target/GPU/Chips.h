//===- Chips.h - The GPUs that Refold knows ---------------------*- C++ -*-===//

#ifndef REFOLD_TARGET_GPU_CHIPS_H
#define REFOLD_TARGET_GPU_CHIPS_H

#include "refold/Machine/MachineModel.h"

namespace refold::simt {

/// The units of a chip that work while a task's threads do something else.
struct AsyncUnits {
  /// The row of `allChips` that has them.
  StringRef chip;
  /// A group of warps starts one of these together. They read their factors
  /// from shared memory, and take any multiple of 8 up to their `columns`.
  ArrayRef<MatrixInstruction> products;
  /// A tensor copy moves a box of at most so many dimensions, each at most so
  /// long, from global to shared memory.
  int64_t boxRank, boxExtent;
  /// The registers of a core, and those that a thread keeps if it only fetches.
  int64_t coreRegisters, fetchRegisters;
  /// The most blocks that are worth holding in shared memory at once.
  int64_t slots;
};

ArrayRef<Chip> allChips();
/// Null if `chip` has none.
const AsyncUnits *asyncUnitsOf(const Chip &chip);

/// The row for an arch such as `sm_86`.
const Chip &chipOf(StringRef arch);

std::unique_ptr<MachineModel> createModel(TargetAttr target);

} // namespace refold::simt

#endif // REFOLD_TARGET_GPU_CHIPS_H
