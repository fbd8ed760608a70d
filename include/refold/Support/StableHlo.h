//===- StableHlo.h - The loops and branches that JAX leaves -----*- C++ -*-===//
//
// StableHLO's own lowering to linalg leaves `while`, `case` and `if` as they
// are. Reading just those takes no link to its library.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_SUPPORT_STABLEHLO_H
#define REFOLD_SUPPORT_STABLEHLO_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/Operation.h"

namespace refold {

/// Adds a dialect named `stablehlo`, which only parses those ops. A tool that
/// has the real one must not call this.
void registerStableHloControl(mlir::DialectRegistry &registry);

/// Turns those ops into their like in `scf`, and refuses any other of
/// StableHLO's.
mlir::LogicalResult lowerStableHloControl(mlir::Operation *root);

} // namespace refold

#endif // REFOLD_SUPPORT_STABLEHLO_H
