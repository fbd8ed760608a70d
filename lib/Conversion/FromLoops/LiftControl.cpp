//===- LiftControl.cpp - Loops and branches of a nest ---------------------===//
//
// Each loop becomes an axis that is long enough for any iteration of the loops
// around it, and its bounds become a mask. Inside `for i < n`, the loop
// `for j <= i` is an axis of extent n under the mask i - j >= 0.
//
//===----------------------------------------------------------------------===//

#include "Lifter.h"
#include "mlir/IR/IntegerSet.h"
#include "refold/Conversion/Terms.h"

using namespace refold;
using namespace refold::nests;

void Lifter::when(Expr condition, function_ref<void()> body) {
  condition = facts.simplify(domain, condition);
  if (condition->isBool(false))
    return;
  Domain around = std::exchange(domain, domain.where(condition));
  Summary before = std::exchange(summary, {});
  body();
  for (Write &write : summary.writes)
    write.mask = both(write.mask, condition);
  domain = around;
  dataflow.append(before, std::move(summary), domain);
  summary = std::move(before);
}

void Lifter::liftBranches(Operation *op, Expr condition) {
  condition = integers.asTest(condition, domain, op->getLoc());
  std::array<Exprs, 2> arms;
  for (unsigned arm : {0, 1})
    if (!op->getRegion(arm).empty())
      when(arm ? negate(condition) : condition,
           [&] { arms[arm] = lift(op->getRegion(arm).front(), {}); });
  Exprs results = arms[arms[0].empty()];
  for (auto [result, first, second] : llvm::zip(results, arms[0], arms[1]))
    result = select(condition, first, second);
  // Where neither arm can run, nothing sees the results.
  for (Type type : llvm::drop_begin(op->getResultTypes(), results.size()))
    results.push_back(zeroOf(pool, type));
  define(op->getResults(), results);
}

void Lifter::lift(affine::AffineIfOp op) {
  IntegerSet set = op.getIntegerSet();
  Exprs operands = valuesOf(op.getOperands());
  Expr condition = pool.boolean(true);
  for (auto [test, isEquality] :
       llvm::zip(set.getConstraints(), set.getEqFlags())) {
    Expr index = pool.affine(test, operands,
                             ArrayRef(operands).drop_front(set.getNumDims()));
    condition =
        both(condition, isEquality ? isZero(index) : atLeastZero(index));
  }
  liftBranches(op, condition);
}

/// Adds the linear indices that `bound` is the extreme `OpT` of.
template <typename OpT>
static bool splitBound(Expr bound, Expr offset, Indices &parts) {
  if (AffineExpr linear = asAffine(bound)) {
    parts.push_back(linear + asAffine(offset));
    return true;
  }
  if (bound->is<OpT>())
    return splitBound<OpT>(bound->operands[0], offset, parts) &&
           splitBound<OpT>(bound->operands[1], offset, parts);
  for (unsigned side : {0, 1})
    if (bound->is<arith::AddIOp>() && asAffine(bound->operands[side]))
      return splitBound<OpT>(bound->operands[1 - side],
                             plus(offset, bound->operands[side]), parts);
  return false;
}

void Lifter::forEach(const Range &range, Location loc,
                     function_ref<void(Expr)> body) {
  auto asIndex = [&](Expr value) {
    return integers.asIndex(value, domain, Wrapping::Checked, loc);
  };
  Indices lowers, uppers;
  Expr zero = literal(pool, 0);
  if (!range.step || *range.step < 1 || !llvm::isInt<32>(*range.step))
    return dataflow.refuse(loc, "the step of a loop is not a constant");
  int64_t step = *range.step;
  if (!splitBound<arith::MaxSIOp>(asIndex(range.lower), zero, lowers) ||
      !splitBound<arith::MinSIOp>(asIndex(range.upper), zero, uppers) ||
      (step > 1 && lowers.size() > 1))
    return dataflow.refuse(loc, "a bound of a loop is not linear in the "
                                "induction variables around it");
  if (domain.rank() == maxDepth)
    return dataflow.refuse(loc, "it is more than " + Twine(maxDepth) +
                                    " loops deep");

  // Any one of several bounds limits the axis. The tightest is the best.
  auto leastOf = [&](ArrayRef<AffineExpr> bounds, auto measure) {
    AffineExpr best;
    for (AffineExpr bound : bounds) {
      AffineExpr next =
          greatestOf(pool, pool.simplify(measure(bound)), domain.extents);
      if (!best || facts.holds(domain.box(), nonNegative(pool, best - next)) ||
          (isa<AffineConstantExpr>(next) && !isa<AffineConstantExpr>(best)))
        best = next;
    }
    return best;
  };
  // With a fixed trip count or a step above 1, the axis counts from the lower
  // bound. Otherwise it counts from that bound's least value.
  bool slides = lowers.size() == 1 &&
                (step > 1 || llvm::any_of(uppers, [&](AffineExpr upper) {
                   return !pool.index(upper - lowers[0])->axes;
                 }));
  AffineExpr start =
      slides ? lowers[0] : -leastOf(lowers, [](AffineExpr b) { return -b; });
  AffineExpr span = leastOf(uppers, [&](AffineExpr b) { return b - start; });
  AffineExpr extent = asAffine(
      asIndex(facts.divide(domain.box(), pool.index(span + step - 1), step)));
  if (!facts.mayHold(domain, nonNegative(pool, extent - 1)))
    return;

  AffineExpr position =
      extent == 1 ? start : start + pool.axis(domain.rank()) * step;
  Expr runs = pool.boolean(true);
  for (AffineExpr lower : lowers)
    runs = both(runs, nonNegative(pool, position - lower));
  for (AffineExpr upper : uppers)
    runs = both(runs, nonNegative(pool, upper - 1 - position));
  auto iterate = [&] { when(runs, [&] { body(pool.index(position)); }); };
  if (extent == 1)
    return iterate();

  Summary before = std::exchange(summary, {});
  domain.extents.push_back(extent);
  iterate();
  Summary loop = dataflow.closeLoop(std::move(summary), domain);
  domain.extents.pop_back();
  dataflow.append(before, std::move(loop), domain);
  summary = std::move(before);
}

/// What the loops carry lives in scalar buffers, one for each of `results`.
void Lifter::liftLoops(ValueRange results, Location loc, ArrayRef<Range> ranges,
                       ArrayRef<Expr> inits, Body body) {
  SmallVector<Memory::Element> cells;
  for (Value result : results)
    cells.push_back({&memory.createCell(result), {}});
  auto loadAll = [&] {
    return llvm::map_to_vector<2>(cells, [&](const Memory::Element &cell) {
      return load(cell, cell.buffer->element, loc);
    });
  };
  auto storeAll = [&](ArrayRef<Expr> carried) {
    for (auto [cell, value] : llvm::zip(cells, carried))
      store(cell, value, loc);
  };
  Exprs point;
  auto enter = [&](auto &enter) -> void {
    if (point.size() == ranges.size())
      return storeAll(body(point, loadAll()));
    forEach(ranges[point.size()], loc, [&](Expr position) {
      point.push_back(position);
      enter(enter);
      point.pop_back();
    });
  };
  storeAll(inits);
  enter(enter);
  define(results, loadAll());
  for (Value result : results)
    memory.release(result, summary);
}

Lifter::Range Lifter::rangeOf(CountedLoop::Bound lower,
                              CountedLoop::Bound upper,
                              std::optional<int64_t> step) {
  Exprs lowers = valuesOf(lower.map, lower.operands);
  Exprs uppers = valuesOf(upper.map, upper.operands);
  return {extremeOf<arith::MaxSIOp>(lowers), extremeOf<arith::MinSIOp>(uppers),
          step};
}

SmallVector<Lifter::Range> Lifter::rangesOf(LoopLikeOpInterface loop) {
  auto boundOf = [&](OpFoldResult bound) {
    return isa<Value>(bound) ? valueOf(cast<Value>(bound))
                             : pool.index(pool.symbol(bound));
  };
  SmallVector<Range> ranges;
  for (auto [lower, upper, step] :
       llvm::zip_equal(SmallVector<OpFoldResult>(*loop.getLoopLowerBounds()),
                       SmallVector<OpFoldResult>(*loop.getLoopUpperBounds()),
                       SmallVector<OpFoldResult>(*loop.getLoopSteps())))
    ranges.push_back(
        {boundOf(lower), boundOf(upper), getConstantIntValue(step)});
  return ranges;
}

void Lifter::liftFor(Operation *op) {
  std::optional<CountedLoop> loop = CountedLoop::match(op);
  if (!loop || loop->isUnsigned())
    return dataflow.refuse(op->getLoc(), "a loop is unsigned, or too wide");
  Type type = loop->getInductionVar().getType();
  Range range = rangeOf(loop->getLowerBound(), loop->getUpperBound(),
                        loop->getConstantStep());
  liftLoops(op->getResults(), op->getLoc(), range, valuesOf(loop->getInits()),
            [&](ArrayRef<Expr> point, ArrayRef<Expr> carried) {
              Exprs arguments{
                  type.isIndex() ? point[0]
                                 : pool.apply<arith::IndexCastOp>(type, point)};
              llvm::append_range(arguments, carried);
              return lift(*loop->getBody(), arguments);
            });
}

void Lifter::lift(scf::ParallelOp op) {
  liftLoops(
      op.getResults(), op.getLoc(), rangesOf(op), valuesOf(op.getInitVals()),
      [&](ArrayRef<Expr> point, ArrayRef<Expr> carried) {
        Exprs next = lift(*op.getBody(), point);
        for (auto [value, total, combiner] : llvm::zip(
                 next, carried, op.getBody()->getTerminator()->getRegions()))
          value = lift(combiner.front(), {total, value})[0];
        return next;
      });
}

void Lifter::lift(scf::ForallOp op) {
  liftLoops({}, op.getLoc(), rangesOf(op), {},
            [&](ArrayRef<Expr> point, ArrayRef<Expr>) {
              return lift(*op.getBody(), point);
            });
}

void Lifter::lift(affine::AffineParallelOp op) {
  SmallVector<Range> ranges;
  for (auto [dim, step] : llvm::enumerate(op.getSteps()))
    ranges.push_back(
        rangeOf({op.getLowerBoundMap(dim), op.getLowerBoundsOperands()},
                {op.getUpperBoundMap(dim), op.getUpperBoundsOperands()}, step));
  // Upstream spells each kind of reduction, in a block of its own.
  Block scratch;
  auto builder = OpBuilder(op.getContext());
  builder.setInsertionPointToEnd(&scratch);
  Exprs inits;
  for (auto [reduction, type] :
       llvm::zip(op.getReductions(), op.getResultTypes())) {
    auto kind = arith::AtomicRMWKind(cast<IntegerAttr>(reduction).getInt());
    if (kind == arith::AtomicRMWKind::assign || type.isIndex())
      return dataflow.refuse(op.getLoc(), "a reduction has no identity");
    Value operand = scratch.addArgument(type, op.getLoc());
    arith::getReductionOp(kind, builder, op.getLoc(), operand, operand);
    inits.push_back(pool.constant(
        arith::getIdentityValueAttr(kind, type, builder, op.getLoc())));
  }
  liftLoops(op.getResults(), op.getLoc(), ranges, inits,
            [&](ArrayRef<Expr> point, ArrayRef<Expr> carried) {
              Exprs next = lift(*op.getBody(), point);
              for (auto [value, total, combiner] :
                   llvm::zip(next, carried, scratch))
                value = pool.like(&combiner, {total, value});
              return next;
            });
}
