//===- IndexTests.h - What is known of linear indices -----------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_INDEXTESTS_H
#define REFOLD_ANALYSIS_INDEXTESTS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// The linear index that a number equals where `known >= 0`, or null. It is
/// taken not to wrap or round.
AffineExpr linearOf(Expr value, AffineExpr known);

/// The distinct conditions that `condition` joins with `and`.
Exprs conjunctsOf(Expr condition);

/// The extent of an axis of `stage` that is a `tensor.dim` of this dimension,
/// or null.
Value findDimAmongAxes(const Stage &stage, Value array, unsigned dim);

/// `index >= 0`, or true if that holds all over `stage`.
Expr unlessKnown(const Stage &stage, AffineExpr index);

/// A test that is true if `condition` holds anywhere in a box, and may be true
/// otherwise. `greatest` gives an index at its best corner. `onData` answers
/// for the parts that test no index, which are otherwise taken to hold.
Expr mayHold(Expr condition, function_ref<AffineExpr(AffineExpr)> greatest,
             function_ref<Expr(Expr)> onData = nullptr);

/// `value`, given that `index >= 0`.
Expr assumeNonNegative(Expr value, AffineExpr index);

/// `test` as `index >= 0`, if it orders two floats that hold indices exactly.
Expr asIndexTest(Expr test, const Stage &stage);

} // namespace refold

#endif // REFOLD_ANALYSIS_INDEXTESTS_H
