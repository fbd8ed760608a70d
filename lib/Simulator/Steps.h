//===- Steps.h - From device code to code for the host ----------*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_STEPS_H
#define REFOLD_LIB_SIMULATOR_STEPS_H

#include "Site.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace refold::sim {

/// Replaces inline PTX that reaches beyond its thread with loads, stores and
/// NVVM's intrinsics. A `wgmma`, which has none, becomes a `WgmmaCall`.
llvm::Error raiseInlineAsm(llvm::Function &function);

/// Adds the checks that a `WgmmaCall`'s registers are fenced before it, and are
/// left alone until its wait.
void traceWgmmaRegisters(llvm::Function &function);

/// Replaces each memory access, barrier and collective with a call of one of
/// the `Hooks`, and records a `Site` for it.
llvm::Error instrument(llvm::Module &module, Sites &sites);

/// Rewrites the rest of what only a GPU has: scalar intrinsics, inline
/// assembly, address spaces and division that does not trap.
llvm::Error retarget(llvm::Module &module);

/// Moves what is slow to compile out of `functions`. Their meaning stays.
void outline(llvm::Module &module, llvm::ArrayRef<llvm::Function *> functions);

/// Builds the scalar instruction with this name, such as "fma.rz.ftz.f32", as
/// PTX or NVVM spell it. Returns null if there is none for these types.
llvm::Value *buildScalar(llvm::IRBuilderBase &builder, llvm::StringRef name,
                         llvm::ArrayRef<llvm::Value *> operands,
                         llvm::Type *resultType);

/// Builds the result of PTX without branches, as libdevice has it. Returns null
/// if it holds anything else.
llvm::Value *buildInlineAsm(llvm::IRBuilderBase &builder, llvm::StringRef text,
                            llvm::ArrayRef<llvm::Value *> operands,
                            llvm::Type *resultType);

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_STEPS_H
