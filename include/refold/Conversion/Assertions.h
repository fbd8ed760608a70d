//===- Assertions.h - Run-time checks of extents and indices ----*- C++ -*-===//

#ifndef REFOLD_CONVERSION_ASSERTIONS_H
#define REFOLD_CONVERSION_ASSERTIONS_H

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// Checks at run time a condition that uses no axis.
void assertThat(OpBuilder &builder, Location loc, Expr condition,
                const Twine &otherwise);

/// The longest axis whose indices may be computed in 32 bits.
constexpr int64_t maxNarrowExtent = 1 << 29;
/// Checks at run time that the axes in `bounded` are no longer than that.
void assertNarrowExtents(OpBuilder &builder, const Stage &stage,
                         AxisSet bounded);

/// Checks at run time that two extents are equal, unless that is plain.
void assertEqual(OpBuilder &builder, Location loc, OpFoldResult left,
                 OpFoldResult right);
/// Checks at run time the accesses of `stage` that may leave their arrays.
void assertInBounds(OpBuilder &builder, const Stage &stage);
/// Checks at run time that `condition` holds at each point of `domain`.
void assertEverywhere(OpBuilder &builder, const Stage &domain, Expr condition,
                      StringRef otherwise);
/// Checks at run time that a slice lies inside its destination.
void assertInBounds(OpBuilder &builder, tensor::InsertSliceOp op);

/// Checks at run time each cast to a static extent, and each stage and scatter
/// that is already in the source. The body of a loop over blocks is trusted.
void assertCastsAndStages(Operation *root);
/// Checks at run time the tensor ops that have not become stages.
void assertRemainingAccesses(Operation *root);
/// Reports a read that is out of bounds whatever the inputs are.
LogicalResult checkStaticBounds(Operation *root);

/// Whether `indices` are inside `array`.
Expr inBounds(OpBuilder &builder, ExprPool &pool, Value array,
              ArrayRef<AffineExpr> indices);

} // namespace refold

#endif // REFOLD_CONVERSION_ASSERTIONS_H
