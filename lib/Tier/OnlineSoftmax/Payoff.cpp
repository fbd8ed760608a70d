//===- Payoff.cpp - When an automatic block size pays ---------------------===//
//
// Without the rewrite, the schedule still runs all the passes over one tile of
// rows before the next. The thresholds are where the two measured alike.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Triangles.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;
using namespace refold::softmax;

constexpr StringLiteral insist = "; set online-softmax-block to insist";

static bool pullsScores(const Plan &plan) {
  return llvm::any_of(storedScores(plan), [&](Expr scores) {
    return mayPull(plan, producerOf(scores));
  });
}

/// Whether `sum` runs under a triangle along one of its further axes.
static bool isScan(const Follower &sum) {
  auto triangles = llvm::expectedToOptional(findTriangles(sum.stage));
  return triangles && llvm::any_of(*triangles, [&](const Triangle &triangle) {
           return !llvm::is_contained(sum.point,
                                      triangle.pool().axis(triangle.i));
         });
}

/// Why `sum` is faster outside the pass, or nothing.
static StringRef whyCostly(const Plan &plan, const Follower &sum) {
  const Monomial &part = sum.parts[0];
  if (!sum.isContraction())
    return !plan.needsRepair() && part.term->type != sum.stage.terms()[0]->type
               ? "without its factor the sum would need f64, which is slower"
               : "";
  // It would pay for a repair in every block, and for each monomial in full.
  // Only softmax wins that back, by never storing its weights.
  if (sum.parts.size() > 1 || part.power > 0 ||
      (!part.weight && plan.needsRepair()))
    return "the contraction is faster on finished operands";
  const Stage &rows = plan.statistic;
  if (plan.length() && !pullsScores(plan) &&
      volumeOf(sum.stage, sum.stage.parallelAxes()) >=
          volumeOf(rows, rows.allAxes()))
    return "the contraction's result is no smaller than the terms that it "
           "would save";
  return isScan(sum) ? "the contraction is a prefix scan" : "";
}

void softmax::dropCostlySums(PatternRewriter &rewriter, Plan &plan) {
  auto reasons = llvm::map_to_vector(plan.followers, [&](const Follower &sum) {
    return whyCostly(plan, sum);
  });
  for (auto [sum, reason] :
       llvm::zip(std::exchange(plan.followers, {}), reasons))
    if (reason.empty())
      plan.followers.push_back(sum);
    else
      (void)rewriter.notifyMatchFailure(sum.op, reason + insist);
}

/// Without a contraction, a block has to be long enough to hide the shuffles
/// that end each of its reductions.
static int64_t streamingBlock(const MachineModel &machine) {
  return 16 * machine.block;
}

/// A scratchpad has to hold two blocks of the values, and two of the keys,
/// which are taken to be as wide.
static int64_t fittingBlock(const Plan &plan, const MachineModel &machine) {
  constexpr int64_t mostHalvings = 2;
  int64_t block = machine.block;
  if (!machine.traits.hasScratchpad)
    return block;
  double termBytes = 0;
  for (const Follower &sum : plan.followers) {
    AxisSet columns = sum.stage.parallelAxes();
    for (AffineExpr index : sum.point)
      if (std::optional<unsigned> axis = asAxis(index))
        columns &= ~axisBit(*axis);
    for (Expr access : accessesOf(sum.stage.terms()))
      if (access->axes & columns)
        termBytes = std::max<double>(
            termBytes, bytesOf(access->type) *
                           llvm::bit_ceil<uint64_t>(
                               volumeOf(sum.stage, access->axes & columns)));
  }
  for (int64_t halved = 0;
       halved < mostHalvings && block % 32 == 0 &&
       4 * block * termBytes > machine.memory[Chip::L1].usableBytes();
       ++halved)
    block /= 2;
  return block;
}

FailureOr<int64_t> softmax::chooseBlock(PatternRewriter &rewriter,
                                        const Plan &plan,
                                        const MachineModel &machine) {
  auto decline = [&](StringRef reason) {
    return rewriter.notifyMatchFailure(plan.op, reason + insist);
  };
  const Stage &stage = plan.statistic;
  std::optional<int64_t> length = plan.length();
  double rows = volumeOf(stage, stage.parallelAxes());
  double rowBytes = volumeOf(stage, stage.reductionAxes()) *
                    plan.score->type.getIntOrFloatBitWidth() / 8;
  double allBytes = rows * rowBytes;
  const MemoryLevel &l2 = machine.memory[Chip::L2],
                    &cache = machine.memory[Chip::LastCache];
  bool isLong = length.value_or(INT64_MAX) > streamingBlock(machine);

  // Two log-softmaxes of equal scores have to be equal, though a divergence
  // needs the weights of just one of them.
  if (!plan.isMean() && rowBytes < cache.bytes && weightsEscape(plan) &&
      !hasLogarithm(plan))
    return plan.refused
               ? rewriter.notifyMatchFailure(
                     plan.op,
                     "a sum that cannot join the pass needs every weight")
               : decline("every weight is needed anyway, so one pass would "
                         "only compute it twice");
  bool weighs =
      llvm::any_of(plan.followers, std::mem_fn(&Follower::isContraction));
  if (weighs || pullsScores(plan)) {
    // With few rows, only a long pass is shared well among threads.
    constexpr double fewWeighedRows = 16, fewRows = 64;
    bool few = weighs ? rows < fewWeighedRows && allBytes < l2.usableBytes()
                      : rows < fewRows && allBytes < cache.bytes;
    if ((length && few) || (plan.isMean() && !isLong))
      return decline("so few scores are cheaper to store");
    return fittingBlock(plan, machine);
  }
  // An exponential hides the reading of the next block. A square does not, so
  // it gains only where the scores come from memory.
  bool isCached =
      rowBytes <= cache.usableBytes() || allBytes <= 4 * cache.bytes;
  if (!isLong || (plan.isMean() && isCached))
    return decline("a row stays in cache from one pass to the next");
  return streamingBlock(machine);
}
