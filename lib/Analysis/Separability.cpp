//===- Separability.cpp - Sums, products and contractions of factors ------===//

#include "refold/Analysis/Separability.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "refold/Analysis/Formula.h"
#include "refold/Analysis/IndexTests.h"

using namespace refold;

constexpr size_t maxFactors = 32, maxProducts = 16;

/// Whether `value` is one tensor times some scalars. They stay together,
/// because a power of the scalars alone could overflow.
static bool isScaled(Expr value) {
  if (!value->is<arith::MulFOp, arith::DivFOp>())
    return false;
  auto scales = [](Expr scalar, Expr rest) {
    return !scalar->axes && (rest->isRead() || isScaled(rest));
  };
  return scales(value->operands[1], value->operands[0]) ||
         (value->is<arith::MulFOp>() &&
          scales(value->operands[0], value->operands[1]));
}

Expr refold::multiply(ExprPool &pool, ArrayRef<Factor> factors, Type type) {
  Expr product = pool.number(type, 1);
  for (auto [value, divides] : factors)
    if (!divides)
      product = times(convert(value, type), product);
  for (auto [value, divides] : factors)
    if (divides)
      product = divide(product, convert(value, type));
  return product;
}

Factor refold::flawOf(Factor factor, Type type) {
  ExprPool &pool = *factor.value->pool;
  Expr isSound = factor.divides
                     ? compare(arith::CmpFPredicate::ONE, factor.value,
                               pool.number(factor.value->type, 0))
                     : isFinite(factor.value);
  return {select(isSound, pool.number(type, 1), pool.number(type, NAN))};
}

Separator::Separator(const Triangle &triangle, bool approximates)
    : triangle(triangle), approximates(approximates), domain(triangle.source),
      between(domain.axes.size()), pool(triangle.pool()),
      type(triangle.term->type), i(triangle.i), j(triangle.j) {
  domain.axes.push_back({domain.axes[j].extent, /*reduces=*/true});
}

SmallVector<Factor> Separator::factorsOf(Expr value) {
  SmallVector<Factor> factors, pending{{value}};
  while (!pending.empty()) {
    auto [part, divides] = pending.pop_back_val();
    ArrayRef<Expr> operands = part->operands;
    bool staysScaled =
        part != value && triangle.usesBoth(part) && isScaled(part);
    bool splits = (part->uses(i) || part->uses(j)) && !staysScaled &&
                  factors.size() + pending.size() < maxFactors;
    if (splits && (isCast(part) ||
                   (part->is<arith::AddFOp>() && operands[1]->number() == 0.0)))
      pending.push_back({operands[0], divides});
    else if (splits && part->is<arith::NegFOp>())
      pending.append({{pool.number(type, -1)}, {operands[0], divides}});
    else if (splits && part->is<arith::MulFOp, arith::DivFOp>())
      pending.append({{operands[1], divides != part->is<arith::DivFOp>()},
                      {operands[0], divides}});
    else
      factors.push_back({part, divides});
  }
  // A decay relates nearby steps, and stays in range where its two factors do
  // not. A finite result would then hide that the gradients are NaN.
  SmallVector<Factor> flaws;
  for (Factor &left : factors)
    for (Factor &right : factors)
      if (left.value->uses(i) && !left.value->uses(j) && right.value->uses(j) &&
          !right.value->uses(i))
        if (Expr decay = joinDecay(left, right)) {
          if (!approximates &&
              (!decay->is<arith::DivFOp>() || left.divides == right.divides))
            flaws.append({flawOf(left, type), flawOf(right, type)});
          left = {decay};
          right = {pool.number(type, 1)};
        }
  factors.append(flaws);
  llvm::erase_if(factors,
                 [](Factor one) { return one.value->number() == 1.0; });
  return factors;
}

AxisSet Separator::axesOf(ArrayRef<Expr> values) const {
  AxisSet axes = 0;
  walk(values, [&](Expr part) {
    axes |= part->axes;
    if (part->kind == ExprKind::Argument)
      axes |= axesOf(inners[part->position].accumulator.term) &
              ~inners[part->position].reduced;
  });
  return axes;
}

Expr Separator::addInner(Accumulator accumulator, AxisSet reduced) {
  inners.push_back({accumulator, reduced});
  return pool.argument(inners.size() - 1, accumulator.term->type);
}

Product Separator::unit() const {
  return {.decay = pool.number(type, 1),
          .leftGuard = pool.boolean(true),
          .rightGuard = pool.boolean(true)};
}

Separated Separator::refuse(StringRef reason) {
  if (refusal.empty())
    refusal = reason;
  return {pool.number(type, 0)};
}

Separated Separator::multiplyOut(const Separated &first,
                                 const Separated &second) {
  if (first.products.size() * second.products.size() > maxProducts)
    return refuse("the term expands to too many products");
  Separated result{times(second.local, first.local)};
  for (const Product &own : first.products)
    for (Product other : second.products) {
      other.left.append(own.left);
      other.right.append(own.right);
      other.decay = times(own.decay, other.decay);
      other.leftGuard = both(own.leftGuard, other.leftGuard);
      other.rightGuard = both(own.rightGuard, other.rightGuard);
      other.isDelicate |= own.isDelicate || (own.features && other.features);
      other.features |= own.features;
      result.products.push_back(other);
    }
  return result;
}

void Separator::absorbScalars(Product &product) const {
  Exprs &left = product.left;
  auto isScalar = [&](Expr factor) { return !axesOf(factor); };
  // Such a scale never overflows, and leaves a normal number most of its bits.
  constexpr double least = 0x1p-6;
  double scale = 1;
  for (Expr scalar : llvm::make_filter_range(left, isScalar))
    scale *= std::abs(scalar->number().value_or(NAN));
  if (!approximates &&
      (product.isDelicate || !(scale >= least && scale <= 1))) {
    product.isDelicate = true;
    return;
  }
  Expr *host = llvm::find_if(
      left, [&](Expr factor) { return factor->axes && !factor->uses(j); });
  if (host == left.end())
    return;
  for (Expr scalar : llvm::make_filter_range(left, isScalar))
    *host = times(*host, convert(scalar, (*host)->type));
  llvm::erase_if(left, isScalar);
}

Separated Separator::splitSum(Expr value) {
  Expr first = value->operands[0], second = value->operands[1];
  if (!triangle.usesBoth(first) && !triangle.usesBoth(second))
    return refuse("a term of the row is added to one of the column, and their "
                  "separate sums could cancel");
  if (value->is<arith::SubFOp>())
    second = pool.apply<arith::NegFOp>({second});
  Separated sum = split(first), rest = split(second);
  sum.local = plus(sum.local, rest.local);
  sum.products.append(rest.products);
  return sum;
}

/// float(i - j)  ->  float(i) - float(j)
///
/// The gradient of a decay's rate has this factor. A state of f64 has bits to
/// spare for the cancellation.
Separated Separator::splitDistance(Expr value, AffineExpr distance) {
  Separated sum{convert(value, type)};
  AffineExpr ofColumn = pool.axis(j) * coefficientOf(distance, j);
  for (AffineExpr part : {pool.simplify(distance - ofColumn), ofColumn}) {
    MLIRContext *context = pool.getContext();
    Expr position = pool.apply<arith::IndexCastOp>(
        IntegerType::get(context, 64), {pool.index(part)});
    Product &product = sum.products.emplace_back(unit());
    product.isDelicate = true;
    (position->uses(j) ? product.right : product.left)
        .push_back(
            pool.apply<arith::SIToFPOp>(Float64Type::get(context), {position}));
  }
  return sum;
}

/// `condition` for the columns of earlier chunks, which lie off the diagonal.
/// The gradient of gamma^(i - j) has a special case for i = j.
static Expr offDiagonal(const Triangle &triangle, Expr condition) {
  ExprPool &pool = triangle.pool();
  if (!condition->is<arith::CmpIOp, arith::CmpFOp>())
    return condition;
  // The test of a strict mask is one less, and may be 0 in those columns.
  AffineExpr positive = pool.axis(triangle.i) - pool.axis(triangle.j);
  AffineExpr left = linearOf(condition->operands[0], triangle.test()),
             right = linearOf(condition->operands[1], triangle.test());
  if (!left || !right)
    return condition;
  bool isLeftLarger = pool.simplify(left - right - positive) == 0;
  if (!isLeftLarger && pool.simplify(right - left - positive) != 0)
    return condition;
  Type type = condition->operands[0]->type;
  auto number = [&](int value) {
    return type.isFloat() ? pool.number(type, value)
                          : pool.constant(IntegerAttr::get(type, value));
  };
  auto answer = [&](int smaller) {
    return pool.with(condition, {number(smaller + isLeftLarger),
                                 number(smaller + !isLeftLarger)});
  };
  // An unsigned comparison also depends on the signs.
  return answer(0) == answer(-1) ? answer(0) : condition;
}

Separated Separator::splitChoice(Expr value) {
  Expr condition = rewriteUp(value->operands[0],
                             std::bind_front(offDiagonal, std::cref(triangle)));
  Separated choice;
  Exprs locals;
  for (Expr arm : llvm::drop_begin(value->operands)) {
    Separated kept = split(arm);
    locals.push_back(kept.local);
    Exprs conditions{locals.size() == 1 ? condition : negate(condition)};
    while (!conditions.empty() && !kept.products.empty()) {
      Expr part = conditions.pop_back_val();
      if (part->is<arith::AndIOp>() && triangle.usesBoth(part)) {
        conditions.append(part->operands);
        continue;
      }
      if (triangle.usesBoth(part) ||
          (part->axes & domain.reductionAxes() & ~axisBit(j)))
        return refuse(
            "a second mask depends on more than the row or the column");
      for (Product &product : kept.products) {
        Expr &guard = part->uses(j) ? product.rightGuard : product.leftGuard;
        guard = both(guard, part);
      }
    }
    choice.products.append(kept.products);
  }
  choice.local = select(value->operands[0], locals[0], locals[1]);
  return choice;
}

Separated Separator::splitContraction(Expr read) {
  AxisSet before = domain.allAxes();
  std::optional<Accumulator> inner = openSum(domain, read);
  if (!inner)
    return refuse("a factor of both the row and the column is not a plain sum");
  AxisSet features = domain.allAxes() & ~before;
  auto splitKept = [&](Expr part) {
    return split(assumeNonNegative(triangle.expand(part), triangle.test()));
  };
  Separated sum = splitKept(inner->term), start = splitKept(inner->init);
  sum.local = addInner(
      accumulateWith<arith::AddFOp>(pool.number(type, 0), sum.local), features);
  if (!start.products.empty())
    sum.local = plus(sum.local, start.local);
  for (Product &product : sum.products)
    product.features |= features;
  sum.products.append(start.products);
  return sum;
}

Separated Separator::split(Expr value) {
  if (--budget < 0)
    return refuse("the term is too large");
  if (value->number() == 0.0)
    return {pool.number(type, 0)};
  if (!triangle.usesBoth(value)) {
    Separated one{convert(value, type), {unit()}};
    (value->uses(j) ? one.products[0].right : one.products[0].left)
        .push_back(one.local);
    return one;
  }

  if (AffineExpr distance = linearOf(value, triangle.test());
      distance && !value->type.isF16() && !value->type.isBF16())
    return splitDistance(value, distance);

  SmallVector<Factor> factors = factorsOf(value);
  if (value->is<math::PowFOp>() && value->operands[1]->number() == 2.0)
    factors.assign(2, {value->operands[0]});
  if (factors.size() != 1 || factors[0].value != value) {
    Separated product{pool.number(type, 1), {unit()}};
    for (Factor factor : factors) {
      if (factor.divides && triangle.usesBoth(factor.value))
        return refuse("a divisor depends on both the row and the column");
      Expr part = factor.divides ? multiply(pool, factor, type) : factor.value;
      product = multiplyOut(product, split(part));
    }
    for (Product &one : product.products)
      absorbScalars(one);
    return product;
  }
  if (value->is<arith::AddFOp, arith::SubFOp>())
    return splitSum(value);
  if (value->is<arith::SelectOp>())
    return splitChoice(value);
  return producerOf(value) ? splitContraction(value) : splitDecay(value);
}

Expr refold::spellAsReads(Expr gather) {
  constexpr int64_t maxChoices = 4;
  auto isLinear = [](Expr index) { return index->kind == ExprKind::Index; };
  auto isChoice = [&](Expr index) {
    return index->is<arith::SelectOp>() && !index->operands[0]->axes &&
           llvm::all_of(llvm::drop_begin(index->operands), isLinear);
  };
  Exprs indices = gather->operands;
  if (gather->isRead())
    return gather;
  if (llvm::count_if(indices, isChoice) > maxChoices ||
      !llvm::all_of(indices, [&](Expr index) {
        return isLinear(index) || isChoice(index);
      }))
    return nullptr;
  Expr &index = *llvm::find_if(indices, isChoice), choice = index;
  auto taking = [&](unsigned side) {
    index = choice->operands[side];
    return spellAsReads(gather->pool->with(gather, indices));
  };
  Expr ifTrue = taking(1);
  return select(choice->operands[0], ifTrue, taking(2));
}

llvm::Expected<Separated> Separator::separate(Expr value) {
  Separated result = split(value);
  // The rewrite also evaluates steps outside the source's range. A read can be
  // padded there, but a gather or an integer division could trap.
  auto mayTrap = [](Expr root, AxisSet along) {
    return anyPart(root, [&](Expr part) {
      return (part->axes & along) &&
             ((part->kind == ExprKind::Gather && !spellAsReads(part)) ||
              isIntegerDivision(part));
    });
  };
  bool traps = mayTrap(result.local, triangle.paddedAxes());
  for (const Inner &inner : inners)
    traps |= mayTrap(inner.accumulator.term,
                     triangle.paddedAxes() | axisBit(between));
  for (const Product &product : result.products)
    traps |= mayTrap(product.decay, axisBit(i) | axisBit(j));
  if (traps)
    refuse("the term gathers, or divides integers, at steps that the source "
           "lacks");
  if (result.products.size() > maxProducts)
    refuse("the term expands to too many products");
  for (const Product &product : result.products)
    if (product.rightGuard->uses(j) && anyPart(product.left, [&](Expr part) {
          return part->isRead() && part->uses(j);
        }))
      refuse(
          "a decay is data, and may be anything where a second mask hides it");
  if (!refusal.empty())
    return llvm::createStringError(refusal);
  return result;
}
