//===- Decays.cpp - Decay factors in a separable term ---------------------===//
//
// A decay is a factor with D(i, j) = D(i, m) * D(m, j). Examples are
// exp(g(i) - g(j)) and g(i) / g(j). If g is a running sum of a, as in Mamba-2,
// g(i) - g(j) is computed as a(j + 1) + ... + a(i), which avoids the rounding
// error of g. Then g only serves to keep the source's NaN from inf - inf.
//
// For a running product the same trick would hide the 0 / 0 that the source
// gets when g underflows. So it is used only where the rewrite may approximate.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Math/IR/Math.h"
#include "refold/Analysis/Formula.h"
#include "refold/Analysis/Separability.h"
#include "llvm/ADT/MapVector.h"

using namespace refold;
using Kind = arith::AtomicRMWKind;

/// The op that computes `value`, behind casts and stored tensors.
static Expr open(Expr value) {
  Expr inside = isCast(value) ? value->operands[0] : lookThrough(value);
  return inside ? open(inside) : value;
}

static bool isPower(Expr value) {
  return value->is<math::ExpOp, math::Exp2Op, math::PowFOp, math::FPowIOp>();
}

/// The exponent of a power, as a float.
static Expr exponentOf(Expr power, Type type) {
  Expr exponent = power->operands.back();
  return power->is<math::FPowIOp>()
             ? power->pool->apply<arith::SIToFPOp>(type, {exponent})
             : convert(exponent, type);
}

static Expr raise(Expr power, Expr exponent) {
  ExprPool &pool = *power->pool;
  if (power->operands.size() == 1)
    return pool.apply(*power->name, exponent->type, exponent);
  return pool.apply<math::PowFOp>(
      {convert(power->operands[0], exponent->type), exponent});
}

/// A finite rate that gives the same powers, and 1 over no steps.
static Expr makeFinite(Expr rate) {
  constexpr double steepest = 0x1p64;
  ExprPool &pool = *rate->pool;
  return pool.apply<arith::MinimumFOp>(
      {pool.apply<arith::MaximumFOp>(
           {rate, pool.number(rate->type, -steepest)}),
       pool.number(rate->type, steepest)});
}

Expr Separator::spanOf(Expr read, Kind kind) {
  auto scan = read->isRead() && !read->attribute
                  ? read->source.getDefiningOp<ScanOp>()
                  : nullptr;
  std::optional<Combiner> combiner =
      scan ? combinerOf(pool, scan) : std::nullopt;
  if (!combiner || combiner->kind != kind)
    return nullptr;
  Indices indices = read->indices;
  AffineExpr position = indices[scan.getAxis()], s = pool.axis(between);
  unsigned own = position.isFunctionOfDim(i) ? i : j;
  int64_t direction = coefficientOf(position, own);
  if (std::abs(direction) != 1 || llvm::count_if(indices, [&](AffineExpr e) {
                                    return e.isFunctionOfDim(own);
                                  }) != 1)
    return nullptr;

  // The input by which the scan at step s differs from that at step s - 1.
  bool grows = (direction > 0) != scan.getReverse();
  indices[scan.getAxis()] =
      position.replace(pool.axis(own), s - (grows == scan.getExclusive()));
  Expr increment = pool.read(scan.getInputs()[0], indices),
       none = combiner->identity();
  AffineExpr afterJ = s - pool.axis(j) - 1, untilI = pool.axis(i) - s;

  // A segment sum runs to one step, over an input that is masked at the other.
  if (triangle.usesBoth(read)) {
    unsigned other = own == i ? j : i;
    increment = expand(increment, [&](Expr part) { return part->uses(other); });
    AffineExpr inside = own == i ? afterJ : untilI;
    if (grows != (own == i) ||
        !isIgnored(*combiner, pool.outside(scan.getInits()[0])) ||
        !isIgnored(*combiner, assumeNonNegative(increment, -inside - 1)))
      return nullptr;
    increment = assumeNonNegative(increment, inside);
    if (increment->uses(other))
      return nullptr;
    grows = true;
  }
  Expr term = select(nonNegative(pool, untilI),
                     select(nonNegative(pool, afterJ), increment, none), none);
  Expr span = addInner(combiner->accumulate(none, term), axisBit(between));
  if (grows)
    return span;
  return kind == Kind::addf ? pool.apply<arith::NegFOp>({span})
                            : divide(pool.number(span->type, 1), span);
}

/// Splits an exponent into differences g(i) - g(j), and the summands that are
/// left over: those of the row alone, of the column alone, and of neither.
class Separator::Exponent {
public:
  Exponent(Separator &separator, Expr exponent)
      : separator(separator), pool(separator.pool),
        triangle(separator.triangle), type(exponent->type) {
    spoilsRow = spoilsColumn = pool.boolean(false);
    collect(exponent, pool.number(type, 1), 1);
    pairUp();
  }

  /// Each is null if it has no summand.
  Expr difference = nullptr, ofRow = nullptr, ofColumn = nullptr,
       fixed = nullptr;
  /// Where a running sum is no longer finite, so that its differences are NaN
  /// for every earlier column, or for every later row.
  Expr spoilsRow, spoilsColumn;
  bool isLinear = true;

private:
  bool varies(Expr value) const {
    return value->uses(triangle.i) || value->uses(triangle.j);
  }

  /// Takes `count * scale * value` apart.
  void collect(Expr value, Expr scale, int64_t count) {
    if (!varies(value) || --separator.budget < 0)
      return tally(value, scale, count);
    Expr op = open(value);
    ArrayRef<Expr> operands = op->operands;
    if (AffineExpr index = linearOf(op, triangle.test())) {
      for (unsigned axis : {triangle.i, triangle.j}) {
        int64_t slope = coefficientOf(index, axis);
        tally(pool.index(pool.axis(axis)), scale, count * slope);
        index = pool.simplify(index - pool.axis(axis) * slope);
      }
      if (index != 0)
        tally(pool.index(index), scale, count);
    } else if (op->is<arith::AddFOp, arith::SubFOp>()) {
      collect(operands[0], scale, count);
      collect(operands[1], scale, op->is<arith::SubFOp>() ? -count : count);
    } else if (op->is<arith::NegFOp>()) {
      collect(operands[0], scale, -count);
    } else if (op->is<arith::MulFOp, arith::DivFOp>() && !varies(operands[1])) {
      collect(operands[0],
              pool.apply(*op->name, type, {scale, convert(operands[1], type)}),
              count);
    } else if (op->is<arith::MulFOp>() && !varies(operands[0])) {
      collect(operands[1], times(scale, convert(operands[0], type)), count);
    } else {
      tally(op->isRead() ? op : value, scale, count);
    }
  }

  void tally(Expr atom, Expr scale, int64_t count) {
    if (scale->number().value_or(0) < 0)
      return tally(atom, pool.apply<arith::NegFOp>({scale}), -count);
    if (atom->number() != 0.0)
      counts[{atom, scale}] += count;
  }

  /// g(i) - g(j)
  Expr differenceOf(Expr atI, Expr atJ) {
    if (atI->type.isIndex())
      return pool.apply<arith::SubIOp>({atI, atJ});
    Type wide = atI->type.isF64() ? atI->type : type;
    Expr gap =
        pool.apply<arith::SubFOp>({convert(atI, wide), convert(atJ, wide)});
    Expr span = separator.spanOf(atJ, Kind::addf);
    if (!span)
      return gap;
    // The span is negated if the sum runs against the steps.
    Expr &spoils = span->is<arith::NegFOp>() ? spoilsRow : spoilsColumn;
    spoils = either(spoils, isNaN(gap));
    return span;
  }

  void pairUp() {
    AffineExpr j = pool.axis(triangle.j);
    for (auto &[key, count] : counts) {
      auto [atom, scale] = key;
      if (count == 0 || !atom->uses(triangle.i))
        continue;
      if (atom->uses(triangle.j)) {
        Expr segment = separator.spanOf(atom, Kind::addf);
        isLinear &= segment != nullptr;
        if (segment)
          add(difference, segment, scale, std::exchange(count, 0));
        continue;
      }
      Expr atJ = triangle.at(atom, j, j);
      if (auto *partner = counts.find({atJ, scale});
          partner != counts.end() && partner->second == -count) {
        add(difference, differenceOf(atom, atJ), scale, count);
        partner->second = count = 0;
      }
    }
    for (auto [key, count] : counts)
      if (auto [atom, scale] = key; count != 0)
        add(atom->uses(triangle.i)   ? ofRow
            : atom->uses(triangle.j) ? ofColumn
                                     : fixed,
            atom, scale, count);
  }

  void add(Expr &sum, Expr atom, Expr scale, int64_t count) {
    if (atom->type.isIndex()) {
      atom = pool.apply<arith::SIToFPOp>(
          type, {pool.apply<arith::IndexCastOp>(
                    IntegerType::get(pool.getContext(), 64), {atom})});
      scale = makeFinite(scale);
    }
    scale = times(scale, pool.number(type, count));
    Expr summand = times(convert(atom, type), scale);
    sum = sum ? plus(sum, summand) : summand;
  }

  Separator &separator;
  ExprPool &pool;
  const Triangle &triangle;
  Type type;
  /// How often the exponent holds each atom, times each scale.
  llvm::MapVector<std::pair<Expr, Expr>, int64_t> counts;
};

Expr Separator::joinDecay(Factor left, Factor right) {
  for (Factor *factor : {&left, &right})
    if (Expr op = open(factor->value);
        op->is<arith::DivFOp>() && op->operands[0]->number() == 1.0)
      *factor = {op->operands[1], !factor->divides};
  Expr first = open(left.value), second = open(right.value);
  if (isPower(first) && first->name == second->name &&
      ArrayRef(first->operands).drop_back() ==
          ArrayRef(second->operands).drop_back()) {
    auto exponent = [&](Expr power, bool divides) {
      Expr value = exponentOf(power, type);
      return divides ? pool.apply<arith::NegFOp>({value}) : value;
    };
    Expr sum =
        plus(exponent(first, left.divides), exponent(second, right.divides));
    Exponent parts(*this, sum);
    return parts.ofRow && parts.ofColumn ? nullptr : raise(first, sum);
  }
  if (left.divides == right.divides ||
      triangle.at(first, pool.axis(j), pool.axis(j)) != second)
    return nullptr;
  if (left.divides)
    std::swap(left, right);
  return divide(convert(left.value, type), convert(right.value, type));
}

Separated Separator::splitDecay(Expr value) {
  Product product = unit();
  auto finish = [&](Expr local, Expr left, Expr right, Expr decay) {
    product.left = {convert(left, type)};
    product.right = {convert(right, type)};
    product.decay = convert(decay, type);
    return Separated{convert(local, type), {product}};
  };
  // g(j) / g(i) divides only by the row's own g. As a decay it would divide by
  // that of each chunk, and one g of 0 would spoil all the later rows.
  if (value->is<arith::DivFOp>() && value->operands[1]->uses(i) &&
      !approximates) {
    product.left = {multiply(pool, Factor{value->operands[1], /*divides=*/true},
                             Float64Type::get(pool.getContext()))};
    product.right = {value->operands[0]};
    product.isDelicate = !type.isF64();
    return {convert(value, type), {product}};
  }
  if (value->is<arith::DivFOp>()) {
    Expr top = open(value->operands[0]);
    if (Expr span = approximates ? spanOf(top, Kind::mulf) : nullptr)
      value = top->uses(i) ? span : divide(pool.number(span->type, 1), span);
    return finish(value, value, value, value);
  }
  if (Expr segment = spanOf(value, Kind::mulf))
    return finish(segment, segment, segment, segment);

  if (!isPower(value) ||
      (value->operands.size() == 2 &&
       (value->operands[0]->uses(i) || value->operands[0]->uses(j))))
    return refuse(
        "the term is not a sum of products of a row's and a column's factors");
  Expr exponent = exponentOf(value, value->type.isF64() ? value->type : type);
  Exponent parts(*this, exponent);
  if (!parts.isLinear || !parts.difference || (parts.ofRow && parts.ofColumn))
    return refuse("an exponent is not a difference g(i) - g(j), so its parts "
                  "could overflow");
  // Past the last column, a row's factor may exceed every weight of the source.
  constexpr double harmless = 0x1p32;
  if (parts.fixed && (triangle.paddedAxes() & axisBit(j)) &&
      !(std::abs(raise(value, parts.fixed)->number().value_or(NAN)) < harmless))
    return refuse("a decay is shifted from the mask's diagonal, and could "
                  "overflow past the last column");
  Expr decay = parts.difference, whole = decay;
  for (Expr summand : {parts.ofRow, parts.ofColumn, parts.fixed})
    whole = summand ? plus(whole, summand) : whole;
  auto power = [&](Expr sum, Expr isSpoilt) {
    return raise(value, select(isSpoilt, pool.number(sum->type, NAN), sum));
  };
  // Inside a chunk the source's own exponent says where it is NaN, unless that
  // needs a square of segment sums.
  bool readsSquare = anyPart(exponent, [&](Expr part) {
    return part->isRead() && triangle.usesBoth(part);
  });
  bool readsData =
      anyPart(exponent, [](Expr part) { return bool(part->source); });
  Expr isSpoilt = !readsSquare && readsData
                      ? isNaN(exponent)
                      : either(parts.spoilsRow, parts.spoilsColumn);
  // Leftover summands go to one side, which then equals a weight in the source.
  return finish(power(whole, isSpoilt),
                power(parts.ofColumn ? decay : whole, parts.spoilsRow),
                power(parts.ofColumn ? whole : decay, parts.spoilsColumn),
                raise(value, decay));
}
