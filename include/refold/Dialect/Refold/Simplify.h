//===- Simplify.h - Running rewrites on stages ------------------*- C++ -*-===//

#ifndef REFOLD_DIALECT_REFOLD_SIMPLIFY_H
#define REFOLD_DIALECT_REFOLD_SIMPLIFY_H

#include "mlir/Rewrite/FrozenRewritePatternSet.h"
#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// A pattern that is given its root as a stage. It matches only tensor forms.
struct StagePattern : OpRewritePattern<StageOp> {
  using OpRewritePattern::OpRewritePattern;

  virtual LogicalResult rewriteStage(StageOp op, Stage &stage,
                                     PatternRewriter &rewriter) const = 0;

  LogicalResult matchAndRewrite(StageOp op,
                                PatternRewriter &rewriter) const final;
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

/// Splits stages that do not reduce into one for each result, and drops dead
/// results and unit axes.
void populateNormalFormPatterns(RewritePatternSet &patterns);

/// Whether `op` is a stage with no reduction.
bool isElementwise(Operation *op);

/// `from`, and the ops of its block that use its results, directly or through
/// those that `passes` accepts.
llvm::SetVector<Operation *> usersOf(Operation *from,
                                     function_ref<bool(Operation *)> passes);

/// The stage that defines the array that `read` reads without padding.
StageOp producerOf(Expr read);

/// The value of `read`, whose producer has no reduction.
Expr inlineRead(Expr read);

/// Inlines the elementwise producers of the reads that `wanted` picks, and
/// theirs in turn.
Expr expand(Expr root, function_ref<bool(Expr)> wanted);

/// Whether `predicate` holds for a part of `roots`, or of any stage behind
/// their reads. A search that meets too many stages takes it that it does.
bool mayDependOn(Exprs roots, function_ref<bool(Expr)> predicate);

} // namespace refold

#endif // REFOLD_DIALECT_REFOLD_SIMPLIFY_H
