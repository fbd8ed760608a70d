//===- Chips.h - The GPUs that Refold knows ---------------------*- C++ -*-===//

#ifndef REFOLD_TARGET_GPU_CHIPS_H
#define REFOLD_TARGET_GPU_CHIPS_H

#include "refold/Machine/MachineModel.h"

namespace refold::simt {

ArrayRef<Chip> allChips();

/// The row for an arch such as `sm_86`.
const Chip &chipOf(StringRef arch);

std::unique_ptr<MachineModel> createModel(TargetAttr target);

} // namespace refold::simt

#endif // REFOLD_TARGET_GPU_CHIPS_H
