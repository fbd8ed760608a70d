//===- Constants.h - Values that are known at compile time ------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_CONSTANTS_H
#define REFOLD_ANALYSIS_CONSTANTS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// The constant that `value` is, or null.
Attribute attributeOf(Value value);

/// Whether `constant` holds each of its elements, in whole bytes.
bool isStored(Attribute constant);

/// Whether `constant` is stored, and holds only finite floats.
bool holdsFiniteFloats(Attribute constant);

/// `constant[indices]` at each point of a box with the extents `shape`. The
/// constant is stored, and the indices are in bounds and have no symbols.
DenseElementsAttr gatherConstant(Attribute constant,
                                 ArrayRef<AffineExpr> indices,
                                 ArrayRef<int64_t> shape);

/// One element of a constant that is dense or stored.
Attribute elementOf(ElementsAttr constant, ArrayRef<int64_t> indices);

/// Whether the float `value` is plain arithmetic on stored constants, such as
/// weights with a normalization folded in, over static axes of `stage`.
bool isTabulable(const Stage &stage, Expr value);

/// Such a value at each point of the axes that it uses, in row-major order.
std::vector<double> tabulate(const Stage &stage, Expr value);

} // namespace refold

#endif // REFOLD_ANALYSIS_CONSTANTS_H
