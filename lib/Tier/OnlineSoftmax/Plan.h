//===- Plan.h - Fusing a statistic with the sums that need it ---*- C++ -*-===//
//
// Online softmax (Milakov and Gimelshein, 2018; Dao et al., 2022) computes a
// row's maximum and its sum of exponentials in one pass. For the row
// [1, 3, 5, 2], in blocks of two:
//
//   block     maximum   old sum, rescaled         new terms
//   [1, 3]    3                                   exp(-2) + 1
//   [5, 2]    5         exp(-2) * (exp(-2) + 1)   1 + exp(-3)
//
// Rescaling the old sum by exp(3 - 5) is called its repair.
//
// In general a statistic M is the maximum, the minimum or the sum of scores
// x_j. A follower is a sum that reads M. Let its term be a polynomial in x_j
// times an exponential. For any pivot p, and d_j = x_j - p, the follower is a
// combination of moments s_n:
//
//   S = sum of f(p) * exp(k * p + c) * s_n
//   s_n = sum_j a_j * d_j^n * exp(k * d_j)
//
// Here f, k and c do not vary with j, and only f and c depend on M. So one pass
// can accumulate the moments about a running pivot: the maximum, the minimum or
// the mean of the scores so far. When the pivot moves from p to p', with
// e = p - p', the binomial theorem gives the repair:
//
//   s_n' = exp(k * e) * sum_i choose(n, i) * e^(n - i) * s_i
//
// Softmax has n = 0, variance has k = 0, and entropy needs both. A pivot that
// is not finite is replaced with 0. After the pass, f and the exponent are the
// source's own expressions at x = p and at x = M. So only differences are
// exponentiated, and a row with no finite maximum gets the source's result.
//
// Moments are summed separately, about a pivot that may be far from M, so they
// can cancel or overflow where the source's sum does not. Such moments are kept
// in f64. If even that is not enough, the sum is declined.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TIER_ONLINESOFTMAX_PLAN_H
#define REFOLD_LIB_TIER_ONLINESOFTMAX_PLAN_H

#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Formula.h"
#include "refold/Dialect/Refold/BlockView.h"
#include "refold/Machine/MachineModel.h"
#include "refold/Tier/Tier.h"
#include "llvm/Support/Error.h"

namespace refold::softmax {

/// The `Argument`s that are placeholders for x_j, exp(k * d_j) and d_j.
constexpr unsigned scoreArgument = 0, weightArgument = 1, deviationArgument = 2;

/// The function exp(k * d) or exp2(k * d).
struct Weight {
  /// k, in the type that weights are computed in. Null for no exponential.
  Expr rate = nullptr;
  bool baseTwo = false;
  /// Whether it falls as a score moves away from the pivot, so it is at most 1.
  bool falls = false;

  explicit operator bool() const { return rate; }
  bool operator==(const Weight &) const = default;
};

/// One summand f(p) * exp(k * p + c) * s_n of a follower, over its axes.
struct Monomial {
  /// The term of s_n: a_j times the weight and deviation arguments. The
  /// deviation occurs at most once, and stands for all of d_j^n.
  Expr term;
  /// f is `factor / divisor`. Its score argument stands for p.
  Expr factor, divisor;
  /// The source's masks, which zero the term where they are false. `varying`
  /// depends on j, and `fixed` does not.
  Expr varying, fixed;
  unsigned power = 0;
  Weight weight;
  /// The source's exp(k * x + c), of the score argument. In a product of
  /// weights each brings its normalizer.
  Expr exponential = nullptr;
  /// The value of a masked-out term: 0, or NaN if a factor that is applied
  /// after the mask is not finite. Null with no mask.
  Expr masked = nullptr;

  /// The positions in `Plan::moments` of s_n, and of whether `varying` ever
  /// holds.
  unsigned moment = 0;
  std::optional<unsigned> flag;

  bool needsRepair() const { return power > 0 || weight; }
  /// `term` for d^n.
  Expr termAt(unsigned n) const;
};
using Polynomial = SmallVector<Monomial, 2>;

/// The monomial that is just `term`, with factors of `type`.
Monomial plainMonomial(Expr term, Type type);

/// A reduction that is computed in the same pass as the statistic.
struct Follower {
  StageOp op;
  Stage stage;
  /// Where each axis of the statistic lies among the axes of this stage.
  Indices point;
  Polynomial parts;
  /// The source's term, of the score argument, if it takes the logarithm of a
  /// weight. That is infinite where the weight underflows, though no moment is.
  Expr logged = nullptr;
  /// The position in `Plan::moments` of the score with the least weight.
  unsigned farthest = 0;
  /// A sibling reads the scores but not M, and may have any combiner.
  bool isSibling = false;
  /// Whether it is a sibling whose result is its own term at the score M.
  bool followsExtreme = false;

  /// Whether it has axes that the statistic lacks, as attention's P V has.
  bool isContraction() const { return stage.axes.size() > point.size(); }
  bool needsRepair() const {
    return llvm::any_of(parts, std::mem_fn(&Monomial::needsRepair));
  }
};

/// One accumulator of the pass: an s_n, a sibling, or a flag of a mask.
struct Moment {
  /// This gives the domain and the combiner.
  Stage stage;
  Indices point;
  Expr term;
  Weight weight;
  /// The positions of s_0 to s_(n-1).
  SmallVector<unsigned, 2> lower;
  /// Whether the pass carries it. Then `state` receives its final value.
  bool carried = false;
  Value state;
};

/// One statistic, the reductions that join its pass, and their accumulators.
struct Plan {
  Plan(StageOp op, const Stage &statistic, Combiner combiner,
       const TierOptions &options)
      : op(op), statistic(statistic), combiner(combiner), options(options) {}

  StageOp op;
  Stage statistic;
  Combiner combiner;
  const TierOptions &options;
  /// 1 for a maximum, -1 for a minimum, and 0 for a sum.
  double sign = 0;
  /// j, which is the reduction axis that is cut into blocks.
  unsigned axis = 0;
  /// x_j, with elementwise producers inlined.
  Expr score = nullptr;
  SmallVector<Follower, 4> followers;
  /// Whether a sum that depends on M was refused.
  bool refused = false;
  /// The stages that gather single scores.
  SmallVector<StageOp> gatherers;
  /// If the pivot is a mean, the first is the count of terms.
  SmallVector<Moment, 4> moments;

  ExprPool &pool() const { return *statistic.pool; }
  bool isMean() const { return sign == 0; }
  StringRef noun() const {
    return isMean() ? "mean" : sign > 0 ? "maximum" : "minimum";
  }
  bool needsRepair() const {
    return llvm::any_of(followers, std::mem_fn(&Follower::needsRepair));
  }
  /// The infinity that a maximum or a minimum ignores.
  Expr farEnd(Type type) const { return pool().number(type, -sign * INFINITY); }
  /// A bound on the number of terms in a row.
  std::optional<int64_t> length() const;
  /// The step along j that gives blocks of about `block` terms.
  int64_t stepFor(int64_t block) const;
  /// The running statistic before any term.
  Expr start() const;
  /// The statistic's long or dynamic axes, as axes of a stage at `point`. A
  /// value that lacks one of them is reused so often that it is worth storing.
  AxisSet longAxes(ArrayRef<AffineExpr> point) const;
};

//===----------------------------------------------------------------------===//
// Expressions that are linear in the score
//===----------------------------------------------------------------------===//

bool contains(Expr root, Expr wanted);

/// The factor of `variable` in `value`, as a `type`. Null unless `value` is
/// linear in it.
Expr slope(Expr value, Expr variable, Type type);

/// Whether `exponent` is a multiple of `x - other`, with nothing added.
bool isDifference(Expr exponent, Expr x, Expr other);

//===----------------------------------------------------------------------===//
// Planning, which leaves the IR as it is
//===----------------------------------------------------------------------===//

/// A maximum or a minimum that the source writes as a compare and a select.
struct Choice {
  Stage stage;
  Expr mask;
  /// Whether `stage` also agrees with the source when a term is NaN.
  bool isExact;
};
std::optional<Choice> matchChoice(const Stage &stage);
/// Whether a NaN score under `mask` makes every result that depends on M NaN.
bool nanSpoilsAll(const Plan &plan, Expr mask);

/// Finds the sums that depend on `op`, and reports those with no repair. Fails
/// if none is left.
FailureOr<Plan> makePlan(PatternRewriter &rewriter, StageOp op,
                         const Stage &stage, int64_t block,
                         const TierOptions &options);

/// Takes `term` apart into the parts of `sum`, or gives the reason why the
/// repair law does not hold. `isLate` says which reads depend on M.
llvm::Error expandTerm(const Plan &plan, Follower &sum, Expr term,
                       function_ref<bool(Expr)> isLate);

/// The reads of the reductions that make the scores, such as Q K^T.
Exprs storedScores(const Plan &plan);
/// Adds the other readers of the scores, so that those need not be stored.
void addSiblings(Plan &plan);
void findGatherers(Plan &plan);

/// Whether an op outside the pass needs every exponential anyway. If the plan
/// has no repair, any value that depends on both j and M counts.
bool weightsEscape(const Plan &plan);
/// Whether the logarithm of one of the sums is taken, as in a log-softmax.
bool hasLogarithm(const Plan &plan);
/// Whether the loop may compute `producer` block by block. It does not if
/// something else needs the whole tensor, which would then be stored anyway.
bool mayPull(const Plan &plan, StageOp producer);
/// Pins a reduction that the loop pulls, if another reader computes it too.
void pinIfShared(const Plan &plan, StageOp producer);

/// Whether `value` reads a stage that the loop could compute block by block.
bool readsPulled(const Plan &plan, Expr value, ArrayRef<AffineExpr> point);

/// Lists the distinct moments of the followers. The sum whose mean is the pivot
/// becomes a follower itself.
void collectMoments(Plan &plan);

/// Drops the sums that are faster outside the pass, and reports them.
void dropCostlySums(PatternRewriter &rewriter, Plan &plan);
/// The automatic block size. Reports why, if the pass would not pay.
FailureOr<int64_t> chooseBlock(PatternRewriter &rewriter, const Plan &plan,
                               const MachineModel &machine);

/// Conditions for the guards that skip masked blocks, or null. The first is
/// tested before the scores are computed. A finite mask that is added needs a
/// later test: a block is live if it escapes the mask, or its maximum is near
/// the running one.
Expr liveBeforeScores(const Plan &plan, Expr runningMaximum);
Expr escapesAddedMasks(const Plan &plan);
Expr isNear(const Plan &plan, Expr score, Expr maximum);
/// Creates the test that turns skipping off. In training, a NaN in a skipped
/// block would leave the result finite while it spoils the gradients.
Expr createVeto(OpBuilder &builder, const Plan &plan);

//===----------------------------------------------------------------------===//
// The law
//===----------------------------------------------------------------------===//

Expr startOf(const Combiner &combiner);
/// `value` if that is finite, else 0.
Expr finitePart(Expr value);
/// The value of a lower moment s_i as it enters the repair of s_n.
Expr asLowerMoment(const Plan &plan, Expr value);
/// `left - right`, in f32 or wider. It is in f64 if `wanted` is that.
Expr difference(Expr left, Expr right, Type wanted = nullptr);
Expr weightOf(const Plan &plan, Weight weight, Expr score, Expr pivot);
/// `term` with its three placeholder arguments filled in.
Expr bindTerm(Expr term, Expr score, Expr weight, Expr pivot);
/// The factor exp(k * e) when the pivot moves from `from` to `pivot`. `state`
/// is the type of the accumulator that it will scale.
Expr rescaling(const Plan &plan, Weight weight, Expr from, Expr pivot,
               Type state);
/// s_n', given each moment's state, exp(k * e) if there is one, and e.
Expr repair(const Plan &plan, unsigned moment,
            function_ref<Expr(unsigned)> state, Expr rescaling, Expr shift);
/// Merges the statistics of two runs of terms. Only a mean needs `count`.
Expr join(const Plan &plan, std::array<Expr, 2> runs,
          function_ref<Expr(unsigned run)> count);

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

/// Turns each gather of a score into a sum over j that keeps just that term.
void maskGathers(PatternRewriter &rewriter, const Plan &plan);

/// Stores each part of `term` that lacks one of its axes, to compute it once.
Expr shareParts(OpBuilder &builder, const Stage &domain, Expr term);

/// Replaces the followers, and the statistic if its final `running` value is
/// given. A moment that the pass did not carry gets a reduction of its own.
void finish(PatternRewriter &rewriter, const Plan &plan, Value running);

void buildFold(PatternRewriter &rewriter, Plan &plan, int64_t step,
               const MachineModel &machine);
/// Whether a moment has just the axes of the statistic, and can share its op.
bool fitsOnePass(const Plan &plan, const Moment &moment);
void buildOnePass(PatternRewriter &rewriter, Plan &plan);

} // namespace refold::softmax

#endif // REFOLD_LIB_TIER_ONLINESOFTMAX_PLAN_H
