//===- Chips.h - The processors that Refold knows ---------------*- C++ -*-===//

#ifndef REFOLD_TARGET_CPU_CHIPS_H
#define REFOLD_TARGET_CPU_CHIPS_H

#include "refold/Machine/MachineModel.h"
#include "llvm/Target/TargetMachine.h"

namespace refold::cpu {

ArrayRef<Chip> allChips();

/// The first row whose feature `machine` has.
const Chip &chipOf(const llvm::TargetMachine &machine);

/// What a schedule needs to know of `machine`. Only the host's caches are
/// known; for another machine they are typical ones.
TargetAttr describe(MLIRContext *context, const llvm::TargetMachine &machine,
                    bool isHost);

/// Whether the host has every instruction that `machine` may emit.
bool runsOnHost(const llvm::TargetMachine &machine);

std::unique_ptr<MachineModel> createModel(TargetAttr target);

} // namespace refold::cpu

#endif // REFOLD_TARGET_CPU_CHIPS_H
