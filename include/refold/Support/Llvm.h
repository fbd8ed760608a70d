//===- Llvm.h - LLVM's targets and passes -----------------------*- C++ -*-===//

#ifndef REFOLD_SUPPORT_LLVM_H
#define REFOLD_SUPPORT_LLVM_H

#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Function;
class Module;
class TargetMachine;
} // namespace llvm

namespace refold {

/// A second call does nothing.
void registerLlvmTargets();

/// Runs a pipeline that is spelled as for `opt -passes`.
void runLlvmPasses(llvm::Module &module, llvm::TargetMachine &machine,
                   llvm::StringRef pipeline);

/// Adds a `void name(void **addresses)` that calls `callee`. It takes the
/// address of each argument, and then one for the result if there is any.
void addPackedEntry(llvm::Function &callee, const llvm::Twine &name);

/// The checkers' code generator. It gives `module` this processor as its
/// target, lets `prepare` rewrite it, and returns an object file.
llvm::Expected<std::string>
compileForHost(llvm::Module &module, llvm::CodeGenOptLevel level,
               llvm::function_ref<llvm::Error(llvm::TargetMachine &)> prepare);

} // namespace refold

#endif // REFOLD_SUPPORT_LLVM_H
