//===- OnlineSoftmax.cpp - The member, and the form of each pass ----------===//

#include "Plan.h"
#include "refold/Tier/Tier.h"
#include <set>

using namespace refold;
using namespace refold::softmax;

namespace {
/// Applies the plans that run in one `form`: a block size, or one of these.
struct Fuse : StagePattern {
  static constexpr int64_t noBlocks = 0, noPass = -1;

  /// With a `target`, the size is automatic and the rewrite has to pay.
  Fuse(MLIRContext *context, int64_t form, int64_t block, TargetAttr target,
       const TierOptions &options)
      : StagePattern(context), form(form), block(block), target(target),
        options(options) {
    std::string fused = "a reduction and its sums run in one pass, ";
    setDebugName(StringAttr::get(
        context, form == noPass ? "a factor leaves the sum"
                 : form == noBlocks
                     ? fused + "with no blocks"
                     : fused + "by blocks of " + std::to_string(form)));
    addDebugLabels(explainedLabel);
  }

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    std::optional<Choice> choice = matchChoice(stage);
    FailureOr<Plan> plan =
        makePlan(rewriter, op, choice ? choice->stage : stage, block, options);
    if (failed(plan))
      return failure();
    if (target)
      dropCostlySums(rewriter, *plan);
    if (plan->followers.empty())
      return failure();
    if (choice && !choice->isExact && !nanSpoilsAll(*plan, choice->mask))
      return rewriter.notifyMatchFailure(
          op, "its comparison treats NaN as no " + plan->noun() +
                  " does, and a result would show that");
    if (plan->needsRepair() && block != noBlocks) {
      addSiblings(*plan);
      findGatherers(*plan);
    }
    collectMoments(*plan);
    llvm::Expected<int64_t> chosen = choose(*plan);
    if (!chosen)
      return rewriter.notifyMatchFailure(op, toString(chosen.takeError()));
    if (*chosen != form)
      return failure();

    if (!plan->gatherers.empty()) {
      // The sums that take their place are siblings in the next plan.
      maskGathers(rewriter, *plan);
      rewriter.setInsertionPoint(op);
      (void)matchAndRewrite(op, rewriter);
    } else if (form == noPass) {
      finish(rewriter, *plan, nullptr);
    } else if (form == noBlocks) {
      buildOnePass(rewriter, *plan);
    } else {
      buildFold(rewriter, *plan, plan->stepFor(form));
    }
    return success();
  }

  llvm::Expected<int64_t> choose(const Plan &plan) const {
    using llvm::createStringError;
    std::optional<int64_t> length = plan.length();
    if (length && *length <= block)
      return createStringError("its " + Twine(*length) +
                               " terms fit in one block of " + Twine(block));
    if (!plan.needsRepair() && target && weightsEscape(plan))
      return createStringError("the scaled terms are needed anyway");
    if (!plan.needsRepair())
      return noPass;
    if (block == noBlocks &&
        llvm::none_of(plan.followers, [&](const Follower &sum) {
          return sum.op != plan.op && sum.needsRepair() &&
                 fitsOnePass(plan, plan.moments[sum.parts[0].moment]);
        }))
      return createStringError(
          "its sums have further axes or a scale for each row, so they can "
          "only join it by blocks");
    return target ? chooseBlock(plan, target) : block;
  }

  int64_t form, block;
  TargetAttr target;
  TierOptions options;
};
} // namespace

static void populate(RewritePatternSet &patterns, const TierOptions &options,
                     TargetAttr target) {
  int64_t block = options.onlineSoftmaxBlock.value_or(target.getBlock());
  bool automatic = !options.onlineSoftmaxBlock && block != Fuse::noBlocks;
  std::set forms{Fuse::noPass, block};
  if (automatic)
    forms.insert(streamingBlock(target));
  if (automatic && target.getWarps())
    for (int64_t halved : llvm::seq_inclusive<int64_t>(1, mostHalvings))
      forms.insert(std::max<int64_t>(1, block >> halved));
  for (int64_t form : forms)
    patterns.add<Fuse>(patterns.getContext(), form, block,
                       automatic ? target : nullptr, options);
}

TierMember refold::onlineSoftmaxMember() {
  return {.name = "online-softmax",
          .enabled = std::mem_fn(&TierOptions::onlineSoftmax),
          .patterns = populate};
}
