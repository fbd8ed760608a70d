//===- Borders.h - Where a padded read leaves its buffer --------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_BORDERS_H
#define REFOLD_LIB_TARGET_CPU_BORDERS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold::cpu {

/// `0 <= index < extent`, less what holds all over `stage` in every block.
Expr isWithin(const Stage &stage, AffineExpr index, AffineExpr extent);

/// A test that fails where a factor of the terms is zero padding, for a whole
/// register tile and a whole inner loop. `stage` has its schedule.
Expr findLiveTaps(const Stage &stage);

/// select(test, term, 0)  ->  term
///
/// Returns the test if it is of that kind, and otherwise true.
Expr takeLiveTaps(Stage &stage);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_BORDERS_H
