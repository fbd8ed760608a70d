//===- ClosedForm.cpp - A state at any step of a chunk --------------------===//

#include "ClosedForm.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Combiners.h"

using namespace refold;
using namespace refold::recurrence;

/// What the loop over chunks carries: the state, the transition of the chunks
/// so far, and for each chunk its first state and its w.
enum : unsigned { StateSlot, FactorSlot, StartsSlot, WrittenSlot };

/// The identity, except that each axis of `from` becomes the index of `to`.
static Indices renaming(const Domain &domain, ArrayRef<AffineExpr> from,
                        ArrayRef<AffineExpr> to) {
  Indices point = domain.identity();
  for (auto [old, index] : llvm::zip(from, to))
    if (std::optional<unsigned> axis = asAxis(old))
      point[*axis] = index;
  return point;
}

/// Moves a value from the step and its rank to an earlier step and its rank.
static Indices toEarlier(const Domain &domain) {
  return renaming(
      domain, domain.indicesOf(axisBit(StepAxis) | axisBit(RankAxis)),
      domain.indicesOf(axisBit(EarlierAxis) | axisBit(EarlierRankAxis)));
}

static Expr areEqual(ExprPool &pool, AffineExpr left, AffineExpr right) {
  return both(nonNegative(pool, left - right), nonNegative(pool, right - left));
}

AffineExpr ClosedForm::order(unsigned earlier, int64_t gap) const {
  AffineExpr ahead = pool.axis(StepAxis) - pool.axis(earlier);
  return pool.simplify((plan.reversed ? -ahead : ahead) - gap);
}

Expr ClosedForm::createProducts(Expr factor, bool reversed) {
  Indices point = network.dimensionsOf(factor->axes | axisBit(StepAxis));
  Value terms = domain.create(builder, point, factor);
  Expr one = pool.number(factor->type, 1);
  auto scan =
      ScanOp::create(builder, domain.loc, terms.getType(), terms,
                     createScalar(builder, domain.loc, one),
                     llvm::find(point, pool.axis(StepAxis)) - point.begin(),
                     /*exclusive=*/true, reversed);
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(
      &scan.getCombine(), {}, {one->type, one->type}, {domain.loc, domain.loc});
  YieldOp::create(builder, domain.loc,
                  arith::MulFOp::create(builder, domain.loc,
                                        body->getArgument(0),
                                        body->getArgument(1))
                      .getResult());
  return pool.read(scan.getResult(0), point);
}

ClosedForm::Decay ClosedForm::createDecay(Expr factor) {
  Expr one = pool.number(plan.type(), 1);
  factor = network.store(select(
      grid.isReal(grid.positionOf(pool.axis(ChunkAxis), pool.axis(StepAxis))),
      factor, one));
  // Each chunk multiplies the state by its total, so the rounding of that in
  // f32 would add up.
  Type wide = builder.getF64Type();
  Stage total = reductionOver(domain, factor->axes & ~axisBit(StepAxis),
                              axisBit(StepAxis),
                              accumulateWith<arith::MulFOp>(
                                  pool.number(wide, 1), convert(factor, wide)));
  Expr follows = nonNegative(pool, order(EarlierAxis, 1));
  return {factor, createProducts(factor, plan.reversed),
          createProducts(select(follows, factor, one), plan.reversed),
          createProducts(factor, !plan.reversed), createRead(builder, total)};
}

// A gate for the rows and one for the columns each get their own products.
void ClosedForm::createDecays() {
  if (plan.isSum())
    return;
  const Monomial *only = plan.decay.size() == 1 ? plan.decay.begin() : nullptr;
  Exprs factors;
  if (only && !only->summed && only->conditions.empty())
    factors = only->factors;
  else
    factors = {network.contract(plan.decay)};
  AxisSet own = domain.axesOf(plan.point);
  Exprs groups;
  llvm::sort(factors, [&](Expr a, Expr b) {
    return std::pair(llvm::popcount(a->axes & own), a->id) >
           std::pair(llvm::popcount(b->axes & own), b->id);
  });
  for (Expr factor : factors) {
    factor = convert(factor, plan.type());
    Expr *group = llvm::find_if(groups, [&](Expr other) {
      return !(factor->axes & own & ~other->axes);
    });
    if (group == groups.end())
      groups.push_back(factor);
    else
      *group = times(*group, factor);
  }
  for (Expr group : groups)
    decays.push_back(createDecay(group));
}

Monomial ClosedForm::pick(Expr Decay::*part) const {
  return {llvm::map_to_vector<2>(decays, std::mem_fn(part))};
}

Monomial ClosedForm::fromEarlier(const Monomial &write, bool after) const {
  AffineExpr precedes = order(EarlierAxis, after ? 0 : 1);
  Monomial path;
  for (const Decay &decay : decays)
    path.factors.push_back(
        after ? select(nonNegative(pool, order(EarlierAxis, 1)),
                       times(decay.own, decay.between),
                       pool.number(plan.type(), 1))
              : decay.between);
  path.summed = axisBit(EarlierAxis);
  path.orders = {precedes};
  if (path.factors.empty())
    path.factors = {select(nonNegative(pool, precedes),
                           pool.number(plan.type(), 1),
                           pool.number(plan.type(), 0))};
  return path * write.at(toEarlier(domain));
}

// T = I + L T, one row after another. The rows still to come are 0.
Expr ClosedForm::createInverse(Expr system) {
  AxisSet own = axisBit(StepAxis) | axisBit(RankAxis),
          earlier = axisBit(EarlierAxis) | axisBit(EarlierRankAxis),
          through = axisBit(OtherEarlierAxis) | axisBit(OtherEarlierRankAxis);
  Indices point = domain.indicesOf(system->axes & ~own & ~earlier);
  unsigned dim = point.size();
  for (unsigned axis : {StepAxis, RankAxis, EarlierRankAxis, EarlierAxis})
    point.push_back(pool.axis(axis));
  Expr zero = pool.number(plan.type(), 0);
  system = network.store(
      select(nonNegative(pool, order(EarlierAxis, 1)), system, zero));

  LoopOp loop = StepLoop::createDerived(builder, domain.loc,
                                        builder.getIndexAttr(grid.size),
                                        domain.create(builder, point, zero));
  AffineExpr row = pool.symbol(loop.getOffset(0));
  if (plan.reversed)
    row = grid.size - 1 - row;
  auto rename = [&](Expr value, AxisSet from, ArrayRef<AffineExpr> to) {
    return substitute(value, renaming(domain, domain.indicesOf(from), to));
  };
  Expr term = times(rename(system, earlier, domain.indicesOf(through)),
                    rename(pool.read(loop.getCarried()[0], point), own,
                           domain.indicesOf(through)));
  Expr identity = select(
      both(areEqual(pool, pool.axis(StepAxis), pool.axis(EarlierAxis)),
           areEqual(pool, pool.axis(RankAxis), pool.axis(EarlierRankAxis))),
      pool.number(plan.type(), 1), zero);
  Stage next =
      reductionOver(domain, domain.axesOf(point) & ~axisBit(StepAxis), through,
                    accumulateWith<arith::AddFOp>(zero, term));
  next.outputs[0] = {plus(identity, next.outputs[0].value), point};
  next.rewrite([&](Expr root) { return rename(root, axisBit(StepAxis), row); });
  SmallVector<OpFoldResult> offsets(point.size(), builder.getIndexAttr(0));
  offsets[dim] = createIndex(builder, domain.loc, pool, row, {});
  YieldOp::create(builder, domain.loc,
                  AccumulateOp::create(builder, domain.loc,
                                       next.build(builder).getResult(0),
                                       loop.getCarried()[0], offsets)
                      .getResult());
  builder.setInsertionPointAfter(loop);
  return pool.read(loop.getResult(0), point);
}

ClosedForm::Solution ClosedForm::solve() {
  Expr isReal =
      grid.isReal(grid.positionOf(pool.axis(ChunkAxis), pool.axis(StepAxis)));
  auto stack = [&](auto partOf) {
    Expr value = nullptr;
    for (auto [number, rank] : llvm::enumerate(plan.ranks)) {
      Expr own = network.contract(partOf(rank));
      value = value ? select(nonNegative(pool, pool.axis(RankAxis) - number),
                             own, value)
                    : own;
    }
    return select(isReal, value, pool.number(plan.type(), 0));
  };
  Expr row = stack([](const LowRankTerm &rank) { return ArrayRef(rank.row); }),
       column = stack(std::mem_fn(&LowRankTerm::column));
  AxisSet reads = plan.readAxes(domain);
  Monomial read{{network.store(stack(std::mem_fn(&LowRankTerm::read)))}, reads};
  Indices toReads = renaming(domain, plan.point, plan.readPoint);

  Polynomial known{{{column}}};
  for (const Monomial &write : plan.writes)
    known.push_back(read * fromEarlier(write).at(toReads));
  Monomial system = read * fromEarlier({{row}}).at(toReads);
  system.summed &= ~axisBit(EarlierAxis);
  Monomial inverse{.factors = {createInverse(network.contract(system))},
                   .summed = axisBit(EarlierAxis) | axisBit(EarlierRankAxis),
                   .orders = {order(EarlierAxis, 0)}};
  Monomial fromStart = read * pick(&Decay::before).at(toReads);
  fromStart.summed = 0;
  auto solved = [&](const Monomial &side) {
    return network.store(
        network.contract(inverse * side.at(toEarlier(domain))));
  };
  return {row, solved({{network.store(network.contract(known))}}),
          solved(fromStart)};
}

/// The state after the chunk that `chunk` puts in the place of its axis.
/// Without `hasInputs`, that is only what becomes of `state`. Sets `written` to
/// the w.
Expr ClosedForm::advance(Expr state, const Solution &solution, bool hasInputs,
                         ArrayRef<AffineExpr> chunk, Expr &written) {
  Polynomial terms = hasInputs ? plan.writes : Polynomial();
  if (solution.row) {
    AxisSet reads = plan.readAxes(domain);
    Polynomial parts{
        {{substitute(solution.weights, chunk),
          substitute(state, renaming(domain, plan.point, plan.readPoint))},
         reads}};
    if (hasInputs)
      parts.push_back({{substitute(solution.solved, chunk)}});
    written = network.store(network.contract(parts));
    terms.push_back({{solution.row, written}, axisBit(RankAxis)});
  }
  for (Monomial &write : terms) {
    write = (write * pick(&Decay::after)).at(chunk);
    write.summed |= axisBit(StepAxis);
  }
  Expr kept = state;
  for (const Decay &decay : decays)
    kept =
        times(convert(kept, decay.total->type), substitute(decay.total, chunk));
  return plus(convert(kept, plan.type()), network.contract(terms));
}

ClosedForm::Transition ClosedForm::planTransition(const Solution &solution) {
  AxisSet own = domain.axesOf(plan.point), taken = domain.allAxes(),
          varies = plan.rowAxes(domain);
  Transition transition{.rows = domain.indicesOf(varies)};
  Expr isDiagonal = pool.boolean(true);
  for (AffineExpr row : transition.rows) {
    AffineExpr column = domain.take(domain.axes[*asAxis(row)].extent, taken);
    transition.columns.push_back(column);
    isDiagonal = both(isDiagonal, areEqual(pool, row, column));
  }
  for (const Decay &decay : decays)
    varies |= decay.total->axes;
  if (solution.row)
    varies |= solution.row->axes | solution.weights->axes;
  transition.point = domain.indicesOf(varies & own);
  transition.point.append(transition.columns);
  transition.identity = select(isDiagonal, pool.number(plan.type(), 1),
                               pool.number(plan.type(), 0));
  return transition;
}

// (S, F) and then (S', F') is (F' S + S', F' F).
void ClosedForm::createMerge(LoopOp loop, const Transition &transition) {
  auto [first, second] = loop.createMerge(builder);
  AxisSet reads = plan.readAxes(domain);
  Indices toReads = renaming(domain, plan.point, plan.readPoint),
          readRows = transition.rows;
  for (AffineExpr &row : readRows)
    row = row.replaceDims(toReads);
  Expr factor = substitute(pool.read(second[FactorSlot], transition.point),
                           renaming(domain, transition.columns, readRows));
  auto passOn = [&](Value state, ArrayRef<AffineExpr> point) {
    return network.contract(Monomial{
        {factor, substitute(pool.read(state, point), toReads)}, reads});
  };
  SmallVector<Value> merged(first.begin(), first.end());
  merged[StateSlot] =
      domain.create(builder, plan.point,
                    plus(passOn(first[StateSlot], plan.point),
                         pool.read(second[StateSlot], plan.point)));
  merged[FactorSlot] = domain.create(
      builder, transition.point, passOn(first[FactorSlot], transition.point));
  YieldOp::create(builder, domain.loc, merged);
}

// A loop with a merge region starts from 0, so the first chunk brings in the
// initial state.
void ClosedForm::createLoop(const Solution &solution) {
  Location loc = domain.loc;
  Type type = plan.type();
  Expr zero = pool.number(type, 0);
  Expr init = convert(pool.read(plan.init(), plan.point), type);
  Expr filled = lookThrough(pool.read(plan.init(), plan.point));
  bool startsEmpty = filled && filled->number() == 0.0;

  Transition transition = planTransition(solution);
  Value empty = domain.create(builder, plan.point, zero);
  SmallVector<Value> inits{
      empty, domain.create(builder, transition.point, transition.identity),
      StepLoop::createSeries(builder, grid.count, empty)};
  Indices written;
  if (solution.row) {
    written = network.dimensionsOf(
        (domain.axesOf(plan.point) & domain.axesOf(plan.readPoint)) |
        axisBit(StepAxis) | axisBit(RankAxis));
    // The rank goes first, since it mostly has an extent of 1.
    llvm::erase(written, pool.axis(RankAxis));
    written.insert(written.begin(), pool.axis(RankAxis));
    inits.push_back(StepLoop::createSeries(
        builder, grid.count, domain.create(builder, written, zero)));
  }

  LoopOp loop = StepLoop::createDerived(builder, loc, grid.count, inits);
  ValueRange carried = loop.getCarried();
  Indices chunk = domain.identity();
  AffineExpr trip = pool.symbol(loop.getOffset(0));
  chunk[ChunkAxis] = plan.reversed ? pool.symbol(grid.count) - 1 - trip : trip;
  Value place = createIndex(builder, loc, pool, chunk[ChunkAxis], {});
  Value before = carried[StateSlot];
  if (!startsEmpty)
    before = domain.create(
        builder, plan.point,
        select(nonNegative(pool, -trip), init, pool.read(before, plan.point)));
  SmallVector<Value> next(inits.size());
  next[StartsSlot] =
      StepLoop::createEntry(builder, carried[StartsSlot], place, before);
  Expr w = nullptr;
  next[StateSlot] =
      domain.create(builder, plan.point,
                    advance(pool.read(before, plan.point), solution,
                            /*hasInputs=*/true, chunk, w));
  if (w)
    next[WrittenSlot] =
        StepLoop::createEntry(builder, carried[WrittenSlot], place,
                              domain.create(builder, written, w));
  next[FactorSlot] = domain.create(
      builder, transition.point,
      advance(pool.read(carried[FactorSlot], transition.point), solution,
              /*hasInputs=*/false, chunk, w));
  YieldOp::create(builder, loc, next);

  createMerge(loop, transition);

  builder.setInsertionPointAfter(loop);
  Expr runs = nonNegative(pool, pool.symbol(grid.count) - 1);
  last = domain.create(
      builder, plan.point,
      convert(
          select(runs, pool.read(loop.getResult(StateSlot), plan.point), init),
          getElementTypeOrSelf(plan.init())));
  auto readSeries = [&](unsigned number, Indices point) {
    point.insert(point.begin(), pool.axis(ChunkAxis));
    return pool.read(loop.getResult(number), point);
  };
  start = readSeries(StartsSlot, plan.point);
  writes = plan.writes;
  if (solution.row)
    writes.push_back(
        {{solution.row, readSeries(WrittenSlot, written)}, axisBit(RankAxis)});
}

ClosedForm::ClosedForm(OpBuilder &builder, Domain &domain, const Grid &grid,
                       const Plan &plan, bool finite)
    : builder(builder), domain(domain), pool(*domain.pool), grid(grid),
      plan(plan), network(builder, domain, plan.type(), finite) {
  network.batch = batchOf(domain, plan.point);
  for (unsigned axis : {RankAxis, EarlierRankAxis, OtherEarlierRankAxis})
    domain.axes[axis].extent =
        builder.getIndexAttr(std::max<size_t>(plan.ranks.size(), 1));
  createDecays();
  createLoop(plan.ranks.empty() ? Solution() : solve());
}

Polynomial ClosedForm::at(ArrayRef<AffineExpr> indices, bool after, bool second,
                          AxisSet &taken) {
  Polynomial terms{pick(&Decay::before) * Monomial{{start}}};
  if (after)
    terms[0] = terms[0] * pick(&Decay::own);
  for (const Monomial &write : writes)
    terms.push_back(fromEarlier(write, after));
  AxisSet summed = 0;
  for (const Monomial &term : terms)
    summed |= term.summed;
  summed &= ~(axisBit(FirstFreeAxis) - 1);
  Indices from = plan.point, to(indices);
  for (AffineExpr axis : domain.indicesOf(summed)) {
    from.push_back(axis);
    to.push_back(domain.take(domain.axes[*asAxis(axis)].extent, taken));
  }
  unsigned rank = second ? OtherEarlierRankAxis : EarlierRankAxis;
  domain.axes[rank].extent =
      builder.getIndexAttr(std::max<size_t>(plan.ranks.size(), 1));
  Indices point = renaming(domain, from, to);
  point[EarlierAxis] = pool.axis(second ? OtherEarlierAxis : EarlierAxis);
  point[EarlierRankAxis] = pool.axis(rank);
  return llvm::map_to_vector<2>(
      terms, [&](const Monomial &term) { return term.at(point); });
}
