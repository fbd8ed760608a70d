//===- Simplify.cpp - Running rewrites on stages --------------------------===//

#include "refold/Dialect/Refold/Simplify.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace refold;

LogicalResult StagePattern::matchAndRewrite(StageOp op,
                                            PatternRewriter &rewriter) const {
  if (!op.getOutputs().empty())
    return failure();
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  return rewriteStage(op, stage, rewriter);
}

LogicalResult refold::applyCapped(Operation *root,
                                  const FrozenRewritePatternSet &patterns,
                                  RewriterBase::Listener *listener,
                                  bool *changed) {
  int64_t size = 0;
  root->walk([&](Operation *) { ++size; });
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal()
      .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)
      .setMaxNumRewrites(100 + 20 * size)
      .setListener(listener);
  return applyPatternsGreedily(root, patterns, config, changed);
}

LogicalResult refold::simplify(Operation *root,
                               const FrozenRewritePatternSet &patterns) {
  IRRewriter rewriter(root->getContext());
  for (bool merged = true; merged;) {
    if (failed(applyCapped(root, patterns)))
      return root->emitError("simplification reached no fixpoint");
    DominanceInfo dominance(root);
    eliminateCommonSubExpressions(rewriter, dominance, root, &merged);
  }
  return success();
}

void refold::expandShortForms(Operation *root) {
  RewritePatternSet patterns(root->getContext());
  MapReduceOp::getCanonicalizationPatterns(patterns, root->getContext());
  walkAndApplyPatterns(root, std::move(patterns));
}

namespace {
/// (a, b) = map(...)      ->  a = map(...), b = map(...)
/// (a, dead) = reduce()   ->  a = reduce()
struct SeparateResults : StagePattern {
  using StagePattern::StagePattern;

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    auto isLive = [](Value result) { return !result.use_empty(); };
    if (op.getNumResults() == 1 ||
        (stage.reduces() && llvm::all_of(op.getResults(), isLive)))
      return failure();
    Stage part = stage;
    SmallVector<Value> old, replacements;
    part.outputs.clear();
    for (auto [result, output] : llvm::zip(op.getResults(), stage.outputs)) {
      if (!isLive(result))
        continue;
      old.push_back(result);
      part.outputs.push_back(output);
      if (stage.reduces())
        continue;
      replacements.push_back(part.build(rewriter).getResult(0));
      part.outputs.clear();
    }
    if (!part.outputs.empty())
      replacements = part.build(rewriter).getResults();
    for (auto [result, replacement] : llvm::zip_equal(old, replacements))
      rewriter.replaceAllUsesWith(
          result, castTo(rewriter, replacement, result.getType()));
    rewriter.eraseOp(op);
    return success();
  }
};

/// Rebuilds an op that has a unit axis, a constant as a dynamic extent, a cast
/// as an input, or an epilogue without a reduction.
struct Rebuild : StagePattern {
  using StagePattern::StagePattern;

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    SmallVector<int64_t> extents = stage.staticExtents();
    Exprs reads = readsOf(stage.roots());
    auto isRead = [&](Value input) {
      return llvm::any_of(reads, [&](Expr e) { return e->source == input; });
    };
    if ((stage.schedule || !llvm::is_contained(extents, 1)) &&
        ArrayRef(extents) == op.getStaticExtents() &&
        llvm::all_of(op.getInputs(), isRead) &&
        llvm::all_of(op.getPostInputs(), isRead) &&
        op.getInputs().size() ==
            readsOf(stage.reduces() ? stage.terms() : stage.values()).size() &&
        (stage.reduces() || op.getPost().empty()))
      return failure();
    stage.replace(rewriter, op);
    return success();
  }
};
} // namespace

void refold::populateNormalFormPatterns(RewritePatternSet &patterns) {
  MLIRContext *context = patterns.getContext();
  MapReduceOp::getCanonicalizationPatterns(patterns, context);
  patterns.add<SeparateResults, Rebuild>(context, /*benefit=*/10);
}
