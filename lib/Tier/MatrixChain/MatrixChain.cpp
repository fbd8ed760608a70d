//===- MatrixChain.cpp - Multiplying in the cheaper order -----------------===//
//
// (A B) C = A (B C), for any axes. In a sum of products `a * b * c`, the axes
// that `a` does not use can be summed first:
//
//   sum_j (sum_k a(k) b(k, j)) c(j)  ->  sum_k a(k) (sum_j b(k, j) c(j))
//
// docs/new-member.md walks through this file.
//
//===----------------------------------------------------------------------===//

#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Formula.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Dialect/Refold/StepLoop.h"
#include "refold/Tier/Tier.h"

using namespace refold;

/// The two factors, if `stage` is one sum of their products in f32 or wider.
static Exprs factorsOf(const Stage &stage) {
  Expr term = summandOf(stage);
  if (!term || !term->is<arith::MulFOp>() ||
      term->type.getIntOrFloatBitWidth() < 32)
    return {};
  return term->operands;
}

static bool hasKnownWork(const Stage &stage) {
  return llvm::all_of(stage.staticExtents(),
                      [](int64_t extent) { return extent > 0; });
}

static bool isInfinite(Expr part) {
  auto number = dyn_cast_or_null<FloatAttr>(part->attribute);
  return number && !number.getValue().isFinite();
}

namespace {
/// sum over `late` of a * (sum over `early` of bc)
struct Plan {
  Expr a, bc;
  AxisSet early, late;
  /// The products that both sums take.
  double cost;
};
} // namespace

static Plan makePlan(const Stage &chain, Expr a, Expr b, Expr c) {
  Expr bc = chain.pool->apply<arith::MulFOp>({b, c});
  AxisSet late = chain.reductionAxes() & a->axes;
  AxisSet early = chain.reductionAxes() & ~late;
  return {a, bc, early, late,
          volumeOf(chain, bc->axes | early) +
              volumeOf(chain, chain.parallelAxes() | late)};
}

static void build(PatternRewriter &rewriter, StageOp op, Stage chain,
                  const Plan &plan) {
  ExprPool &pool = *chain.pool;
  AxisSet kept = plan.bc->axes & ~plan.early;
  Stage first = reductionOver(
      chain, kept, plan.early,
      accumulateWith<arith::AddFOp>(pool.number(plan.bc->type, 0), plan.bc));
  Expr bc =
      pool.read(first.build(rewriter).getResult(0), chain.indicesOf(kept));

  chain.accumulators[0].term = pool.apply<arith::MulFOp>({plan.a, bc});
  // Building drops an axis of extent 1.
  for (auto [position, axis] : llvm::enumerate(chain.axes))
    if (plan.early & axisBit(position))
      axis.extent = rewriter.getIndexAttr(1);
  chain.replace(rewriter, op);
}

/// Rewrites `op`, which sums `ab * c`, if `ab` reads a product.
static LogicalResult regroup(PatternRewriter &rewriter, StageOp op,
                             const Stage &outer, Expr ab, Expr c) {
  StageOp producer = producerOf(ab);
  if (!producer)
    return failure();
  Stage inner(*outer.pool, producer);
  Exprs factors = factorsOf(inner);
  if (factors.empty())
    return failure();

  Expr start = inner.accumulators[0].init;
  Expr total = outer.pool->argument(0, start->type);
  if (start->number() != 0.0 || inner.values() != Exprs{total})
    return rewriter.notifyMatchFailure(op,
                                       "its operand is more than a product");
  if (!producer->hasOneUse() || llvm::is_contained(readsOf(c), ab))
    return rewriter.notifyMatchFailure(op, "its operand is needed anyway");
  if (producer->getBlock() != op->getBlock())
    return rewriter.notifyMatchFailure(
        op, "it may run more often than its operand");

  Stage chain = outer;
  Indices place = joinAxes(chain, inner, ab);
  if (chain.axes.size() > maxAxes)
    return rewriter.notifyMatchFailure(op, "the chain has too many axes");
  if (!hasKnownWork(inner) || !hasKnownWork(outer))
    return rewriter.notifyMatchFailure(op, "an extent is dynamic or 0");

  Expr a = substitute(factors[0], place), b = substitute(factors[1], place);
  Plan plan = std::ranges::min(makePlan(chain, a, b, c),
                               makePlan(chain, b, a, c), {}, &Plan::cost);
  double asWritten =
      volumeOf(inner, inner.allAxes()) + volumeOf(outer, outer.allAxes());
  if (plan.cost >= asWritten)
    return failure();
  if (2 * plan.cost > asWritten)
    return rewriter.notifyMatchFailure(op,
                                       "no other order halves the products");
  if (mayDependOn(outer.terms(), isInfinite))
    return rewriter.notifyMatchFailure(op,
                                       "a factor may hold an infinite mask");

  build(rewriter, op, chain, plan);
  return success();
}

namespace {
struct RegroupChain : StagePattern {
  explicit RegroupChain(MLIRContext *context) : StagePattern(context) {
    setDebugName("a chain of products runs in a cheaper order");
    addDebugLabels(explainedLabel);
  }

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    Exprs factors = factorsOf(stage);
    if (factors.empty() || stage.pinned || isInAlgorithm(op))
      return failure();
    return success(
        succeeded(regroup(rewriter, op, stage, factors[0], factors[1])) ||
        succeeded(regroup(rewriter, op, stage, factors[1], factors[0])));
  }
};
} // namespace

TierMember refold::matrixChainMember() {
  return {.name = "matrix-chain",
          .enabled =
              [](const TierOptions &options) {
                return options.fpReorder && options.fpReassociate &&
                       options.fpFiniteMath;
              },
          .patterns =
              [](RewritePatternSet &patterns, const TierOptions &, TargetAttr) {
                patterns.add<RegroupChain>(patterns.getContext());
              }};
}
