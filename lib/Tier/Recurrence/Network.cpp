//===- Network.cpp - A monomial as a tree of contractions -----------------===//

#include "Network.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::recurrence;

/// The search takes 3^n steps for n factors.
constexpr size_t maxFactors = 7;
/// Storing an element costs as much as this many products.
constexpr double storeCost = 8;

Indices Network::dimensionsOf(AxisSet axes) const {
  Indices indices = domain.indicesOf(axes & batch);
  indices.append(domain.indicesOf(axes & ~batch));
  return indices;
}

Expr Network::store(Expr value) {
  if (value->isLeaf())
    return value;
  Indices point = dimensionsOf(value->axes);
  return domain.pool->read(domain.create(builder, point, value), point);
}

Expr Network::reduce(AxisSet summed, Accumulator accumulator) {
  AxisSet kept = accumulator.term->axes & ~summed;
  Stage stage = reductionOver(domain, kept, summed, accumulator);
  stage.outputs[0].indices = dimensionsOf(kept);
  return createRead(builder, stage);
}

Expr Network::mask(Expr value, ArrayRef<AffineExpr> orders) const {
  for (AffineExpr order : orders)
    if (Expr test = nonNegative(*domain.pool, order);
        (value->axes & test->axes) == test->axes &&
        !(value->is<arith::SelectOp>() && value->operands[0] == test))
      value = select(test, value, domain.pool->number(type, 0));
  return value;
}

// The zeros of a mask would carry a NaN of a later step to the earlier ones,
// which the loop does not. So such an element counts as 0, and the steps that
// it does reach are made NaN afterwards.
Expr Network::createSum(Expr left, Expr right, AxisSet summed,
                        ArrayRef<AffineExpr> orders) {
  ExprPool &pool = *domain.pool;
  AxisSet all = left->axes | right->axes;
  Expr zero = pool.number(type, 0), spoiled = pool.boolean(false);
  auto prepare = [&](Expr operand) {
    operand = mask(operand, orders);
    Expr given = operand;
    for (AffineExpr order : orders) {
      AxisSet earlier = pool.index(order)->axes & ~axisBit(StepAxis);
      if (finite || !(earlier & summed & given->axes) || given->uses(StepAxis))
        continue;
      AffineExpr axis = pool.axis(llvm::countr_zero(earlier)),
                 own = axis * coefficientOf(order, axis);
      auto number = [&](AffineExpr index) {
        return pool.apply<arith::IndexCastOp>(builder.getI32Type(),
                                              {pool.index(index)});
      };
      Expr never = pool.constant(builder.getI32IntegerAttr(INT32_MIN));
      Expr soonest =
          reduce(summed & given->axes,
                 accumulateWith<arith::MaxSIOp>(
                     never, select(isFinite(given), never, number(own))));
      spoiled = either(spoiled, compare(arith::CmpIPredicate::sge, soonest,
                                        number(own - order)));
      Expr narrow = unwidened(given);
      operand = convert(
          select(isFinite(given), narrow, pool.number(narrow->type, 0)), type);
    }
    // A matrix unit widens and multiplies at once, so keep those together.
    return operand->axes == all ? operand
                                : convert(store(unwidened(operand)), type);
  };
  left = prepare(left);
  Expr term = times(left, prepare(right));
  return select(spoiled, pool.number(type, NAN),
                reduce(summed, accumulateWith<arith::AddFOp>(zero, term)));
}

/// Multiplies the factors that have the same axes. Past `maxFactors`, so are
/// the two whose product is smallest.
static void joinFactors(const Domain &domain, Exprs &factors) {
  llvm::SmallMapVector<AxisSet, Expr, 8> byAxes;
  for (Expr factor : factors) {
    Expr &product = byAxes[factor->axes];
    product = product ? times(product, factor) : factor;
  }
  factors = llvm::to_vector<2>(llvm::make_second_range(byAxes));
  while (factors.size() > maxFactors) {
    std::tuple<double, unsigned, unsigned> best{INFINITY, 0, 0};
    for (unsigned second : llvm::seq(factors.size()))
      for (unsigned first : llvm::seq(second))
        best = std::min(best, {volumeOf(domain, factors[first]->axes |
                                                    factors[second]->axes),
                               first, second});
    auto [volume, first, second] = best;
    factors[first] = times(factors[first], factors[second]);
    factors.erase(factors.begin() + second);
  }
}

namespace {
/// The best way to contract a subset of the factors.
struct Subset {
  /// The axes that are left.
  AxisSet axes = 0;
  double cost = INFINITY;
  /// The subset that is its left operand.
  unsigned left = 0;
};
} // namespace

static SmallVector<Subset, 0>
findOrder(const Domain &domain, ArrayRef<Expr> factors, AxisSet summed) {
  SmallVector<Subset, 0> subsets(size_t(1) << factors.size());
  for (unsigned set = 1; set < subsets.size(); ++set) {
    AxisSet inside = 0, outside = ~summed;
    for (auto [number, factor] : llvm::enumerate(factors))
      (set >> number & 1 ? inside : outside) |= factor->axes;
    Subset &best = subsets[set];
    best.axes = inside & outside;
    if (llvm::has_single_bit(set))
      best.cost = 0;
    for (unsigned part = (set - 1) & set; part > (set ^ part);
         part = (part - 1) & set) {
      const Subset &left = subsets[part], &right = subsets[set ^ part];
      double cost = left.cost + right.cost +
                    volumeOf(domain, left.axes | right.axes) +
                    storeCost * volumeOf(domain, best.axes);
      // A half that is scaled first is no operand for a matrix unit.
      for (unsigned side : {part, set ^ part})
        if (llvm::has_single_bit(side) &&
            best.axes == (left.axes | right.axes) &&
            extendsHalf(factors[llvm::countr_zero(side)]))
          cost += storeCost * volumeOf(domain, best.axes);
      if (cost < best.cost)
        best = {best.axes, cost, part};
    }
  }
  return subsets;
}

Expr Network::contractOne(const Monomial &term) {
  ExprPool &pool = *domain.pool;
  Expr one = pool.number(type, 1), zero = pool.number(type, 0), outer = one;
  Exprs factors;
  auto add = [&](Expr factor) {
    if (factor->axes & term.summed)
      factors.push_back(factor);
    else
      outer = times(outer, factor);
  };
  // A condition also hides the factors that vary along its axes alone.
  Exprs given = llvm::map_to_vector<2>(
      term.factors, [&](Expr factor) { return convert(factor, type); });
  Expr counts = pool.boolean(true);
  for (Expr condition : term.conditions) {
    if (!(condition->axes & term.summed)) {
      counts = both(counts, condition);
      continue;
    }
    bool isApplied = false;
    for (Expr &factor : given)
      if (!(condition->axes & ~factor->axes) ||
          !(factor->axes & ~condition->axes)) {
        factor = select(condition, factor, zero);
        isApplied = true;
      }
    if (!isApplied)
      add(select(condition, one, zero));
  }
  llvm::for_each(given, add);
  // A sum of equal terms is a multiple of one.
  for (AffineExpr axis : domain.indicesOf(term.summed & ~term.axes())) {
    Expr count = pool.index(pool.symbol(domain.axes[*asAxis(axis)].extent));
    add(pool.apply<arith::SIToFPOp>(
        type, {pool.apply<arith::IndexCastOp>(builder.getI64Type(), {count})}));
  }
  if (factors.empty())
    return select(counts, outer, zero);

  joinFactors(domain, factors);
  SmallVector<Subset, 0> subsets = findOrder(domain, factors, term.summed);
  auto create = [&](auto &self, unsigned set) -> Expr {
    const Subset &own = subsets[set];
    if (llvm::has_single_bit(set)) {
      Expr factor = factors[llvm::countr_zero(set)];
      AxisSet alone = factor->axes & ~own.axes;
      return alone ? createSum(factor, one, alone, term.orders) : factor;
    }
    Expr left = self(self, own.left), right = self(self, set ^ own.left);
    AxisSet summed = (left->axes | right->axes) & ~own.axes;
    return summed ? createSum(left, right, summed, term.orders)
                  : times(left, right);
  };
  return select(counts, times(outer, create(create, subsets.size() - 1)), zero);
}

Expr Network::contract(ArrayRef<Monomial> terms) {
  Expr total = nullptr;
  for (const Monomial &term : terms)
    total = total ? plus(total, contractOne(term)) : contractOne(term);
  return total ? total : domain.pool->number(type, 0);
}
