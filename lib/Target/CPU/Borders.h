//===- Borders.h - Skipping the products with zero padding ------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_BORDERS_H
#define REFOLD_LIB_TARGET_CPU_BORDERS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold::cpu {

/// `0 <= index < extent`, less what holds all over `stage` in every block.
Expr isWithin(const Stage &stage, AffineExpr index, AffineExpr extent);

/// About what share of the terms of `stage` read beyond an edge along `axis`.
double paddedShare(const Stage &stage, unsigned axis);

/// Whether `read` is a padded factor that is broadcast, and each run of the
/// innermost loop takes a row of it that is all padding or has none. It then
/// needs no copy with its padding written out.
bool padsWholeRows(const Stage &stage, Expr read, int vectorAxis);

struct LiveTaps {
  /// A tap is one position of a filter. This is false where a tap meets only
  /// zero padding, for a whole register tile and a whole inner loop.
  Expr test;
  /// The axes of the other factor, unless that is known to be finite.
  std::optional<AxisSet> unsure;
};

/// `stage` has its schedule, and its operands are not packed yet.
LiveTaps findLiveTaps(StageOp op, const Stage &stage);

/// term  ->  select(test, term, 0)
///
/// The test also holds if the other factor is not finite. A stage that checks
/// that is added to `helpers`.
void maskDeadTaps(OpBuilder &builder, StageOp op, Stage &stage,
                  const LiveTaps &taps, SmallVectorImpl<StageOp> &helpers);

/// select(test, term, 0)  ->  term
///
/// Returns the test if it is of that kind, and otherwise true.
Expr takeLiveTaps(Stage &stage);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_BORDERS_H
