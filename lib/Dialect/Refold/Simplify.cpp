//===- Simplify.cpp - Running rewrites on stages --------------------------===//

#include "refold/Dialect/Refold/Simplify.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "refold/Dialect/Refold/StepLoop.h"

using namespace refold;

LogicalResult StagePattern::matchAndRewrite(StageOp op,
                                            PatternRewriter &rewriter) const {
  // A group is final, and could not hold the casts that a rewrite may add.
  if (!op.getOutputs().empty() || isa<GroupOp>(op->getParentOp()))
    return failure();
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  return rewriteStage(op, stage, rewriter);
}

namespace {
struct RewriteCounter : RewriterBase::ForwardingListener {
  using ForwardingListener::ForwardingListener;

  void notifyPatternEnd(const Pattern &pattern, LogicalResult status) override {
    rewrites += succeeded(status);
    ForwardingListener::notifyPatternEnd(pattern, status);
  }

  int64_t rewrites = 0;
};
} // namespace

LogicalResult refold::applyCapped(Operation *root,
                                  const FrozenRewritePatternSet &patterns,
                                  RewriterBase::Listener *listener,
                                  bool *changed) {
  int64_t size = 0;
  root->walk([&](Operation *) { ++size; });
  int64_t cap = 100 + 20 * size;
  RewriteCounter counter(listener);
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal()
      .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)
      .setMaxNumRewrites(cap)
      .setListener(&counter);
  // Chains of dependent rewrites take a sweep each, so a long program may need
  // more sweeps than one run of the greedy driver allows.
  if (succeeded(applyPatternsGreedily(root, patterns, config, changed)))
    return success();
  if (changed)
    *changed = true;
  while ((counter.rewrites += config.getMaxIterations()) < cap)
    if (succeeded(applyPatternsGreedily(root, patterns, config)))
      return success();
  return failure();
}

/// Upstream's CSE hashes no bodies, so it would compare each stage with all
/// that have the same operands. While it runs, a stage carries a hash of the
/// constants that it uses, which is where such stages mostly differ.
static bool mergeDuplicates(Operation *root) {
  IRRewriter rewriter(root->getContext());
  StringAttr name = rewriter.getStringAttr("refold.hash");
  root->walk([&](StageOp stage) {
    llvm::hash_code hash(0);
    for (Region &body : stage->getRegions())
      for (Operation &op : body.getOps())
        for (Value operand : op.getOperands())
          if (Attribute constant; matchPattern(operand, m_Constant(&constant)))
            hash = llvm::hash_combine(hash, op.getName(), constant);
    stage->setDiscardableAttr(name, rewriter.getI64IntegerAttr(size_t(hash)));
  });
  bool merged = false;
  DominanceInfo dominance(root);
  eliminateCommonSubExpressions(rewriter, dominance, root, &merged);
  root->walk([&](StageOp stage) { stage->removeDiscardableAttr(name); });
  return merged;
}

LogicalResult refold::simplify(Operation *root,
                               const FrozenRewritePatternSet &patterns) {
  do {
    if (failed(applyCapped(root, patterns)))
      return root->emitError("simplification reached no fixpoint");
  } while (mergeDuplicates(root));
  return success();
}

void refold::expandShortForms(Operation *root) {
  RewritePatternSet patterns(root->getContext());
  MapReduceOp::getCanonicalizationPatterns(patterns, root->getContext());
  walkAndApplyPatterns(root, std::move(patterns));
}

void refold::dropAssumptions(Operation *root) {
  llvm::SmallSetVector<Block *, 2> blocks;
  root->walk([&](AssumeEqualOp op) {
    blocks.insert(op->getBlock());
    op.erase();
  });
  for (Block *block : blocks)
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*block)))
      if (isOpTriviallyDead(&op))
        op.erase();
}

/// (a, b) = map(...)      ->  a = map(...), b = map(...)
/// (a, dead) = reduce()   ->  a = reduce()
static LogicalResult separateResults(StageOp op, Stage &stage,
                                     PatternRewriter &rewriter) {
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

/// Rebuilds an op that has a unit axis, a constant as a dynamic extent, a cast
/// as an input, or an epilogue without a reduction.
static LogicalResult rebuild(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) {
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

void refold::populateNormalFormPatterns(RewritePatternSet &patterns) {
  MLIRContext *context = patterns.getContext();
  MapReduceOp::getCanonicalizationPatterns(patterns, context);
  patterns.add<OnStage<separateResults>, OnStage<rebuild>>(context,
                                                           /*benefit=*/10);
  patterns.add(dropDeadCarried, /*benefit=*/10);
}
