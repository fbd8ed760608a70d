//===- Import.h - The parts of refold-import --------------------*- C++ -*-===//

#ifndef REFOLD_LIB_CONVERSION_FROMLINALG_IMPORT_H
#define REFOLD_LIB_CONVERSION_FROMLINALG_IMPORT_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "refold/Analysis/ExtentProduct.h"
#include "refold/Conversion/Assertions.h"
#include "refold/Dialect/Refold/Simplify.h"

namespace refold {

/// Splits each dimension of `array` into its group of `extents`.
Value createExpansion(OpBuilder &builder, Location loc, Value array,
                      ArrayRef<ReassociationIndices> groups,
                      ArrayRef<OpFoldResult> extents);

/// Makes each type as static as the casts and constants before it allow.
LogicalResult spreadStaticExtents(func::FuncOp function);

/// Removes the reshapes that cut an axis into parts which only occur together.
LogicalResult joinSplitAxes(func::FuncOp function);

/// Each of these turns one op into one stage.
void populateLinalgToStagePatterns(RewritePatternSet &patterns);
void populateTensorToStagePatterns(RewritePatternSet &patterns);
void populateScatterToStagePatterns(RewritePatternSet &patterns);
void populateConcatenationPatterns(RewritePatternSet &patterns);
void populateConstantToStagePatterns(RewritePatternSet &patterns);

/// These take the noise out of extents and stages.
void populateExtentPatterns(RewritePatternSet &patterns);
void populateShapeArithmeticPatterns(RewritePatternSet &patterns);
void populateInlineMovePatterns(RewritePatternSet &patterns);
void populateSplitAxisPatterns(RewritePatternSet &patterns);
void populateSplitProducerPatterns(RewritePatternSet &patterns);
void populatePowerPatterns(RewritePatternSet &patterns);
void populatePredicatePatterns(RewritePatternSet &patterns);
void populateIntegerDataPatterns(RewritePatternSet &patterns);
void populatePeeledTermPatterns(RewritePatternSet &patterns);
void populateFloatPositionPatterns(RewritePatternSet &patterns);
void populateExtremePositionPatterns(RewritePatternSet &patterns);

/// An integer expression as a linear index, if no step of it can wrap. That
/// may take the dynamic extents of the axes in `bounded` to be at most
/// `maxNarrowExtent`, which `assertNarrowExtents` then checks.
AffineExpr asLinear(Expr value, const Stage &stage, AxisSet &bounded);

/// Floats that count in steps of at least 2^-10 are seen as linear indices.
constexpr int64_t positionUnit = 1 << 10;

/// `index / positionUnit` as a float, or null if `type` would round it at some
/// point of a box of `extents`.
Expr asFloatPosition(ExprPool &pool, AffineExpr index, Type type,
                     ArrayRef<int64_t> extents);

/// Upstream cannot lower an expansion with two dynamic extents in one group.
/// Each of those becomes a `tensor.reshape`.
void lowerDynamicExpansions(Operation *root);

/// Copies each result that a loop, a branch or a reshape gives a dynamic shape.
/// The extents of the copy can then be traced to the inputs.
void spellOutResultExtents(Block &entry);

/// Checks at run time the ranges that the arguments give for their extents.
LogicalResult assertRanges(func::FuncOp function);

/// Gives extents that are asserted equal one value. Says if any changed.
bool unifyExtents(Block &entry);

/// Spells each rounding mode, and each `math.sincos`, with plainer ops. The
/// rewrites take every narrowing to round to the nearest.
void splitScalarOps(Operation *root);

} // namespace refold

#endif // REFOLD_LIB_CONVERSION_FROMLINALG_IMPORT_H
