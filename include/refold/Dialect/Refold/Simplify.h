//===- Simplify.h - Running rewrites on stages ------------------*- C++ -*-===//

#ifndef REFOLD_DIALECT_REFOLD_SIMPLIFY_H
#define REFOLD_DIALECT_REFOLD_SIMPLIFY_H

#include "mlir/Rewrite/FrozenRewritePatternSet.h"
#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// A pattern that gets its root lifted to a `Stage`. It skips bufferized ops.
struct StagePattern : OpRewritePattern<StageOp> {
  using OpRewritePattern::OpRewritePattern;

  virtual LogicalResult rewriteStage(StageOp op, Stage &stage,
                                     PatternRewriter &rewriter) const = 0;

  LogicalResult matchAndRewrite(StageOp op,
                                PatternRewriter &rewriter) const final;
};

/// The `StagePattern` that calls the function `Rewrite`.
template <auto Rewrite>
struct OnStage : StagePattern {
  using StagePattern::StagePattern;

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    return Rewrite(op, stage, rewriter);
  }
};

/// Runs the greedy driver, with a cap on its rewrites. Fails at the cap.
LogicalResult applyCapped(Operation *root,
                          const FrozenRewritePatternSet &patterns,
                          RewriterBase::Listener *listener = nullptr,
                          bool *changed = nullptr);

/// Applies `patterns` and merges duplicates, until neither changes anything.
/// Reports an error if that does not happen.
LogicalResult simplify(Operation *root,
                       const FrozenRewritePatternSet &patterns);

/// Turns each `refold.map_reduce` under `root` into a stage.
void expandShortForms(Operation *root);

/// Erases each `refold.assume_equal` under `root`, and what only it has used.
void dropAssumptions(Operation *root);

/// Splits stages that do not reduce into one for each result, and drops dead
/// results, unit axes and what a loop carries in vain.
void populateNormalFormPatterns(RewritePatternSet &patterns);

/// Turns each `refold.scan` into a `refold.loop` of step 1 around a stage and
/// one `refold.accumulate` for each result.
void populateExpandScanPatterns(mlir::RewritePatternSet &patterns);

/// Turns each `refold.scatter` into a parallel `refold.loop`, around a loop
/// over its indices. Wide rows are cut so as to give about `tasks` tasks.
void populateExpandScatterPatterns(RewritePatternSet &patterns, int64_t tasks);

} // namespace refold

#endif // REFOLD_DIALECT_REFOLD_SIMPLIFY_H
