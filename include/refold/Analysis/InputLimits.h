//===- InputLimits.h - The largest program that is compiled -----*- C++ -*-===//
//
// MLIR, LLVM and Refold recurse on nesting and on chains of scalars, and count
// bytes in 64 bits. Within these limits that is safe. docs/limits.md lists
// them.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_ANALYSIS_INPUTLIMITS_H
#define REFOLD_ANALYSIS_INPUTLIMITS_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/SourceMgr.h"

namespace refold {

/// Returns an error for the place where the main buffer of `source` nests too
/// deeply for MLIR's parser, if there is one.
std::optional<llvm::SMDiagnostic>
findUnreadableText(const llvm::SourceMgr &source);

/// Reports the first op that is past a limit.
llvm::LogicalResult checkLimits(mlir::ModuleOp module);

} // namespace refold

#endif // REFOLD_ANALYSIS_INPUTLIMITS_H
