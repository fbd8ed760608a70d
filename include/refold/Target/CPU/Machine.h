//===- Machine.h - LLVM's side of the CPU back end --------------*- C++ -*-===//

#ifndef REFOLD_TARGET_CPU_MACHINE_H
#define REFOLD_TARGET_CPU_MACHINE_H

#include "refold/Dialect/Refold/RefoldOps.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"
#include "llvm/Target/TargetMachine.h"

namespace refold::cpu {

/// The machine for an LLVM processor name of x86-64 or AArch64, such as
/// `haswell` or `neoverse-v1`. An empty name is the host.
llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createMachine(llvm::StringRef arch);

/// Retargets `module` to `machine`, and runs LLVM's passes on it.
void optimize(llvm::Module &module, llvm::TargetMachine &machine);

} // namespace refold::cpu

#endif // REFOLD_TARGET_CPU_MACHINE_H
