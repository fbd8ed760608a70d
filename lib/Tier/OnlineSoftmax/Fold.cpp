//===- Fold.cpp - The fused pass as a loop over blocks of j ---------------===//
//
// Each iteration computes a block of scores, moves the pivot, repairs the
// moments and adds the block's terms. The loop carries the running statistic
// and then the moments, each as a tensor over its stage's parallel axes.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Masks.h"

using namespace refold;
using namespace refold::softmax;

static Expr stateAt(const Stage &stage, Value state) {
  return stage.pool->read(state, stage.indicesOf(stage.parallelAxes()));
}

static Stage reducing(const Stage &stage, Accumulator accumulator) {
  return reductionOver(stage, stage.parallelAxes(), stage.reductionAxes(),
                       accumulator);
}

/// The number of terms in each reduction of `stage`.
static Expr countOf(const Stage &stage, Type type) {
  ExprPool &pool = *stage.pool;
  Expr count = pool.number(type, 1);
  for (const Axis &axis : stage.axes) {
    if (!axis.reduces)
      continue;
    Expr extent =
        pool.apply<arith::IndexCastOp>(IntegerType::get(pool.getContext(), 64),
                                       {pool.index(pool.symbol(axis.extent))});
    count = times(count, pool.apply<arith::SIToFPOp>(type, {extent}));
  }
  return count;
}

static auto carriedBy(const Plan &plan) {
  return llvm::filter_to_vector(
      llvm::seq<unsigned>(plan.moments.size()),
      [&](unsigned number) { return plan.moments[number].carried; });
}

/// The combiner across blocks. Rounding errors add up over many blocks, so sums
/// then use f64, unless the pass has a contraction, whose own error is larger.
static Combiner acrossBlocks(const Plan &plan, const Moment &moment,
                             int64_t step) {
  constexpr int64_t fewBlocks = 16;
  Combiner combiner = *combinerOf(moment.stage);
  int64_t extent =
      boundOf(plan.statistic.axes[plan.axis].extent).value_or(INT64_MAX);
  if (plan.options.approximates() ||
      combiner.kind != arith::AtomicRMWKind::addf ||
      extent <= fewBlocks * step ||
      llvm::any_of(plan.followers, [](const Follower &sum) {
        return !sum.isSibling && sum.isContraction();
      }))
    return combiner;
  return widened(combiner);
}

/// The scores that the pass should take its extreme of. If a matrix unit
/// multiplies the weights, the maps bound the loop, and it pays to leave a
/// constant scale to the exponent: exp(c * y - c * p) is exp(c * (y - p)).
static ScaledScore chooseScores(const Plan &plan, const MachineModel &machine) {
  auto roundsToHalf = [](const Moment &moment) {
    return moment.weight && anyPart(moment.term, [](Expr part) {
             return extendsHalf(part) && part->hasArgument;
           });
  };
  auto hasPowers = [](const Moment &moment) { return !moment.lower.empty(); };
  auto isMatrix = [](const MatrixInstruction &one) { return one.rows > 1; };
  if (plan.isMean() || llvm::none_of(machine.instructions, isMatrix) ||
      llvm::none_of(plan.moments, roundsToHalf) ||
      llvm::any_of(plan.moments, hasPowers) || escapesAddedMasks(plan))
    return {plan.score};
  return peelScale(plan.score, [](Expr part) { return part; });
}

namespace {
/// Builds the loop's body, or its merge region.
class Step {
public:
  Step(OpBuilder &builder, const Plan &plan, int64_t step, ScaledScore scores)
      : builder(builder), plan(plan), pool(plan.pool()), step(step),
        scores(scores), carried(carriedBy(plan)) {}

  /// No block is skipped where `veto` holds.
  void fold(LoopOp loop, Expr veto) {
    this->veto = veto;
    block.emplace(builder, pool, loop, [&](StageOp producer) {
      bool pulls = mayPull(plan, producer);
      if (pulls)
        pinIfShared(plan, producer);
      return pulls;
    });
    Stage rows = block->restrict(plan.statistic, plan.axis);
    ValueRange before = loop.getCarried();
    if (Expr live = liveBeforeScores(plan, scores.scaled(runningOf(before))))
      addGuard(rows, inRows(live));

    Expr x = inRows(scores.score);
    if (!x->isRead())
      x = rows.materialize(builder, x);
    moveTo(plan.isMean() ? nextMean(rows, x, before)
                         : nextExtreme(rows, x, runningOf(before)));
    for (unsigned number : carried)
      states.push_back(advance(number, x, before));
    YieldOp::create(builder, loop.getLoc(), states, guards);
  }

  void merge(std::array<ValueRange, 2> runs) {
    moveTo(plan.statistic.createState(
        builder, join(plan, {runningOf(runs[0]), runningOf(runs[1])},
                      [&](unsigned run) { return stateOf(runs[run], 0); })));
    for (unsigned number : carried) {
      const Moment &moment = plan.moments[number];
      states.push_back(moment.stage.createState(
          builder, acrossBlocks(plan, moment, step)(
                       repaired(number, runs[0]), repaired(number, runs[1]))));
    }
    YieldOp::create(builder, plan.statistic.loc, states);
  }

private:
  /// A value over the axes of the statistic, in this block.
  Expr inRows(Expr value) {
    return block->pull(value, plan.axis,
                       plan.longAxes(plan.statistic.identity()));
  }
  Expr runningOf(ValueRange run) const {
    return stateAt(plan.statistic, run[0]);
  }
  Expr stateOf(ValueRange run, unsigned number) const {
    return stateAt(plan.moments[number].stage,
                   run[1 + (llvm::find(carried, number) - carried.begin())]);
  }

  void addGuard(Stage rows, Expr live) {
    live = either(live, veto);
    if (live->isBool(true))
      return;
    Indices indices = rows.indicesOf(rows.parallelAxes());
    indices.append(rows.indicesOf(rows.reductionAxes()));
    for (Axis &axis : rows.axes)
      axis.reduces = false;
    rows.outputs = {{live, indices}};
    guards.push_back(rows.build(builder).getResult(0));
  }

  Value nextExtreme(const Stage &rows, Expr x, Expr before) {
    // Only the source's own maximum could tell the two zeros apart.
    Combiner extreme = plan.combiner;
    extreme.op = withFlags(extreme.op, arith::FastMathFlags::nsz);
    Expr unmasked = escapesAddedMasks(plan);
    Value next =
        reducing(rows, extreme.accumulate(unmasked ? plan.start() : before, x))
            .build(builder)
            .getResult(0);
    if (!unmasked)
      return next;
    Expr own = stateAt(rows, next);
    addGuard(rows, either(isNear(plan, own, before), inRows(unmasked)));
    return rows.createState(builder, extreme(before, own));
  }

  /// A block's mean is its first score plus the mean offset from that. Equal
  /// scores then give an exact mean, and their variance cannot round below 0.
  Value nextMean(const Stage &rows, Expr x, ValueRange before) {
    Expr zero = pool.number(x->type, 0);
    Indices corner = rows.identity();
    bool hasCorner = true;
    for (auto [position, axis] : llvm::enumerate(rows.axes))
      if (axis.reduces) {
        corner[position] = getAffineConstantExpr(0, pool.getContext());
        hasCorner &= position == plan.axis ||
                     getConstantIntValue(axis.extent).value_or(0) > 0;
      }
    Expr first = hasCorner ? substitute(x, corner) : zero;
    Stage mean =
        reducing(rows, plan.combiner.accumulate(zero, difference(x, first)));
    Expr &value = mean.outputs[0].value, count = countOf(rows, x->type);
    value = plan.combiner(first, divide(value, count));
    value = join(plan, {runningOf(before), value}, [&](unsigned run) {
      return run == 0 ? convert(stateOf(before, 0), x->type) : count;
    });
    return mean.build(builder).getResult(0);
  }

  void moveTo(Value running) {
    states.push_back(running);
    p = stateAt(plan.statistic, running);
    if (!plan.isMean())
      p = plan.statistic.materialize(builder, finitePart(p));
  }

  /// The weight of a moment, as a function of the unscaled scores.
  Weight weightIn(const Moment &moment) const {
    Weight weight = moment.weight;
    weight.rate =
        times(weight.rate, pool.number(weight.rate->type, scores.scale()));
    return weight;
  }

  /// `make(x, p)` in a moment's axes. Moments share one tensor of it, unless
  /// the weight's rate varies along an axis.
  Expr shared(const Moment &moment, Expr x,
              function_ref<Expr(Expr, Expr)> make) {
    if (!moment.weight)
      return nullptr;
    if (moment.weight.rate->axes)
      return make(substitute(x, moment.point), substitute(p, moment.point));
    Expr value = make(x, p), &read = stored[value];
    if (!read)
      read =
          (value->uses(plan.axis) ? block->restrict(plan.statistic, plan.axis)
                                  : plan.statistic)
              .materialize(builder, value);
    return substitute(read, moment.point);
  }

  /// A moment of `run`, about the new pivot.
  Expr repaired(unsigned number, ValueRange run) {
    const Moment &moment = plan.moments[number];
    Expr from = runningOf(run);
    Type type = stateOf(run, number)->type;
    Expr factor = shared(moment, from, [&](Expr m, Expr to) {
      return rescaling(plan, weightIn(moment), m, to, type);
    });
    Expr shift = difference(plan.isMean() ? from : finitePart(from), p, type);
    return repair(
        plan, number, [&](unsigned other) { return stateOf(run, other); },
        factor, substitute(shift, moment.point));
  }

  Value advance(unsigned number, Expr x, ValueRange before) {
    const Moment &moment = plan.moments[number];
    unsigned axis = *asAxis(moment.point[plan.axis]);
    Stage domain = block->restrict(moment.stage, axis);
    Expr score = substitute(plan.score, moment.point);
    Expr term = replacePart(moment.term, score,
                            pool.argument(scoreArgument, score->type));
    Expr weight = shared(moment, x, [&](Expr one, Expr to) {
      return weightOf(plan, weightIn(moment), one, to);
    });
    term = bindTerm(block->pull(term, axis, plan.longAxes(moment.point)),
                    scores.scaled(substitute(x, moment.point)), weight,
                    scores.scaled(substitute(p, moment.point)));
    term = shareParts(builder, domain, term);

    Combiner combiner = *combinerOf(moment.stage);
    Expr state = repaired(number, before);
    if (combiner.kind != arith::AtomicRMWKind::addf)
      return reducing(domain, combiner.accumulate(state, term))
          .build(builder)
          .getResult(0);
    auto plusState = [&](Expr part) {
      return acrossBlocks(plan, moment, step)(convert(part, state->type),
                                              state);
    };
    if (term->number() == 1.0)
      return domain.createState(builder,
                                plusState(countOf(domain, term->type)));

    // A block's sum is taken once for all the rows that share it.
    AxisSet kept = term->axes & domain.parallelAxes();
    Stage sum = reductionOver(
        domain, kept, domain.reductionAxes(),
        combiner.accumulate(moment.weight ? pool.number(term->type, 0)
                                          : combiner.identity(),
                            term));
    // Add a wider state separately, or the terms would fill only half a vector.
    if (kept != domain.parallelAxes() || state->type != term->type)
      return domain.createState(builder, plusState(createRead(builder, sum)));
    sum.outputs[0].value = plusState(sum.outputs[0].value);
    return sum.build(builder).getResult(0);
  }

  OpBuilder &builder;
  const Plan &plan;
  ExprPool &pool;
  int64_t step;
  ScaledScore scores;
  SmallVector<unsigned> carried;
  std::optional<BlockView> block;
  Expr p = nullptr, veto = nullptr;
  SmallVector<Value> states, guards;
  DenseMap<Expr, Expr> stored;
};
} // namespace

void softmax::buildFold(PatternRewriter &rewriter, Plan &plan, int64_t step,
                        const MachineModel &machine) {
  const Stage &rows = plan.statistic;
  ScaledScore scores = chooseScores(plan, machine);
  SmallVector<Value> inits{rows.createState(rewriter, plan.start())};
  for (unsigned number : carriedBy(plan)) {
    const Moment &moment = plan.moments[number];
    inits.push_back(moment.stage.createState(
        rewriter, acrossBlocks(plan, moment, step).identity()));
  }
  Expr veto = createVeto(rewriter, plan);
  auto loop = LoopOp::create(rewriter, rows.loc, rows.axes[plan.axis].extent,
                             step, /*parallel=*/false, inits);
  rewriter.setInsertionPointToEnd(loop.getBody());
  Step(rewriter, plan, step, scores).fold(loop, veto);

  auto [first, second] = loop.createMerge(rewriter);
  Step(rewriter, plan, step, scores).merge({first, second});

  rewriter.setInsertionPointAfter(loop);
  for (auto [number, state] :
       llvm::zip(carriedBy(plan), loop.getResults().drop_front()))
    plan.moments[number].state = state;
  Value running = loop.getResult(0);
  if (scores.scaling)
    running = rows.createState(rewriter, scores.scaled(stateAt(rows, running)));
  finish(rewriter, plan, running);
}
