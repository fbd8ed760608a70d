//===- Machine.h - LLVM's side of the GPU back end --------------*- C++ -*-===//

#ifndef REFOLD_TARGET_GPU_MACHINE_H
#define REFOLD_TARGET_GPU_MACHINE_H

#include "refold/Dialect/Refold/RefoldOps.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"
#include "llvm/Target/TargetMachine.h"

namespace refold::nvptx {

/// Whether `arch` is spelled as a GPU's name is, and not as a processor's.
bool isArch(llvm::StringRef arch);

/// The newest arch that a GPU of this compute capability runs, among those that
/// later GPUs run too. A GPU that runs none gets its own name.
std::string findArch(unsigned major, unsigned minor);

/// The machine for `sm_80` or a later arch. It never fuses a product with a
/// sum, and its PTX forbids ptxas to.
llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createMachine(llvm::StringRef arch);

/// Retargets `module` to `machine`, and runs LLVM's passes on it. `libdevice`
/// is the path of NVIDIA's library of mathematics, or empty if there is none.
/// It is read only if `module` calls it.
llvm::Error optimize(llvm::Module &module, llvm::TargetMachine &machine,
                     llvm::StringRef libdevice);

} // namespace refold::nvptx

#endif // REFOLD_TARGET_GPU_MACHINE_H
