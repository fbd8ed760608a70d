//===- Optimizer.h - What tensor-opt does with its files --------*- C++ -*-===//

#ifndef REFOLD_ENGINE_OPTIMIZER_H
#define REFOLD_ENGINE_OPTIMIZER_H

#include "mlir/IR/DialectRegistry.h"

namespace refold::engine {

/// Makes it a plain error, with the status 1, if MLIR's parser of an op
/// crashes. This comes before LLVM installs its own handlers.
void reportTypos();

/// Does what the parsed flags of `mlir-opt` say. Unlike that tool, it reads all
/// that a kernel's source may be, and a failure leaves `output` as it was.
llvm::LogicalResult optimizeFile(llvm::StringRef input, llvm::StringRef output,
                                 mlir::DialectRegistry &registry);

} // namespace refold::engine

#endif // REFOLD_ENGINE_OPTIMIZER_H
