//===- IndexTests.h - Simplifying conditions on linear indices --*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_INDEXTESTS_H
#define REFOLD_ANALYSIS_INDEXTESTS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// `value` as a linear index, or null. Given `known` = i - j >= 0, for example,
/// float(abs(i - j)) is i - j. Ignores wrapping and rounding.
AffineExpr linearOf(Expr value, AffineExpr known);

/// The distinct conditions that `condition` joins with `and`.
Exprs conjunctsOf(Expr condition);

/// The extent of an axis of `stage` that is a `tensor.dim` of this dimension,
/// or null.
Value findDimAmongAxes(const Stage &stage, Value array, unsigned dim);

/// `index >= 0`, or true if that holds all over `stage`.
Expr unlessKnown(const Stage &stage, AffineExpr index);

/// A conservative test of whether `condition` holds anywhere in a tile.
/// `greatest` gives the maximum of an index over the tile. `onData` handles the
/// parts that test no index, which are otherwise taken to hold.
Expr mayHold(Expr condition, function_ref<AffineExpr(AffineExpr)> greatest,
             function_ref<Expr(Expr)> onData = nullptr);

/// `value`, given that `condition` holds.
Expr assume(Expr value, Expr condition);

/// `value`, simplified on the assumption that `index >= 0`.
Expr assumeNonNegative(Expr value, AffineExpr index);

/// Turns a float comparison such as float(i) >= float(j) into `i - j >= 0`, if
/// the floats hold the indices exactly. Returns any other `test` as it is.
Expr asIndexTest(Expr test, const Stage &stage);

/// select(0 <= i < n, x[i], c)  ->  x[i] else c
///
/// Returns `choice` itself unless its condition holds exactly where the read is
/// in bounds, in the domain of `stage`.
Expr asPaddedRead(Expr choice, const Stage &stage);

} // namespace refold

#endif // REFOLD_ANALYSIS_INDEXTESTS_H
