//===- Triangles.cpp - Reductions under a triangular mask -----------------===//
//
// Masks are found by meaning, not by spelling. Each test of indices in the term
// is assumed to fail. If the term then folds to the identity, that is a mask.
//
//===----------------------------------------------------------------------===//

#include "refold/Analysis/Triangles.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "refold/Analysis/Formula.h"

using namespace refold;
using Kind = arith::AtomicRMWKind;

/// Inlines the producers of reads that vary along some of `first` and some of
/// `second`. The cap keeps a deep network from being searched whole.
static Expr expandAcross(const Stage &stage, Expr value, AxisSet first,
                         AxisSet second) {
  int budget = 48;
  value = expand(value, [&](Expr read) {
    return (read->axes & first) && (read->axes & second) && budget-- > 0;
  });
  return rewriteUp(value, [&](Expr part) {
    return part->axes & ~stage.allAxes() ? part : asIndexTest(part, stage);
  });
}

std::optional<Accumulator> refold::openSum(Stage &reader, Expr read) {
  if (!producerOf(read) || producerOf(read).getInits().size() != 1)
    return std::nullopt;
  Stage producer(*read->pool, producerOf(read));
  Expr value =
      producer.values()[cast<OpResult>(read->source).getResultNumber()];
  Expr total = value->is<arith::TruncFOp>() ? value->operands[0] : value;
  std::optional<Combiner> combiner = combinerOf(producer);
  if (!combiner || combiner->kind != Kind::addf ||
      total->kind != ExprKind::Argument ||
      reader.axes.size() + llvm::popcount(producer.reductionAxes()) > maxAxes)
    return std::nullopt;

  Indices point = joinAxes(reader, producer, read);
  auto [init, term, combine] = producer.accumulators[0];
  return Accumulator{substitute(init, point), substitute(term, point), combine};
}

Expr Triangle::expand(Expr value) const {
  return expandAcross(source, value, axisBit(i), axisBit(j));
}

Expr Triangle::at(Expr value, AffineExpr forI, AffineExpr forJ) const {
  Indices point = source.identity();
  point[i] = forI;
  point[j] = forJ;
  return substitute(value, point);
}

AxisSet Triangle::paddedAxes() const {
  auto [first, last] = steps();
  AffineExpr columns = pool().symbol(source.axes[j].extent);
  return (nonNegative(pool(), -first)->isBool(true) ? 0 : axisBit(i)) |
         (nonNegative(pool(), columns - 1 - last)->isBool(true) ? 0
                                                                : axisBit(j));
}

bool Triangle::isSquare() const {
  return steps().first == 0 && source.axes[i].extent == source.axes[j].extent;
}

/// Folds 0 * x, x + inf and the like, as if x were finite.
static Expr absorb(Expr part) {
  ExprPool &pool = *part->pool;
  if (part->is<arith::SelectOp>() && part->operands[1]->number() == 0.0 &&
      part->operands[2]->number() == 0.0)
    return part->operands[1];
  for (auto [position, operand] : llvm::enumerate(part->operands)) {
    double value = operand->number().value_or(NAN);
    if (value == 0 && (part->is<arith::MulFOp>() ||
                       (part->is<arith::DivFOp>() && position == 0)))
      return operand;
    if (std::isinf(value) && part->is<arith::AddFOp, arith::SubFOp>())
      return pool.number(part->type, part->is<arith::SubFOp>() && position == 1
                                         ? -value
                                         : value);
    if (value < -5000 && part->is<math::ExpOp, math::Exp2Op>())
      return pool.number(part->type, 0);
  }
  return part;
}

bool refold::isIgnored(const Combiner &combiner, Expr term) {
  term = rewriteUp(term, absorb);
  return term == combiner.identity() ||
         (combiner.kind == Kind::addf && term->number() == 0.0);
}

/// A maximum also ignores the value that it starts from.
static bool isMaskedOut(const Stage &stage, const Combiner &combiner,
                        Expr term) {
  bool isIdempotent = !llvm::is_contained(
      {Kind::addf, Kind::mulf, Kind::addi, Kind::muli, Kind::xori},
      combiner.kind);
  return isIgnored(combiner, term) ||
         (isIdempotent &&
          rewriteUp(term, absorb) == stage.accumulators[0].init);
}

/// Whether `term` subtracts from an infinite mask, as softmax subtracts its
/// maximum. In a fully masked row that is inf - inf, so the source has NaN.
static bool subtractsFromMask(Expr term) {
  return anyPart(term, [](Expr part) {
    return part->is<arith::SubFOp>() && !part->operands[1]->isConstant() &&
           std::isinf(
               rewriteUp(part->operands[0], absorb)->number().value_or(0));
  });
}

/// The one axis of `set` that `index` uses, if its factor is 1 or -1.
static std::optional<unsigned> unitAxis(ExprPool &pool, AffineExpr index,
                                        AxisSet set) {
  set &= pool.index(index)->axes;
  if (!llvm::has_single_bit(set) ||
      std::abs(coefficientOf(index, llvm::countr_zero(set))) != 1)
    return std::nullopt;
  return llvm::countr_zero(set);
}

/// The old value of `axis`, once the axis stands for `index`, in which it has a
/// factor of 1 or -1.
static AffineExpr invert(AffineExpr index, unsigned axis) {
  AffineExpr own = getAffineDimExpr(axis, index.getContext());
  return coefficientOf(index, axis) > 0 ? own * 2 - index : index;
}

/// The extent of a dimension, if it is static or an axis of `stage` has it.
static OpFoldResult findExtent(const Stage &stage, Value array, unsigned dim) {
  OpBuilder unused(array.getContext());
  if (array.getDefiningOp<StageOp>() ||
      !cast<ShapedType>(array.getType()).isDynamicDim(dim))
    return extentOf(unused, array, dim);
  return findDimAmongAxes(stage, array, dim);
}

/// sum_r x[i + r - c] else 0  ->  sum_j (0 <= j - i + c < R ? x[j] : 0)
static Stage openWindow(const Stage &stage, const Combiner &combiner) {
  ExprPool &pool = *stage.pool;
  Expr term = stage.accumulators[0].term;
  for (Expr read : readsOf(term)) {
    auto fill = cast_or_null<TypedAttr>(read->attribute);
    if (!fill || !isMaskedOut(stage, combiner,
                              replacePart(term, read, pool.constant(fill))))
      continue;
    Stage opened = stage;
    Indices point = stage.identity();
    std::optional<unsigned> slid;
    bool inBounds = true;
    for (auto [dim, index] : llvm::enumerate(read->indices)) {
      OpFoldResult extent = findExtent(stage, read->source, dim);
      std::optional<unsigned> r = unitAxis(pool, index, stage.reductionAxes());
      if (extent && r && unitAxis(pool, index, stage.parallelAxes()) && !slid) {
        point[*r] = invert(index, *r);
        opened.axes[*r].extent = extent;
        slid = r;
        continue;
      }
      inBounds &=
          extent && both(unlessKnown(stage, index),
                         unlessKnown(stage, pool.symbol(extent) - 1 - index))
                        ->isBool(true);
    }
    if (!slid)
      continue;
    AffineExpr r = point[*slid];
    Expr inside = both(
        unlessKnown(opened, r),
        unlessKnown(opened, pool.symbol(stage.axes[*slid].extent) - 1 - r));
    // A convolution's window is a band too, but should get no remark.
    if (inside->is<arith::AndIOp>() &&
        (term != read || !llvm::has_single_bit(stage.reductionAxes())))
      continue;
    if (inBounds)
      term = replacePart(term, read, pool.read(read->source, read->indices));
    opened.accumulators[0].term =
        select(inside, substitute(term, point), combiner.identity());
    return opened;
  }
  return stage;
}

/// The triangle in which the terms count where `test >= 0`.
static Triangle reflect(const Stage &stage, const Combiner &combiner,
                        unsigned i, unsigned j, AffineExpr test, bool strict) {
  ExprPool &pool = *stage.pool;
  bool reversed = coefficientOf(test, j) > 0;
  AffineExpr column = pool.axis(j);
  if (reversed)
    column = pool.symbol(stage.axes[j].extent) - 1 - column;
  AffineExpr step =
      pool.simplify(test.replace(pool.axis(j), column) + pool.axis(j) + strict);
  Triangle triangle{stage, combiner, i, j, strict, reversed, step};
  triangle.term = triangle.at(triangle.expand(stage.accumulators[0].term),
                              invert(step, i), column);
  return triangle;
}

static bool usesIndices(StageOp op) {
  return llvm::any_of(
      std::array{&op.getMap(), &op.getPost()}, [&](Region *body) {
        return llvm::any_of(
            body->getArguments().take_front(op.getReductions().size()),
            [](Value index) { return !index.use_empty(); });
      });
}

/// Whether `term` may depend on an index, through elementwise stages and one
/// reduction. This lifts nothing, so it is quick along a residual stream.
static bool mayTestIndices(Expr term) {
  constexpr size_t maxSearched = 256;
  if (anyPart(term, [](Expr part) { return part->kind == ExprKind::Index; }))
    return true;
  // Each stage, with the count of reductions on the way to it.
  llvm::SetVector<std::pair<Operation *, unsigned>> found;
  auto reach = [&](Value array, unsigned reductions) {
    if (auto op = array.getDefiningOp<StageOp>())
      if (reductions += !op.getInits().empty(); reductions <= 1)
        found.insert({op, reductions});
  };
  for (Expr read : readsOf(term))
    reach(read->source, 0);
  for (size_t next = 0; next < std::min(found.size(), maxSearched); ++next) {
    auto [op, reductions] = found[next];
    if (usesIndices(cast<StageOp>(op)))
      return true;
    for (Value operand : op->getOperands())
      reach(operand, reductions);
  }
  return false;
}

llvm::Expected<SmallVector<Triangle, 2>>
refold::findTriangles(const Stage &source) {
  std::optional<Combiner> combiner;
  if (source.accumulators.size() == 1 && source.outputs.size() == 1)
    combiner = combinerOf(source);
  SmallVector<Triangle, 2> triangles;
  if (!combiner)
    return triangles;
  Stage stage = openWindow(source, *combiner);
  if (!mayTestIndices(stage.accumulators[0].term))
    return triangles;
  ExprPool &pool = *stage.pool;
  AxisSet parallel = stage.parallelAxes(), reduced = stage.reductionAxes();
  Expr term =
      expandAcross(stage, stage.accumulators[0].term, parallel, reduced);
  // The mask may also lie inside a sum that the term reads.
  DenseMap<Expr, Expr> summands;
  Exprs roots{term};
  for (Expr read : readsOf(term))
    if (Stage reader = stage; (read->axes & parallel) && (read->axes & reduced))
      if (auto sum = openSum(reader, read); sum && sum->init->number() == 0.0)
        roots.push_back(summands[read] =
                            expandAcross(stage, sum->term, parallel, reduced));
  auto outside = [&](AffineExpr test) {
    return replace(assumeNonNegative(term, -test - 1), [&](Expr part) {
      Expr summand = summands.lookup(part);
      return summand && rewriteUp(assumeNonNegative(summand, -test - 1), absorb)
                                ->number() == 0.0
                 ? pool.number(part->type, 0)
                 : nullptr;
    });
  };
  Indices tests;
  walk(roots, [&](Expr part) {
    if (AffineExpr index = matchNonNegative(part);
        index && (part->axes & parallel) && (part->axes & reduced) &&
        !(part->axes & ~stage.allAxes()))
      tests.append({index, -index - 1});
  });
  if (tests.empty())
    return triangles;

  StringRef reason =
      "the terms outside the mask still count, since they are not "
      "the identity of the reduction";
  for (AffineExpr test : tests) {
    if (!isMaskedOut(stage, *combiner, outside(test)))
      continue;
    std::optional<unsigned> i = unitAxis(pool, test, parallel);
    std::optional<unsigned> j = unitAxis(pool, test, reduced);
    if (!i || !j) {
      reason = "the edge of the mask is not a diagonal of two axes";
      continue;
    }
    // The edge itself may be a special case.
    if (anyPart(assumeNonNegative(term, test), [&](Expr part) {
          AffineExpr second = matchNonNegative(part);
          return second && part->uses(*i) && part->uses(*j) &&
                 pool.simplify(second + test) != 0;
        })) {
      reason = "the mask is a band, since a second diagonal cuts the triangle";
      continue;
    }
    for (bool strict : {false, true})
      triangles.push_back(reflect(stage, *combiner, *i, *j, test, strict));
    if (triangles[1].steps().first == 0)
      std::swap(triangles[0], triangles[1]);
    if (const Triangle &first = triangles[0];
        !unlessKnown(first.source, first.step - first.strict)->isBool(true) &&
        subtractsFromMask(outside(test)))
      return llvm::createStringError(
          "a row may have no terms, and its statistic would be infinite");
    return triangles;
  }
  return llvm::createStringError(reason);
}
