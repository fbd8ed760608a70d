//===- Polynomial.cpp - A step's arithmetic as sums of products -----------===//

#include "Polynomial.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/IndexTests.h"

using namespace refold;
using namespace refold::recurrence;

/// Bounds the time that multiplying out takes, and leaves axes for the chunks.
constexpr size_t maxMonomials = 128, maxDomainAxes = 40;

AxisSet Monomial::axes() const {
  AxisSet all = 0;
  for (Expr part : llvm::concat<const Expr>(factors, conditions))
    all |= part->axes;
  return all;
}

Monomial Monomial::at(ArrayRef<AffineExpr> point) const {
  Monomial moved = *this;
  for (Expr &part : llvm::concat<Expr>(moved.factors, moved.conditions))
    part = substitute(part, point);
  for (AffineExpr &order : moved.orders)
    order = order.replaceDims(point);
  moved.summed = 0;
  for (auto [axis, index] : llvm::enumerate(point))
    if ((summed & axisBit(axis)) && asAxis(index))
      moved.summed |= axisBit(*asAxis(index));
  return moved;
}

Monomial Monomial::operator*(const Monomial &other) const {
  Monomial product = *this;
  product.factors.append(other.factors);
  product.conditions.append(other.conditions);
  product.orders.append(other.orders);
  product.summed |= other.summed;
  return product;
}

Domain::Domain(ExprPool &pool, Location loc) : Stage(pool, loc) {
  axes.assign(FirstFreeAxis, {getAsIndexOpFoldResult(pool.getContext(), 1)});
}

AffineExpr Domain::take(OpFoldResult extent, AxisSet &taken) {
  unsigned axis = FirstFreeAxis;
  while (axis < axes.size() &&
         ((taken & axisBit(axis)) || axes[axis].extent != extent))
    ++axis;
  if (axis == axes.size())
    axes.push_back({extent});
  taken |= axisBit(axis);
  return pool->axis(axis);
}

Indices Domain::take(Value tensor, AxisSet &taken) {
  OpBuilder builder(pool->getContext());
  return llvm::map_to_vector<4>(
      extentsOf(builder, tensor), [&](OpFoldResult extent) {
        return isOneInteger(extent) ? builder.getAffineConstantExpr(0)
                                    : take(extent, taken);
      });
}

AxisSet Domain::axesOf(ArrayRef<AffineExpr> indices) const {
  AxisSet all = 0;
  for (AffineExpr index : indices)
    all |= pool->index(index)->axes;
  return all;
}

Value Domain::create(OpBuilder &builder, ArrayRef<AffineExpr> point,
                     Expr value) const {
  Stage stage = *this;
  // Building drops the other axes, once they have extent 1.
  for (auto [position, axis] : llvm::enumerate(stage.axes))
    if (!(axesOf(point) & axisBit(position)))
      axis.extent = builder.getIndexAttr(1);
  stage.outputs = {{value, Indices(point)}};
  return stage.build(builder).getResult(0);
}

AxisSet recurrence::batchOf(const Domain &domain, ArrayRef<AffineExpr> point) {
  return domain.axesOf(point.drop_back(std::min<size_t>(point.size(), 2)));
}

bool recurrence::isOuter(Expr value) {
  return value->axes && llvm::none_of(accessesOf(value), [&](Expr access) {
           return access->axes == value->axes;
         });
}

/// The two axes that `condition` says are equal, as in an identity matrix.
static std::optional<std::pair<unsigned, unsigned>> matchDelta(Expr condition) {
  Exprs sides = conjunctsOf(condition);
  if (sides.size() != 2 || llvm::popcount(condition->axes) != 2)
    return std::nullopt;
  ExprPool &pool = *condition->pool;
  unsigned first = llvm::countr_zero(condition->axes),
           second = llvm::Log2_64(condition->axes);
  AffineExpr gap = pool.axis(first) - pool.axis(second);
  if (!llvm::is_contained(sides, nonNegative(pool, gap)) ||
      !llvm::is_contained(sides, nonNegative(pool, -gap)))
    return std::nullopt;
  return std::pair(first, second);
}

/// sum_j [i == j] f(j)  ->  f(i)
static void sumDeltas(const Domain &domain, Monomial &term) {
  for (auto [position, condition] : llvm::enumerate(term.conditions)) {
    auto axes = matchDelta(condition);
    if (!axes)
      continue;
    auto [kept, dropped] = *axes;
    if (!(term.summed & axisBit(dropped)))
      std::swap(kept, dropped);
    if (!(term.summed & axisBit(dropped)) ||
        domain.axes[kept].extent != domain.axes[dropped].extent)
      continue;
    term.conditions.erase(term.conditions.begin() + position);
    term.summed &= ~axisBit(dropped);
    Indices point = domain.identity();
    point[dropped] = point[kept];
    term = term.at(point);
    return sumDeltas(domain, term);
  }
}

static Polynomial scaled(Polynomial terms, const Monomial &factor) {
  for (Monomial &term : terms)
    term = term * factor;
  return terms;
}

static Polynomial negated(Polynomial terms, Expr like) {
  return scaled(std::move(terms), {{like->pool->number(like->type, -1)}});
}

std::optional<StepLoop> Expander::loopOf(Value value) const {
  for (StepLoop loop : loops)
    if (value && loop.defines(value))
      return loop;
  return std::nullopt;
}

bool Expander::isState(Expr factor) const {
  std::optional<StepLoop> loop = loopOf(factor->source);
  return factor->isRead() && loop &&
         (isa<BlockArgument>(factor->source) ||
          (!updated && factor->source == loop->after(loop->getStates()[0])));
}

bool Expander::isWide(Expr access) {
  if (std::optional<StepLoop> loop = loopOf(access->source))
    return widths.isWide(*loop, access->source);
  auto series = matchSeries(access->source);
  return series && loopOf(series->second) &&
         widths.isWide(series->first, series->second);
}

bool Expander::needsState(Value value, StepLoop loop) {
  llvm::SetVector<Value> sources = loop.sourcesOf(value);
  return llvm::any_of(loop.getStates(), [&](unsigned state) {
    return sources.contains(loop.before(state));
  });
}

bool Expander::hasState(Expr value) {
  return value->hasArgument ||
         llvm::any_of(accessesOf(value), [&](Expr access) {
           if (updated && needsState(access->source, *updated))
             return true;
           if (!isWide(access))
             return false;
           StageOp op = producerOf(access);
           return !op ||
                  llvm::any_of(Stage(*domain.pool, op).roots(), [&](Expr root) {
                    return llvm::any_of(accessesOf(root), [&](Expr inner) {
                      return hasState(inner);
                    });
                  });
         });
}

Polynomial Expander::fail(Failure why) {
  if (failure == Failure::None)
    failure = why;
  return {};
}

Polynomial Expander::expand(Expr read, AxisSet taken,
                            std::optional<StepLoop> loop) {
  updated = loop;
  return updated ? visit(read, taken, nullptr) : visitRead(read, taken);
}

Polynomial Expander::visitRead(Expr read, AxisSet taken) {
  ExprPool &pool = *domain.pool;
  if (!read->isRead() || read->attribute ||
      read->source.getDefiningOp<ScanOp>())
    return fail(Failure::Moves);
  if (isState(read))
    return {{{read}}};
  if (auto series = matchSeries(read->source))
    return visit(
        pool.read(series->second, ArrayRef(read->indices).drop_front()), taken,
        nullptr);
  StageOp op = producerOf(read);
  if (op && isElementwise(op))
    return visit(inlineRead(read), taken, nullptr);
  std::optional<Stage> sum;
  if (!op || op.getNumResults() != 1 || !summandOf(sum.emplace(pool, op)))
    return fail(Failure::NotPolynomial);
  if (domain.axes.size() + sum->axes.size() > maxDomainAxes)
    return fail(Failure::TooLong);

  Indices point = sum->identity();
  for (auto [own, given] : llvm::zip(sum->outputs[0].indices, read->indices))
    if (std::optional<unsigned> axis = asAxis(own))
      point[*axis] = given;
  AxisSet outer = taken;
  for (auto [index, axis] : llvm::zip(point, sum->axes))
    if (axis.reduces)
      index = domain.take(axis.extent, taken);
  Polynomial total = visit(substitute(summandOf(*sum), point), taken, nullptr);
  for (Monomial &term : total) {
    term.summed |= taken & ~outer;
    sumDeltas(domain, term);
  }
  total.append(visit(substitute(sum->inits()[0], point), outer, nullptr));
  for (const Monomial &term : total)
    outer |= term.summed;
  return visit(substitute(sum->values()[0], point), outer, &total);
}

Polynomial Expander::multiply(const Polynomial &left, Expr right, AxisSet taken,
                              const Polynomial *total) {
  for (const Monomial &term : left)
    taken |= term.summed;
  Polynomial others = visit(right, taken, total), products;
  if (left.size() * others.size() > maxMonomials)
    return fail(Failure::TooLong);
  for (const Monomial &other : others) {
    // The square of a sum would need that sum's axes twice.
    if (llvm::any_of(left, [&](const Monomial &term) {
          return term.summed & other.summed;
        }))
      return fail(Failure::NotPolynomial);
    products.append(scaled(left, other));
  }
  return products;
}

Polynomial Expander::visitChoice(Expr choice, AxisSet taken,
                                 const Polynomial *total) {
  Expr condition = choice->operands[0];
  if (hasState(condition))
    return fail(Failure::NotPolynomial);
  Polynomial terms = scaled(visit(choice->operands[1], taken, total),
                            {.conditions = {condition}}),
             others = visit(choice->operands[2], taken, total);
  // What is off a diagonal is all of it, less what is on the diagonal.
  if (matchDelta(condition))
    others.append(negated(scaled(others, {.conditions = {condition}}), choice));
  else
    others = scaled(others, {.conditions = {negate(condition)}});
  terms.append(others);
  return terms;
}

Polynomial Expander::visit(Expr value, AxisSet taken, const Polynomial *total) {
  ExprPool &pool = *domain.pool;
  ArrayRef<Expr> operands = value->operands;
  if (failure != Failure::None || value->number() == 0.0)
    return {};
  if (value->number() == 1.0)
    return {Monomial()};
  if (value->kind == ExprKind::Argument)
    return *total;
  if (value->is<arith::MulFOp>())
    return multiply(visit(operands[0], taken, total), operands[1], taken,
                    total);
  if (value->is<arith::NegFOp>())
    return negated(visit(operands[0], taken, total), value);

  bool isOpen = hasState(value);
  auto isWideRead = [&](Expr part) { return part->source && isWide(part); };
  if (value->source) {
    StageOp op = producerOf(value);
    bool opens = isOpen || (isWideRead(value) && op &&
                            (isElementwise(op) || summandOf(Stage(pool, op))));
    return opens ? visitRead(value, taken) : Polynomial{{{value}}};
  }
  // An identity matrix may be a tensor of its own.
  bool isOnDiagonal = anyPart(value, [](Expr part) {
    return part->type.isInteger(1) && matchDelta(part);
  });
  if (isOpen || isOnDiagonal || isOuter(value) || anyPart(value, isWideRead)) {
    if (isCast(value))
      return visit(operands[0], taken, total);
    if (value->is<arith::SelectOp>())
      return visitChoice(value, taken, total);
    if (value->is<arith::UIToFPOp>() && operands[0]->type.isInteger(1) &&
        !isOpen)
      return {{.conditions = {operands[0]}}};
    if (value->is<arith::DivFOp>() && !hasState(operands[1]))
      return scaled(visit(operands[0], taken, total),
                    {{divide(pool.number(value->type, 1),
                             refold::expand(operands[1], isWideRead))}});
    if (value->is<math::FmaOp>())
      return visit(plus(times(operands[0], operands[1]), operands[2]), taken,
                   total);
    if (value->is<arith::AddFOp, arith::SubFOp>()) {
      Polynomial terms = visit(operands[0], taken, total),
                 others = visit(operands[1], taken, total);
      terms.append(value->is<arith::SubFOp>() ? negated(others, value)
                                              : others);
      return terms.size() > maxMonomials ? fail(Failure::TooLong) : terms;
    }
  }
  if (isOpen)
    return fail(Failure::NotPolynomial);
  return {{{refold::expand(value, isWideRead)}}};
}
