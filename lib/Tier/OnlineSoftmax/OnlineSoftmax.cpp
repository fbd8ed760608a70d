//===- OnlineSoftmax.cpp - The member, and the form of each pass ----------===//

#include "Plan.h"

using namespace refold;
using namespace refold::softmax;

namespace {
struct Fuse : StagePattern {
  static constexpr int64_t noBlocks = 0;

  Fuse(MLIRContext *context, const TierOptions &options, TargetAttr target)
      : StagePattern(context), options(options),
        machine(MachineModel::of(target)),
        block(options.onlineSoftmaxBlock.value_or(machine->block)),
        mustPay(!options.onlineSoftmaxBlock && block != noBlocks) {}

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    std::optional<Choice> choice = matchChoice(stage);
    FailureOr<Plan> plan =
        makePlan(rewriter, op, choice ? choice->stage : stage, block, options);
    if (failed(plan))
      return failure();
    if (mustPay)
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
    FailureOr<int64_t> size = chooseSize(rewriter, *plan);
    if (failed(size))
      return failure();
    if (!plan->gatherers.empty()) {
      // The sums that take their place are siblings in the next plan.
      maskGathers(rewriter, *plan);
      rewriter.setInsertionPoint(op);
      (void)matchAndRewrite(op, rewriter);
      return success();
    }
    Location loc = op.getLoc();
    Remark remark = Remark::applied();
    StringRef fused = "a reduction and its sums run in one pass, ";
    if (!plan->needsRepair()) {
      finish(rewriter, *plan, nullptr);
      remark << "a factor leaves the sum";
    } else if (*size == noBlocks) {
      buildOnePass(rewriter, *plan);
      remark << fused << "with no blocks";
    } else {
      buildFold(rewriter, *plan, plan->stepFor(*size), *machine);
      remark << fused << "by blocks of " << Remark::Figure{"block", *size};
    }
    options.report(loc, remark);
    return success();
  }

  /// The terms in a block, unless the rewrite is declined.
  FailureOr<int64_t> chooseSize(PatternRewriter &rewriter,
                                const Plan &plan) const {
    if (std::optional<int64_t> length = plan.length();
        length && *length <= block) {
      options.report(plan.op->getLoc(), Remark::declined()
                                            << "its "
                                            << Remark::Figure{"terms", *length}
                                            << " terms fit in one block of "
                                            << Remark::Figure{"block", block});
      return failure();
    }
    if (!plan.needsRepair() && mustPay && weightsEscape(plan))
      return rewriter.notifyMatchFailure(plan.op,
                                         "the scaled terms are needed anyway");
    if (!plan.needsRepair())
      return noBlocks;
    if (block == noBlocks &&
        llvm::none_of(plan.followers, [&](const Follower &sum) {
          return sum.op != plan.op && sum.needsRepair() &&
                 fitsOnePass(plan, plan.moments[sum.parts[0].moment]);
        }))
      return rewriter.notifyMatchFailure(
          plan.op,
          "its sums have further axes or a scale for each row, so they can "
          "only join it by blocks");
    return mustPay ? chooseBlock(rewriter, plan, *machine) : block;
  }

  TierOptions options;
  std::unique_ptr<MachineModel> machine;
  int64_t block;
  /// Whether the size is automatic. A user who gives one wants the rewrite.
  bool mustPay;
};
} // namespace

TierMember refold::onlineSoftmaxMember() {
  return {.name = "online-softmax",
          .enabled = std::mem_fn(&TierOptions::onlineSoftmax),
          .patterns = [](RewritePatternSet &patterns,
                         const TierOptions &options, TargetAttr target) {
            patterns.add<Fuse>(patterns.getContext(), options, target);
          }};
}
