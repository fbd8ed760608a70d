//===- Plan.cpp - Proving that a step is affine in its state --------------===//

#include "Plan.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::recurrence;

/// More low-rank terms than this are as good as a dense factor.
constexpr size_t maxRanks = 8;

static llvm::Error decline(const Twine &reason) {
  return llvm::createStringError(reason);
}

Type Plan::type() const {
  Type own = getElementTypeOrSelf(before());
  return own.isF64() ? own : Float32Type::get(own.getContext());
}

bool Plan::selects() const {
  auto hasCondition = [](const Monomial &term) {
    return !term.conditions.empty();
  };
  return llvm::any_of(decay, hasCondition) ||
         llvm::any_of(ranks, [&](const LowRankTerm &rank) {
           return llvm::any_of(rank.read, hasCondition);
         });
}

bool Plan::isSum() const {
  return ranks.empty() && decay.size() == 1 && decay[0].factors.empty() &&
         decay[0].conditions.empty() && !decay[0].summed;
}

/// The loops that `first` is linked to by wide series, and itself.
static SmallVector<StepLoop, 2> findRelatives(StepLoop first, Widths &widths) {
  SmallVector<StepLoop, 2> loops{first};
  auto add = [&](Operation *op) {
    if (std::optional<StepLoop> loop = StepLoop::match(op);
        loop && op->getBlock() == first.getOp()->getBlock() &&
        !llvm::is_contained(loops, op))
      loops.push_back(*loop);
  };
  for (unsigned next = 0; next < loops.size();) {
    StepLoop loop = loops[next++];
    for (unsigned number : loop.getSeries())
      if (widths.isWide(loop, loop.recordedIn(number)))
        for (Operation *user : loop->getResult(number).getUsers())
          add(user->getParentOp());
    for (Operation &op : *loop->getBody())
      for (Value operand : op.getOperands())
        if (auto series = matchSeries(operand);
            series && widths.isWide(series->first, series->second))
          add(series->first);
  }
  llvm::sort(loops, [](StepLoop a, StepLoop b) {
    return a.getOp()->isBeforeInBlock(b);
  });
  return loops;
}

Family::Family(ExprPool &pool, StepLoop first)
    : widths(pool.getContext()), loops(findRelatives(first, widths)),
      domain(pool, first->getLoc()), expander(domain, loops, widths) {}

/// Splits `term` into the parts that use `axes`, and the rest.
static std::pair<Monomial, Monomial> splitAlong(const Monomial &term,
                                                AxisSet axes) {
  Monomial along, rest{.summed = term.summed};
  for (Expr factor : term.factors)
    (factor->axes & axes ? along : rest).factors.push_back(factor);
  for (Expr condition : term.conditions)
    (condition->axes & axes ? along : rest).conditions.push_back(condition);
  return {along, rest};
}

static LowRankTerm *findRank(Plan &plan, const Monomial &row) {
  auto *found = llvm::find_if(plan.ranks, [&](const LowRankTerm &rank) {
    return std::ranges::is_permutation(rank.row.factors, row.factors) &&
           std::ranges::is_permutation(rank.row.conditions, row.conditions);
  });
  return found == plan.ranks.end() ? nullptr : found;
}

/// `term` as a sum of terms, whose parts along `rows` use no summed axis. Empty
/// if there would be too many.
static Polynomial unrollRanks(const Domain &domain, const Monomial &term,
                              AxisSet rows) {
  AxisSet links = splitAlong(term, rows).first.axes() & term.summed;
  if (!links)
    return {term};
  unsigned axis = llvm::countr_zero(links);
  int64_t count = domain.staticExtents()[axis];
  if (ShapedType::isDynamic(count) || volumeOf(domain, links) > maxRanks)
    return {};
  Polynomial terms;
  Indices point = domain.identity();
  for (int64_t index : llvm::seq(count)) {
    point[axis] = getAffineConstantExpr(index, domain.pool->getContext());
    Polynomial own = unrollRanks(domain, term.at(point), rows);
    if (own.empty())
      return {};
    terms.append(own);
  }
  return terms;
}

/// Adds `term` times the element `state` to the decay, or to the reads.
/// `spare` has an unused axis for each of the plan's.
static llvm::Error addLinearTerm(const Domain &domain, Plan &plan,
                                 Monomial term, Expr state,
                                 ArrayRef<AffineExpr> spare) {
  if (state->indices == plan.point) {
    plan.decay.push_back(term);
    return llvm::Error::success();
  }
  Indices renamed = domain.identity(), readPoint = plan.point;
  AxisSet rows = 0, reads = 0;
  for (auto [dim, own, index] : llvm::enumerate(plan.point, state->indices)) {
    if (index == own)
      continue;
    std::optional<unsigned> axis = asAxis(index);
    if (!axis || !asAxis(own) || !(term.summed & axisBit(*axis)) ||
        domain.axes[*axis].extent != domain.axes[*asAxis(own)].extent)
      return decline("the step moves the elements of its state");
    term.summed &= ~axisBit(*axis);
    renamed[*axis] = readPoint[dim] = spare[dim];
    rows |= axisBit(*asAxis(own));
    reads |= axisBit(*asAxis(spare[dim]));
  }
  if (!plan.ranks.empty() && readPoint != plan.readPoint)
    return decline("the step multiplies its state from both sides");
  plan.readPoint = readPoint;

  Polynomial terms = unrollRanks(domain, term.at(renamed), rows);
  for (const Monomial &one : terms) {
    auto [row, read] = splitAlong(one, rows);
    if (row.axes() & reads) {
      terms.clear();
      break;
    }
    LowRankTerm *rank = findRank(plan, row);
    (rank ? *rank : plan.ranks.emplace_back(row)).read.push_back(read);
  }
  if (terms.empty() || plan.ranks.size() > maxRanks)
    return decline("the step multiplies its state by a matrix that is not "
                   "diagonal plus low rank");
  return llvm::Error::success();
}

/// A write with the same row as a low-rank term shares that term's product.
static void joinWrites(const Domain &domain, Plan &plan) {
  AxisSet rows = plan.rowAxes(domain);
  llvm::erase_if(plan.writes, [&](const Monomial &write) {
    auto [row, column] = splitAlong(write, rows);
    LowRankTerm *rank =
        row.axes() & write.summed ? nullptr : findRank(plan, row);
    if (rank)
      rank->column.push_back(column);
    return rank != nullptr;
  });
}

static llvm::Expected<Plan> makePlan(Family &family, StepLoop loop,
                                     unsigned state) {
  Domain &domain = family.domain;
  Expander &expander = family.expander;
  AxisSet taken = 0;
  Plan plan{loop, state, domain.take(loop.before(state), taken)};
  plan.readPoint = plan.point;
  Indices spare = domain.take(loop.before(state), taken);
  Polynomial terms = expander.expand(
      domain.pool->read(loop.after(state), plan.point), taken, loop);
  if (expander.failure == Expander::Failure::TooLong)
    return decline("the step has too many terms to multiply out");
  if (expander.failure == Expander::Failure::Moves)
    return decline("the step pads, looks up or scans its state");
  auto isState = [&](Expr factor) {
    return expander.isState(factor) && loop.defines(factor->source);
  };
  if (expander.failure != Expander::Failure::None ||
      llvm::any_of(terms, [&](const Monomial &term) {
        return llvm::count_if(term.factors, isState) > 1;
      }))
    return decline("the step is not affine in its state");

  for (Monomial &term : terms) {
    auto *found = llvm::find_if(term.factors, [&](Expr factor) {
      return factor->isRead() && factor->source == plan.before();
    });
    if (found == term.factors.end()) {
      plan.writes.push_back(term);
      continue;
    }
    Expr read = *found;
    term.factors.erase(found);
    if (llvm::Error error = addLinearTerm(domain, plan, term, read, spare))
      return error;
  }
  joinWrites(domain, plan);
  return plan;
}

bool Family::hasFloatStates() const {
  return llvm::all_of(loops, [](StepLoop loop) {
    auto isFloatState = [&](unsigned state) {
      return isa<FloatType>(getElementTypeOrSelf(loop.before(state))) &&
             !isa_and_nonnull<AccumulateOp, LoopOp>(
                 loop.after(state).getDefiningOp());
    };
    auto isDerived = [](LoopOp inner) { return inner.getDerived(); };
    SmallVector<unsigned> states = loop.getStates();
    return !states.empty() && llvm::all_of(states, isFloatState) &&
           llvm::none_of(loop->getBody()->getOps<LoopOp>(), isDerived);
  });
}

llvm::Error Family::makePlans() {
  for (StepLoop loop : loops) {
    for (unsigned state : loop.getStates()) {
      llvm::Expected<Plan> plan = makePlan(*this, loop, state);
      if (!plan)
        return plan.takeError();
      plans.push_back(*plan);
    }
    if (loop.getStates().size() > 1)
      return decline("the step has several states that depend on each other");
    if (!loop.isUniform())
      return decline("the step has an op that is no formula, or checks a "
                     "value that it computes");
    for (StageOp stage : loop->getBody()->getOps<StageOp>())
      if (stage.getPinned())
        return decline("the step is pinned");
  }
  return llvm::Error::success();
}

/// Whether the steps that fill up a last chunk could make `loop` fault.
static bool mayFault(ExprPool &pool, StepLoop loop) {
  return llvm::any_of(loop->getBody()->getOps<StageOp>(), [&](StageOp op) {
    return anyPart(Stage(pool, op).roots(), [&](Expr part) {
      if (part->kind == ExprKind::Gather)
        return loop.defines(part->source) ||
               !accessesOf(part->operands).empty();
      return isIntegerDivision(part) && !accessesOf(part->operands[1]).empty();
    });
  });
}

llvm::Error Family::checkScan() {
  if (loops.size() > 1)
    return decline("another loop reads all its states");
  if (!plans[0].ranks.empty())
    return decline("the factor of the state is not diagonal");
  if (mayFault(*domain.pool, loops[0]))
    return decline("the step looks up or divides by an integer");
  if (llvm::any_of(plans[0].decay, std::mem_fn(&Monomial::summed)))
    return decline("the decay is a sum");
  return llvm::Error::success();
}

/// Sets the direction of each plan from the order in which it reads the wide
/// series of earlier ones.
static llvm::Error findDirections(Family &family) {
  ExprPool &pool = *family.domain.pool;
  for (Plan &plan : family.plans) {
    AffineExpr forwards = pool.symbol(plan.loop.getStep()),
               backwards = pool.simplify(pool.symbol(plan.loop.getLength()) -
                                         1 - forwards);
    std::optional<bool> reversed;
    for (StageOp op : plan.loop->getBody()->getOps<StageOp>())
      for (Expr access : accessesOf(Stage(pool, op).roots())) {
        const Plan *source = llvm::find_if(family.plans, [&](const Plan &one) {
          return access->source.getDefiningOp() == one.loop;
        });
        if (source == family.plans.end() || !matchSeries(access->source) ||
            !family.expander.isWide(access))
          continue;
        bool own = source->reversed != (access->indices[0] == backwards);
        if (!llvm::is_contained({forwards, backwards}, access->indices[0]) ||
            !isEqualConstantIntOrValue(plan.loop.getLength(),
                                       source->loop.getLength()) ||
            std::exchange(reversed, own).value_or(own) != own)
          return decline("another loop reads its states out of step");
      }
    plan.reversed = reversed.value_or(false);
  }
  return llvm::Error::success();
}

llvm::Error Family::planChunks() {
  ExprPool &pool = *domain.pool;
  // A factor as large as the state leaves nothing for a contraction to reuse.
  auto isDense = [&](const Monomial &term) {
    return llvm::any_of(
        llvm::concat<const Expr>(term.factors, term.conditions),
        [&](Expr part) {
          return (isOuter(part) && !accessesOf(part).empty()) ||
                 llvm::any_of(accessesOf(part), [&](Expr access) {
                   return expander.isWide(access) && !expander.isState(access);
                 });
        });
  };
  for (const Plan &plan : plans) {
    if (mayFault(pool, plan.loop))
      return decline("the step looks up or divides by an integer");
    AxisSet all = domain.axesOf(plan.point);
    auto isFull = [&](const Monomial &term) {
      return isDense(term) || llvm::any_of(term.factors, [&](Expr factor) {
               return (factor->axes & all) == all || expander.isState(factor);
             });
    };
    bool hasFullRank = llvm::any_of(plan.ranks, [&](const LowRankTerm &rank) {
      return isFull(rank.row) || llvm::any_of(rank.column, isFull) ||
             llvm::any_of(rank.read, isFull);
    });
    if (!widths.isWide(plan.loop, plan.before()) || hasFullRank ||
        llvm::any_of(plan.decay, isFull) || llvm::any_of(plan.writes, isFull))
      return decline("the state is no sum of outer products");

    for (unsigned number : plan.loop.getSeries())
      if (widths.isWide(plan.loop, plan.loop.recordedIn(number)) &&
          llvm::any_of(plan.loop->getResult(number).getUsers(),
                       [&](Operation *user) {
                         return !llvm::is_contained(loops, user->getParentOp());
                       }))
        return decline("the state of every step is needed");
  }
  if (llvm::Error error = findDirections(*this))
    return error;

  for (StepLoop loop : loops)
    for (StageOp op : loop->getBody()->getOps<StageOp>()) {
      Value value = op.getResult(0);
      if (widths.isWide(loop, value) ||
          llvm::none_of(accessesOf(Stage(pool, op).roots()),
                        [&](Expr access) { return expander.isWide(access); }))
        continue;
      AxisSet taken = 0;
      Readout &readout = readouts[value];
      readout.point = domain.take(value, taken);
      readout.terms = expander.expand(pool.read(value, readout.point), taken);
      auto isTooHigh = [&](const Monomial &term) {
        return isDense(term) || llvm::count_if(term.factors, [&](Expr factor) {
                                  return expander.isState(factor);
                                }) > 2;
      };
      if (expander.failure != Expander::Failure::None ||
          op.getNumResults() != 1 ||
          !isa<FloatType>(getElementTypeOrSelf(value)) ||
          llvm::any_of(readout.terms, isTooHigh))
        return decline("an output is not a contraction of the state");
    }
  return llvm::Error::success();
}
