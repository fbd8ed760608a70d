//===- Lanes.h - Vector ops, one lane at a time -----------------*- C++ -*-===//

#ifndef REFOLD_LIB_SUPPORT_LANES_H
#define REFOLD_LIB_SUPPORT_LANES_H

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace refold {

/// Replaces a vector op that accesses a memref, and any `vector.mask` around
/// it, with loads or stores of scalars. Leaves any other op.
void scalarizeAccess(mlir::Operation *op);

/// Likewise for an elementwise op on vectors.
void scalarizeElementwise(mlir::Operation *op);

/// A pattern that combines the lanes in order. LLVM's masked reductions are
/// missing for some targets and types.
mlir::LogicalResult scalarizeReduction(mlir::vector::ReductionOp op,
                                       mlir::PatternRewriter &rewriter);

/// Patterns for a position that is dynamic before the last dimension. LLVM
/// holds the rows in an array, which takes only constant indices.
mlir::LogicalResult extractAtAnyRow(mlir::vector::ExtractOp op,
                                    mlir::PatternRewriter &rewriter);
mlir::LogicalResult insertAtAnyRow(mlir::vector::InsertOp op,
                                   mlir::PatternRewriter &rewriter);

} // namespace refold

#endif // REFOLD_LIB_SUPPORT_LANES_H
