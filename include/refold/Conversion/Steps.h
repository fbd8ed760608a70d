//===- Steps.h - One form for loops over time -------------------*- C++ -*-===//
//
// Sources spell a recurrence in many ways. These patterns of import bring each
// to the form of StepLoop.h, and then draw the loop's boundary by the widths of
// Widths.h. What is narrow and needs no state leaves the loop, so that it runs
// for all steps at once. What is wide enters it, so that it is never stored.
// None of them changes a bit of any result.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_CONVERSION_STEPS_H
#define REFOLD_CONVERSION_STEPS_H

#include "refold/Dialect/Refold/StepLoop.h"

namespace refold {

/// From `scf.for`, and an `scf.while` that counts, to `refold.loop`.
void populateCountedLoopPatterns(RewritePatternSet &patterns);
/// Moves scalars and assertions out of the body, or into its stages.
void populateStepScalarPatterns(RewritePatternSet &patterns);
/// Turns tensors that are filled slice by slice into series.
void populateSeriesPatterns(RewritePatternSet &patterns);
/// Moves narrow values out of a loop, and splits it between its states.
void populateDistributePatterns(RewritePatternSet &patterns);
/// Moves wide values into a loop.
void populateAbsorbPatterns(RewritePatternSet &patterns);

/// A scalar of the body of `loop` as an expression. That is linear in the step
/// wherever the loop's bounds prove it, as for an index that is clamped.
Expr liftScalar(ExprPool &pool, StepLoop loop, Value scalar);
/// Whether `value` takes anything from the body of `loop` besides the step.
bool needsBody(StepLoop loop, Expr value);

/// The pattern that calls `Rewrite` on each `StepLoop`.
template <auto Rewrite>
LogicalResult onStepLoop(LoopOp op, PatternRewriter &rewriter) {
  std::optional<StepLoop> loop = StepLoop::match(op);
  return loop ? Rewrite(*loop, rewriter) : failure();
}

} // namespace refold

#endif // REFOLD_CONVERSION_STEPS_H
