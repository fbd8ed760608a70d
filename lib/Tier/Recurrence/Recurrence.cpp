//===- Recurrence.cpp - The member: loops whose step is affine ------------===//

#include "Plan.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::recurrence;

static std::string describeFactor(const Family &family) {
  const Plan &plan = family.plans[0];
  if (!plan.ranks.empty())
    return "diagonal plus rank " + std::to_string(plan.ranks.size());
  AxisSet matrix =
      family.domain.axesOf(plan.point) & ~batchOf(family.domain, plan.point);
  return llvm::any_of(
             plan.decay,
             [&](const Monomial &term) { return term.axes() & matrix; })
             ? "diagonal"
             : "scalar";
}

namespace {
struct DeriveRecurrence : OpRewritePattern<LoopOp> {
  DeriveRecurrence(MLIRContext *context, const TierOptions &options,
                   TargetAttr target)
      : OpRewritePattern(context), options(options),
        machine(MachineModel::of(target)) {}

  LogicalResult matchAndRewrite(LoopOp op,
                                PatternRewriter &rewriter) const override {
    std::optional<StepLoop> loop = StepLoop::match(op);
    if (!loop)
      return failure();
    ExprPool pool(op.getContext());
    Family family(pool, *loop);
    if (family.loops.front() != op)
      return failure();
    llvm::Error error = family.makePlans();
    if (!error)
      error = derive(family, rewriter);
    if (!error)
      return success();
    std::string reason = llvm::toString(std::move(error));
    return reason.empty() ? failure() : rewriter.notifyMatchFailure(op, reason);
  }

  llvm::Error derive(Family &family, PatternRewriter &rewriter) const {
    Location loc = family.domain.loc;
    if (succeeded(buildSum(rewriter, family))) {
      options.report(loc, Remark::applied()
                              << "a state that only adds up is one sum over "
                                 "all steps");
      return llvm::Error::success();
    }
    std::optional<int64_t> given = options.recurrenceChunk;
    if (given == 0)
      return llvm::createStringError("recurrence-chunk is 0");

    bool contracts = true;
    if (llvm::Error error = family.planChunks()) {
      contracts = false;
      // The chunks' reason is the one that matters, unless they never applied.
      llvm::Error scanError = family.checkScan();
      if (scanError &&
          !family.widths.isWide(family.loops[0], family.plans[0].before())) {
        llvm::consumeError(std::move(error));
        return scanError;
      }
      if (llvm::errorToBool(std::move(scanError)))
        return error;
      llvm::consumeError(std::move(error));
    }
    if (contracts && !given && !options.fpFiniteMath &&
        llvm::any_of(family.plans, std::mem_fn(&Plan::selects)))
      return llvm::createStringError(
          "a select may drop a NaN of the state, which chunks would pass on");
    int64_t chunk = given       ? *given
                    : contracts ? chooseChunk(family, *machine)
                                : chooseScanChunk(family, *machine);
    std::string form =
        "the step is affine, with a factor that is " + describeFactor(family);
    if (chunk == 0)
      return llvm::createStringError(form + ", but the loop is faster here");
    // An axis of extent 1 would vanish from the stages.
    chunk = std::max<int64_t>(
        2,
        std::min(chunk, boundOf(family.loops[0].getLength()).value_or(chunk)));

    Remark remark = Remark::applied();
    remark << form
           << (contracts ? ", so it runs as contractions, by chunks of "
                         : ", so it runs as a scan, by chunks of ")
           << Remark::Figure{"chunk", chunk};
    if (family.plans.size() > 1)
      remark << ", and its gradient keeps one state for each";
    options.report(loc, remark);
    if (contracts)
      buildChunks(rewriter, family, chunk, options);
    else
      buildScan(rewriter, family, chunk);
    return llvm::Error::success();
  }

  TierOptions options;
  std::unique_ptr<MachineModel> machine;
};
} // namespace

TierMember refold::recurrenceMember() {
  return {.name = "recurrence",
          .enabled = std::mem_fn(&TierOptions::recurrence),
          .patterns =
              [](RewritePatternSet &patterns, const TierOptions &options,
                 TargetAttr target) {
                patterns.add<DeriveRecurrence>(patterns.getContext(), options,
                                               target);
              },
          .keepsAssumptions = true};
}
