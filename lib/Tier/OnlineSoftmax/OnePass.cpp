//===- OnePass.cpp - The fused pass as one reduction of tuples ------------===//
//
// Used when the block size is 0. Each term is the state of a one-element row,
// and the combiner merges two states. For a variance this is Welford's method.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace refold;
using namespace refold::softmax;

bool softmax::fitsOnePass(const Plan &plan, const Moment &moment) {
  const Stage &stage = moment.stage;
  for (auto [axis, index] : llvm::zip(plan.statistic.axes, moment.point))
    if (!asAxis(index) || stage.axes[*asAxis(index)].extent != axis.extent)
      return false;
  // A combiner sees no axis and no input, so the rate cannot.
  return moment.carried && isa<FloatType>(moment.term->type) &&
         std::ranges::is_permutation(moment.point, stage.identity()) &&
         !(moment.weight && moment.weight.rate->axes);
}

/// `weight`, with a rate that reads no tensor.
static Weight withScalarRate(OpBuilder &builder, const Stage &rows,
                             Weight weight) {
  weight.rate = replace(weight.rate, [&](Expr part) -> Expr {
    if (!part->isRead())
      return nullptr;
    Value stored = rows.materialize(builder, part)->source;
    return rows.pool->outside(
        tensor::ExtractOp::create(builder, rows.loc, stored, {}));
  });
  return weight;
}

void softmax::buildOnePass(PatternRewriter &rewriter, Plan &plan) {
  ExprPool &pool = plan.pool();
  const Stage &rows = plan.statistic;
  auto fitting = llvm::filter_to_vector(
      llvm::seq<unsigned>(plan.moments.size()),
      [&](unsigned number) { return fitsOnePass(plan, plan.moments[number]); });
  unsigned width = 1 + fitting.size();
  auto stateOf = [&](unsigned run, unsigned number) {
    unsigned place = 1 + (llvm::find(fitting, number) - fitting.begin());
    return pool.argument(run * width + place, plan.moments[number].term->type);
  };
  std::array runs{pool.argument(0, plan.score->type),
                  pool.argument(width, plan.score->type)};
  Expr next = join(plan, runs, [&](unsigned run) { return stateOf(run, 0); });
  Expr own = finitePart(plan.score), pivot = finitePart(next);
  Stage pass = reductionOver(rows, rows.parallelAxes(), rows.reductionAxes(),
                             {plan.start(), plan.score, next});

  for (unsigned number : fitting) {
    const Moment &moment = plan.moments[number];
    Weight weight = moment.weight;
    if (weight)
      weight = withScalarRate(rewriter, rows, weight);
    Indices inverse(moment.point.size());
    for (auto [axis, index] : llvm::enumerate(moment.point))
      inverse[*asAxis(index)] = pool.axis(axis);
    Expr term = bindTerm(
        substitute(moment.term, inverse), plan.score,
        weight ? weightOf(plan, weight, plan.score, own) : nullptr, own);

    auto repaired = [&](unsigned run) {
      return repair(
          plan, number, [&](unsigned other) { return stateOf(run, other); },
          weight ? rescaling(plan, weight, runs[run], pivot, term->type)
                 : nullptr,
          difference(finitePart(runs[run]), pivot, term->type));
    };
    Combiner combiner = *combinerOf(moment.stage);
    pass.accumulators.push_back(
        {startOf(combiner), term, combiner(repaired(0), repaired(1))});
    Indices indices = moment.stage.indicesOf(moment.stage.parallelAxes());
    for (AffineExpr &index : indices)
      index = index.replaceDims(inverse);
    pass.outputs.push_back({stateOf(0, number), indices});
  }

  StageOp op = pass.build(rewriter);
  for (auto [number, state] : llvm::zip(fitting, op.getResults().drop_front()))
    plan.moments[number].state = state;
  finish(rewriter, plan, op.getResult(0));
}
