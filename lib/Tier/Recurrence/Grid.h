//===- Grid.h - The steps of a loop, cut into chunks ------------*- C++ -*-===//

#ifndef REFOLD_LIB_TIER_RECURRENCE_GRID_H
#define REFOLD_LIB_TIER_RECURRENCE_GRID_H

#include "Plan.h"

namespace refold::recurrence {

/// Position `size * c + t` is step `t` of chunk `c`. A reversed loop takes the
/// positions from the last. The last chunk is filled up with steps that do
/// nothing.
class Grid {
public:
  Grid(OpBuilder &builder, ExprPool &pool, StepLoop loop, int64_t size);

  AffineExpr positionOf(AffineExpr chunk, AffineExpr step) const {
    return chunk * size + step;
  }
  /// Whether the loop has a step at `position`.
  Expr isReal(AffineExpr position) const;
  /// `value` with the step of `plan` at `position`, where it reads zeros past
  /// the end.
  Expr at(Expr value, const Plan &plan, AffineExpr position) const;
  /// Replaces series `number` of `plan` with `chunks`, whose first dimensions
  /// are the chunk and the step.
  void replaceSeries(RewriterBase &rewriter, const Plan &plan, unsigned number,
                     Value chunks) const;

  int64_t size;
  OpFoldResult count;

private:
  AffineExpr stepAt(const Plan &plan, AffineExpr position) const {
    return plan.reversed ? length - 1 - position : position;
  }

  ExprPool &pool;
  AffineExpr length;
  bool isRagged;
};

} // namespace refold::recurrence

#endif // REFOLD_LIB_TIER_RECURRENCE_GRID_H
