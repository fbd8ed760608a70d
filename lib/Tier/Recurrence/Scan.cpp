//===- Scan.cpp - A loop with a diagonal factor, as a scan ----------------===//
//
// The step S' = a S + b, followed by another with a' and b', is one step with
// a' a and a' b + b'. So three loops replace one, and the long ones are gone:
//
// 1. All chunks run side by side from a state of 0. That gives each chunk's b,
//    and its a is the product of its decays.
// 2. One step for each chunk finds the state that the chunk starts from.
// 3. All chunks run side by side again, from those states.
//
//===----------------------------------------------------------------------===//

#include "Grid.h"
#include "Network.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace refold;
using namespace refold::recurrence;

namespace {
/// One step of all chunks. Each value of the source has the chunk as a new
/// first dimension.
class Step {
public:
  Step(OpBuilder &builder, const Domain &domain, const Plan &plan,
       const Grid &grid, LoopOp loop)
      : pool(*domain.pool), plan(plan), grid(grid),
        position(grid.positionOf(pool.axis(ChunkAxis),
                                 pool.symbol(loop.getOffset(0)))) {
    values.map(plan.before(), loop.getCarried().front());
    for (StageOp op : plan.loop->getBody()->getOps<StageOp>()) {
      Stage stage(pool, op);
      prependAxes(stage, grid.count);
      stage.rewrite([&](Expr root) { return translate(root); });
      values.map(op.getResults(), stage.build(builder).getResults());
    }
  }

  Expr translate(Expr value) const {
    return replace(grid.at(value, plan, position), [&](Expr part) -> Expr {
      if (!part->source || !values.contains(part->source))
        return nullptr;
      Indices indices = part->indices;
      indices.insert(indices.begin(), pool.axis(ChunkAxis));
      return pool.read(values.lookup(part->source), indices, part->attribute);
    });
  }
  /// `next` in a step of the source, and otherwise `same`.
  Expr ifReal(Expr next, Expr same) const {
    return select(grid.isReal(position), translate(next), same);
  }
  Expr nextState() const {
    return ifReal(pool.read(plan.loop.after(plan.state), plan.point),
                  translate(pool.read(plan.before(), plan.point)));
  }

private:
  ExprPool &pool;
  const Plan &plan;
  const Grid &grid;
  AffineExpr position;
  IRMapping values;
};
} // namespace

void recurrence::buildScan(RewriterBase &rewriter, Family &family,
                           int64_t chunk) {
  Domain &domain = family.domain;
  ExprPool &pool = *domain.pool;
  const Plan &plan = family.plans[0];
  Location loc = domain.loc;
  rewriter.setInsertionPoint(plan.loop);
  Grid grid(rewriter, pool, plan.loop, chunk);
  domain.axes[ChunkAxis].extent = grid.count;
  Indices all = plan.point;
  all.insert(all.begin(), pool.axis(ChunkAxis));
  auto create = [&](ArrayRef<AffineExpr> point, Expr value) {
    return domain.create(rewriter, point, value);
  };
  // Each chunk multiplies the state by its decay, so the rounding of that in
  // f32 would add up. A `select` that drops the state drops a NaN too.
  Type wide = rewriter.getF64Type(), type = getElementTypeOrSelf(plan.before());
  Expr decay = Network(rewriter, domain, plan.type(), /*finite=*/true)
                   .contract(plan.decay);
  Expr keeps = pool.boolean(false);
  for (const Monomial &term : plan.decay)
    keeps = either(keeps,
                   llvm::accumulate(term.conditions, pool.boolean(true), both));
  Indices decayed = domain.indicesOf(decay->axes | axisBit(ChunkAxis));

  LoopOp first = StepLoop::createDerived(
      rewriter, loc, rewriter.getIndexAttr(chunk),
      {create(all, pool.number(type, 0)), create(decayed, pool.number(wide, 1)),
       create(decayed, pool.boolean(true))});
  Step summary(rewriter, domain, plan, grid, first);
  Expr product = pool.read(first.getCarried()[1], decayed),
       kept = pool.read(first.getCarried()[2], decayed);
  Expr restarted =
      select(keeps, times(product, convert(decay, wide)), pool.number(wide, 0));
  YieldOp::create(
      rewriter, loc,
      ValueRange{create(all, summary.nextState()),
                 create(decayed, summary.ifReal(restarted, product)),
                 create(decayed, summary.ifReal(both(kept, keeps), kept))});

  rewriter.setInsertionPointAfter(first);
  Value start =
      create(plan.point, convert(pool.read(plan.init(), plan.point), wide));
  LoopOp second = StepLoop::createDerived(
      rewriter, loc, grid.count,
      {start, StepLoop::createSeries(rewriter, grid.count, start)});
  Value starts =
      StepLoop::createEntry(rewriter, second.getCarried()[1],
                            second.getOffset(0), second.getCarried()[0]);
  Expr past = times(pool.read(first.getResult(1), decayed),
                    pool.read(second.getCarried()[0], plan.point));
  if (!keeps->isBool(true))
    past = select(pool.read(first.getResult(2), decayed), past,
                  pool.number(wide, 0));
  Indices current = domain.identity();
  current[ChunkAxis] = pool.symbol(second.getOffset(0));
  Expr next = plus(past, convert(pool.read(first.getResult(0), all), wide));
  YieldOp::create(
      rewriter, loc,
      ValueRange{create(plan.point, substitute(next, current)), starts});

  rewriter.setInsertionPointAfter(second);
  Value last = plan.loop->getResult(plan.state);
  rewriter.replaceAllUsesWith(
      last,
      castTo(rewriter,
             create(plan.point,
                    convert(pool.read(second.getResult(0), plan.point), type)),
             last.getType()));
  SmallVector<Value> inits{
      create(all, convert(pool.read(second.getResult(1), all), type))};
  SmallVector<unsigned> series = plan.loop.getSeries();
  for (unsigned number : series) {
    Value recorded = plan.loop.recordedIn(number);
    SmallVector<OpFoldResult> extents = extentsOf(rewriter, recorded);
    extents.insert(extents.begin(), {grid.count, rewriter.getIndexAttr(chunk)});
    inits.push_back(tensor::EmptyOp::create(rewriter, loc, extents,
                                            getElementTypeOrSelf(recorded)));
  }
  LoopOp third = StepLoop::createDerived(rewriter, loc,
                                         rewriter.getIndexAttr(chunk), inits);
  Step step(rewriter, domain, plan, grid, third);
  SmallVector<Value> yielded{create(all, step.nextState())};
  for (auto [number, output] :
       llvm::zip(series, third.getCarried().drop_front())) {
    AxisSet taken = 0;
    Value recorded = plan.loop.recordedIn(number);
    Indices point = domain.take(recorded, taken);
    Expr value = step.translate(pool.read(recorded, point));
    point.insert(point.begin(),
                 {pool.axis(ChunkAxis), rewriter.getAffineConstantExpr(0)});
    SmallVector<OpFoldResult> offsets(point.size(), rewriter.getIndexAttr(0));
    offsets[1] = third.getOffset(0);
    yielded.push_back(AccumulateOp::create(rewriter, loc, create(point, value),
                                           output, offsets));
  }
  YieldOp::create(rewriter, loc, yielded);

  rewriter.setInsertionPointAfter(third);
  for (auto [number, chunks] :
       llvm::zip(series, third.getResults().drop_front()))
    grid.replaceSeries(rewriter, plan, number, chunks);
  rewriter.eraseOp(plan.loop);
}
