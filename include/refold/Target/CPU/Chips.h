//===- Chips.h - The processors that Refold knows ---------------*- C++ -*-===//

#ifndef REFOLD_TARGET_CPU_CHIPS_H
#define REFOLD_TARGET_CPU_CHIPS_H

#include "refold/Machine/MachineModel.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"
#include "llvm/Target/TargetMachine.h"

namespace refold::cpu {

ArrayRef<Chip> allChips();

/// Whether `machine` has the feature that LLVM calls `name`.
bool hasFeature(const llvm::TargetMachine &machine, llvm::StringRef name);

/// The first row whose feature `machine` has.
const Chip &chipOf(const llvm::TargetMachine &machine);

/// What a schedule needs to know of `machine`. Only the host's caches are
/// known; for another machine they are typical ones.
TargetAttr describe(MLIRContext *context, const llvm::TargetMachine &machine,
                    bool isHost);

/// Whether the host has every instruction that `machine` may emit.
bool runsOnHost(const llvm::TargetMachine &machine);

std::unique_ptr<MachineModel> createModel(TargetAttr target);

/// The machine for an LLVM processor name of x86-64 or AArch64, such as
/// `haswell` or `neoverse-v1`. An empty name is the host.
llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createMachine(llvm::StringRef arch);

/// Retargets `module` to `machine`, and runs LLVM's passes on it.
void optimize(llvm::Module &module, llvm::TargetMachine &machine);

} // namespace refold::cpu

#endif // REFOLD_TARGET_CPU_CHIPS_H
