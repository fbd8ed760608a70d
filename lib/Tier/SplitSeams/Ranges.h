//===- Ranges.h - What an index can be within a stage -----------*- C++ -*-===//

#ifndef REFOLD_LIB_TIER_SPLITSEAMS_RANGES_H
#define REFOLD_LIB_TIER_SPLITSEAMS_RANGES_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold::seams {

/// `index`, with each symbol that is itself linear spelt out. So the length of
/// a concatenation is the sum of those of its pieces.
AffineExpr spellOut(ExprPool &pool, AffineExpr index);

/// Whether `index` is at least 0 all over `stage`, whatever the extents are.
bool holds(const Stage &stage, AffineExpr index);

/// Settles each test of an index, and each padded read, that has just one
/// outcome in `stage`.
void settleTests(OpBuilder &builder, Stage &stage);

} // namespace refold::seams

#endif // REFOLD_LIB_TIER_SPLITSEAMS_RANGES_H
