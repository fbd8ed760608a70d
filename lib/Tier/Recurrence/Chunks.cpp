//===- Chunks.cpp - The outputs of a recurrence, for all steps at once ----===//
//
// Each read of a state is replaced with its closed form. What is left has no
// loop, so the chunks are as independent as the heads. A gradient's outputs
// read two states, one from each direction, and get the same treatment.
//
//===----------------------------------------------------------------------===//

#include "ClosedForm.h"
#include "refold/Analysis/Contractions.h"
#include <deque>

using namespace refold;
using namespace refold::recurrence;

namespace {
class Chunker {
public:
  Chunker(RewriterBase &rewriter, Family &family, int64_t size, bool finite)
      : rewriter(rewriter), family(family), domain(family.domain),
        pool(*domain.pool), grid(rewriter, pool, family.loops[0], size),
        position(grid.positionOf(pool.axis(ChunkAxis), pool.axis(StepAxis))),
        finite(finite) {
    // A state of halves is rounded more in each step than TF32 would round it.
    Type type = getElementTypeOrSelf(family.plans[0].before());
    domain.licence =
        type.getIntOrFloatBitWidth() == 16 ? Licence::Tf32 : Licence::Split;
    domain.axes[ChunkAxis].extent = grid.count;
    for (unsigned axis : {StepAxis, EarlierAxis, OtherEarlierAxis})
      domain.axes[axis].extent = rewriter.getIndexAttr(size);
  }

  void run() {
    for (const Plan &plan : family.plans) {
      rewriter.setInsertionPoint(plan.loop);
      forms.emplace_back(rewriter, domain, grid, translate(plan), finite);
      for (unsigned number : plan.loop.getSeries())
        if (Value recorded = plan.loop.recordedIn(number);
            !family.widths.isWide(plan.loop, recorded))
          series.emplace_back(&plan, number, chunksOf(recorded));
    }
    // Until now, the formulas have named the results of the loops.
    for (auto [plan, number, chunks] : series) {
      rewriter.setInsertionPoint(plan->loop);
      grid.replaceSeries(rewriter, *plan, number, chunks);
    }
    for (auto [plan, form] : llvm::reverse(llvm::zip(family.plans, forms))) {
      Value last = plan.loop->getResult(plan.state);
      rewriter.setInsertionPoint(plan.loop);
      rewriter.replaceAllUsesWith(last,
                                  castTo(rewriter, form.last, last.getType()));
      rewriter.eraseOp(plan.loop);
    }
  }

private:
  /// `value` with the chunk and the step as axes. A read of a state stays.
  Expr translate(Expr value) {
    // A matrix unit takes a half as it is, and padding would hide it.
    value = expand(value, [](Expr read) {
      Expr wide = inlineRead(read);
      return extendsHalf(wide) && wide->operands[0]->isRead();
    });
    for (const Plan &plan : family.plans)
      value = grid.at(value, plan, position);
    return replace(value, [&](Expr part) -> Expr {
      if (!part->isRead() || !family.expander.loopOf(part->source) ||
          family.expander.isState(part))
        return nullptr;
      Indices indices = part->indices;
      indices.insert(indices.begin(),
                     {pool.axis(ChunkAxis), pool.axis(StepAxis)});
      return pool.read(chunksOf(part->source), indices, part->attribute);
    });
  }

  void translate(MutableArrayRef<Monomial> terms) {
    for (Monomial &term : terms)
      for (Expr &part : llvm::concat<Expr>(term.factors, term.conditions))
        part = translate(part);
  }

  Plan translate(Plan plan) {
    translate(plan.decay);
    translate(plan.writes);
    if (Expr isReal = grid.isReal(position); !isReal->isBool(true))
      for (Monomial &write : plan.writes)
        write.conditions.push_back(isReal);
    for (LowRankTerm &rank : plan.ranks) {
      translate(rank.row);
      translate(rank.column);
      translate(rank.read);
    }
    return plan;
  }

  /// Creates the value of `term`, with a closed form for each state.
  Expr contract(Monomial term, AxisSet open, Type type) {
    translate(term);
    Network network(rewriter, domain, type, finite);
    auto isState = [&](Expr factor) { return family.expander.isState(factor); };
    Exprs states = llvm::filter_to_vector<2>(term.factors, isState);
    AxisSet taken = open | term.summed;
    llvm::erase_if(term.factors, isState);
    Polynomial terms{term};
    for (auto [number, state] : llvm::enumerate(states)) {
      const Plan *plan = llvm::find_if(family.plans, [&](const Plan &one) {
        return one.loop.defines(state->source);
      });
      network.batch |= batchOf(domain, state->indices);
      Polynomial parts = forms[plan - family.plans.begin()].at(
          state->indices, /*after=*/state->source != plan->before(),
          /*second=*/number == 1, taken);
      for (const Monomial &rest : std::exchange(terms, {}))
        for (const Monomial &part : parts)
          terms.push_back(rest * part);
    }
    return network.contract(terms);
  }

  /// A narrow value in all steps. The chunk and the step are its first
  /// dimensions.
  Value chunksOf(Value value) {
    if (Value known = chunks.lookup(value))
      return known;
    Type type = getElementTypeOrSelf(value);
    auto op = value.getDefiningOp<StageOp>();
    if (op && family.expander.loopOf(value) &&
        !family.readouts.contains(value)) {
      Stage stage(pool, op);
      prependAxes(stage, {grid.count, rewriter.getIndexAttr(grid.size)});
      stage.rewrite([&](Expr root) { return translate(root); });
      StageOp whole = stage.build(rewriter);
      for (auto [own, all] : llvm::zip(op.getResults(), whole.getResults()))
        chunks[own] = all;
      return chunks.at(value);
    }

    const auto &[own, terms] = family.readouts.find(value)->second;
    Type wide = type.isF64() ? type : family.plans[0].type();
    Expr total = nullptr;
    for (const Monomial &term : terms) {
      Expr part = contract(term, domain.axesOf(own), wide);
      total = total ? plus(total, part) : part;
    }
    Indices point = own;
    point.insert(point.begin(), {pool.axis(ChunkAxis), pool.axis(StepAxis)});
    return chunks[value] = domain.create(rewriter, point,
                                         total ? convert(total, type)
                                               : pool.number(type, 0));
  }

  RewriterBase &rewriter;
  Family &family;
  Domain &domain;
  ExprPool &pool;
  Grid grid;
  AffineExpr position;
  bool finite;
  /// One for each plan so far.
  std::deque<ClosedForm> forms;
  DenseMap<Value, Value> chunks;
  SmallVector<std::tuple<const Plan *, unsigned, Value>> series;
};
} // namespace

void recurrence::buildChunks(RewriterBase &rewriter, Family &family,
                             int64_t chunk, const TierOptions &options) {
  rewriter.setInsertionPoint(family.loops[0]);
  Chunker(rewriter, family, chunk, options.fpFiniteMath).run();
}
