//===- Recurrence.cpp - The member: loops whose step is affine ------------===//

#include "Plan.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::recurrence;

static std::string describeStep(const Family &family) {
  size_t rank = family.plans[0].ranks.size();
  return "the step is affine, with a factor that is " +
         (rank ? "diagonal plus rank " + std::to_string(rank)
          : hasScalarDecay(family) ? "scalar"
                                   : "diagonal");
}

namespace {
enum class Algorithm { Contractions, Scan };
} // namespace

static llvm::Expected<Algorithm> chooseAlgorithm(Family &family) {
  llvm::Error ofChunks = family.planChunks();
  if (!ofChunks)
    return Algorithm::Contractions;
  llvm::Error ofScan = family.checkScan();
  if (!ofScan) {
    llvm::consumeError(std::move(ofChunks));
    return Algorithm::Scan;
  }
  // A narrow state was never meant for contractions.
  if (!family.widths.isWide(family.loops[0], family.plans[0].before()))
    std::swap(ofChunks, ofScan);
  llvm::consumeError(std::move(ofScan));
  return ofChunks;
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
    // The driver has yet to take the constants out of a loop that is new.
    auto isNew = [](StepLoop own) {
      return !own->getBody()->getOps<arith::ConstantOp>().empty();
    };
    if (family.loops.front() != op || !family.hasFloatStates() ||
        llvm::any_of(family.loops, isNew))
      return failure();
    llvm::Error error = family.makePlans();
    if (!error)
      error = derive(family, rewriter);
    if (error)
      return rewriter.notifyMatchFailure(op, llvm::toString(std::move(error)));
    return success();
  }

  llvm::Error derive(Family &family, PatternRewriter &rewriter) const {
    Location loc = family.domain.loc;
    if (succeeded(buildSum(rewriter, family))) {
      options.report(loc, Remark::applied()
                              << "a state that only adds up is one sum over "
                                 "all steps");
      return llvm::Error::success();
    }
    llvm::Expected<Algorithm> algorithm = chooseAlgorithm(family);
    if (!algorithm)
      return algorithm.takeError();
    bool contracts = *algorithm == Algorithm::Contractions;

    std::string form = describeStep(family), why = "the loop is faster here";
    int64_t chunk = 0;
    if (options.recurrenceChunk) {
      chunk = *options.recurrenceChunk;
      why = "recurrence-chunk is 0";
    } else if (!contracts) {
      chunk = chooseScanChunk(family, *machine);
    } else if (options.fpFiniteMath ||
               llvm::none_of(family.plans, std::mem_fn(&Plan::selects))) {
      chunk = chooseChunk(family, *machine);
    } else {
      why = "chunks would pass on a NaN that its select drops";
    }
    if (chunk == 0) {
      if (!contracts || !multipliesDenseMatrix(family))
        return llvm::createStringError(form + ", but " + why);
      options.report(loc, Remark::applied()
                              << form << ", so its loop forms no dense matrix");
      buildFactored(rewriter, family);
      return llvm::Error::success();
    }
    // An axis of extent 1 would vanish from the stages.
    chunk = std::max<int64_t>(
        2,
        std::min(chunk, boundOf(family.loops[0].getLength()).value_or(chunk)));

    if (int64_t slab = contracts ? chooseSlab(family, chunk, *machine) : 0) {
      options.report(loc, Remark::applied()
                              << "a long recurrence runs by slabs of "
                              << Remark::Figure{"slab", slab}
                              << " steps, which bounds its memory");
      buildSlabs(rewriter, family, slab);
      return llvm::Error::success();
    }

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
