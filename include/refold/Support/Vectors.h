//===- Vectors.h - The vector ops of a source -------------------*- C++ -*-===//

#ifndef REFOLD_SUPPORT_VECTORS_H
#define REFOLD_SUPPORT_VECTORS_H

#include "mlir/IR/Operation.h"

namespace refold {

/// Reports the first op that has a scalable vector, prints, or takes a buffer's
/// elements for vectors.
mlir::LogicalResult checkVectors(mlir::Operation *root);

/// Reduces the vector ops outside launches to those that convert to LLVM, or
/// reports one that cannot be. They must not access tensors.
///
/// Accesses and elementwise ops become one scalar op for each lane. With
/// `keepsRows`, those that LLVM has for a CPU stay.
mlir::LogicalResult lowerVectors(mlir::Operation *root, bool keepsRows);

} // namespace refold

#endif // REFOLD_SUPPORT_VECTORS_H
