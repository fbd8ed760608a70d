//===- Chunks.cpp - Separable sums as one loop over chunks ----------------===//
//
// For each sum the loop carries the output. For each product of its term it
// carries a state, and the total decay so far, which the merge region needs.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Formula.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;
using namespace refold::scan;

/// Pads the reads that vary along `axes`.
static Expr pad(Expr value, AxisSet axes) {
  return replace(value, [&](Expr part) -> Expr {
    // The read that is not chosen may be out of bounds along any axis.
    if (part->kind == ExprKind::Gather && (part->axes & axes))
      if (Expr reads = spellAsReads(part))
        return pad(reads, ~AxisSet(0));
    return part->axes & axes ? padWithZeros(part) : nullptr;
  });
}

/// `decay` as a `type`. Each chunk multiplies the state by it, so its rounding
/// in a narrower type would add up.
static Expr widen(Expr decay, Type type) {
  if (decay->type == type ||
      !decay->is<arith::MulFOp, arith::DivFOp, math::ExpOp, math::Exp2Op,
                 math::PowFOp>())
    return convert(decay, type);
  return decay->pool->apply(
      *decay->name, type,
      llvm::map_to_vector(decay->operands,
                          [&](Expr operand) { return widen(operand, type); }));
}

namespace {
/// What the loop carries for one sum, as reads.
class Carried {
public:
  /// Takes the values of each of `plans` from the front of `values`.
  static std::vector<Carried> take(ArrayRef<Plan> plans, ValueRange values) {
    std::vector<Carried> all;
    for (const Plan &plan : plans) {
      auto next = [&] {
        return std::exchange(values, values.drop_front()).front();
      };
      auto read = [&](AxisSet axes) {
        return plan.pool().read(next(), plan.separator.domain.indicesOf(axes));
      };
      Carried own;
      for (const Product &product : plan.products) {
        if (auto shared =
                findSharedState(plans.take_front(all.size()), plan, product)) {
          own.states.push_back(substitute(
              all[shared->plan].states[shared->product], shared->point));
          own.decayed.push_back(nullptr);
          continue;
        }
        own.states.push_back(read(plan.stateAxes(product)));
        own.decayed.push_back(product.decays()
                                  ? read(decayAxes(plan, product))
                                  : convert(product.decay, plan.stateType));
      }
      own.output = next();
      all.push_back(own);
    }
    return all;
  }

  static AxisSet decayAxes(const Plan &plan, const Product &product) {
    return plan.stateAxes(product) & plan.separator.axesOf(product.decay);
  }

  /// `decayed` is null for a state that an earlier sum carries.
  Exprs states, decayed;
  Value output;
};

/// Creates the stages of one sum in one chunk.
class Chunk {
public:
  Chunk(OpBuilder &builder, const Plan &plan, LoopOp loop)
      : builder(builder), plan(plan), triangle(plan.triangle()),
        pool(plan.pool()), loop(loop), domain(plan.separator.domain),
        full(domain), offset(pool.symbol(loop.getOffset(0))),
        size(pool.symbol(loop.getSize(0))),
        zero(pool.number(plan.stateType, 0)) {
    for (unsigned axis : {triangle.i, triangle.j, plan.separator.between}) {
      domain.axes[axis].extent = loop.getSize(0);
      full.axes[axis].extent = builder.getIndexAttr(loop.getSteps()[0]);
    }
    // A source that multiplies halves has no use for all the bits of a state.
    if (Expr term = triangle.source.terms()[0];
        term->is<arith::MulFOp>() && llvm::all_of(term->operands, extendsHalf))
      domain.licence = domain.licence | Licence::Split;
    AffineExpr columns = pool.symbol(triangle.source.axes[triangle.j].extent);
    hasColumn = triangle.paddedAxes() & axisBit(triangle.j)
                    ? nonNegative(pool, columns - 1 - pool.axis(triangle.j))
                    : pool.boolean(true);
  }

  /// Creates the output with this chunk's rows.
  Value write(const Carried &carried) {
    AffineExpr first = offset;
    if (triangle.reversed)
      first = pool.symbol(loop.getExtents()[0]) - offset - size;
    auto offsets = llvm::map_to_vector(
        triangle.source.outputs[0].indices, [&](AffineExpr index) {
          return index == pool.axis(triangle.i)
                     ? OpFoldResult(
                           createIndex(builder, domain.loc, pool, first, {}))
                     : builder.getIndexAttr(0);
        });
    return AccumulateOp::create(builder, domain.loc, createRows(carried),
                                carried.output, offsets);
  }

  /// Appends the next values of the states that `carried` owns.
  void advance(const Carried &carried, SmallVectorImpl<Value> &next) {
    for (auto [product, state, decayed] :
         llvm::zip(plan.products, carried.states, carried.decayed)) {
      if (!decayed)
        continue;
      Expr decay = widen(product.decay, zero->type);
      if (product.decays())
        decay = domain.materialize(builder,
                                   select(hasPast(), at(decay, end(), before()),
                                          pool.number(zero->type, 1)));
      Exprs factors = llvm::map_to_vector<2>(
          product.right, [&](Expr factor) { return at(factor, end(), {}); });
      Expr guard = at(both(product.rightGuard, hasColumn), end(), {});
      Stage update = sum(state->axes,
                         (plan.summedAxes(product) & ~state->axes &
                          ~plan.separator.axesOf(product.left)) |
                             axisBit(triangle.j),
                         zero, group(factors, guard));
      update.outputs[0].value =
          plus(update.outputs[0].value, times(state, decay));
      next.push_back(update.build(builder).getResult(0));
      if (product.decays())
        next.push_back(domain.over(decayed->axes, times(decayed, decay))
                           .build(builder)
                           .getResult(0));
    }
  }

private:
  AffineExpr before() const { return offset - 1; }
  /// In a short last chunk this is no step, but its state is never read.
  AffineExpr end() { return offset + loop.getSteps()[0] - 1; }
  Expr hasPast() const { return nonNegative(pool, before()); }

  /// Whether the state of `product` holds any term. An empty one must not meet
  /// a NaN of the row.
  Expr hasTerms(const Product &product) {
    AffineExpr j = pool.axis(triangle.j);
    Expr guard = product.rightGuard;
    if (!guard->uses(triangle.j))
      return both(hasPast(), triangle.at(hasColumn, j, j * 0));
    auto step = [&](AffineExpr index) {
      return pool.apply<arith::IndexCastOp>(builder.getI64Type(),
                                            {pool.index(index)});
    };
    Expr never = pool.constant(builder.getI64IntegerAttr(INT64_MAX));
    Stage first = reductionOver(
        triangle.source, guard->axes & ~axisBit(triangle.j),
        axisBit(triangle.j),
        accumulateWith<arith::MinSIOp>(never, select(guard, step(j), never)));
    OpBuilder::InsertionGuard inLoop(builder);
    builder.setInsertionPoint(loop);
    return compare(arith::CmpIPredicate::sle, createRead(builder, first),
                   step(before()));
  }

  Value createRows(const Carried &carried) {
    AxisSet rows = triangle.source.parallelAxes();
    Expr past = zero;
    for (auto [product, state] : llvm::zip(plan.products, carried.states)) {
      Exprs factors = llvm::map_to_vector<2>(
          product.left, [&](Expr factor) { return at(factor, {}, before()); });
      AxisSet summed = plan.summedAxes(product) &
                       (state->axes | plan.separator.axesOf(product.left));
      Stage stage = sum(rows, summed, zero,
                        times(group(factors, pool.boolean(true)), state));
      Expr &total = stage.outputs[0].value;
      total =
          select(both(hasTerms(product), at(product.leftGuard, {}, before())),
                 total, zero);
      total = past == zero ? total : plus(total, past);
      past = createRead(builder, stage);
    }
    Expr counts =
        at(both(nonNegative(pool, triangle.test()), hasColumn), {}, {});
    Expr none = pool.number(plan.sumType(), 0);
    Expr term =
        times(select(counts, at(plan.weight, {}, {}), none),
              select(at(hasColumn, {}, {}), at(plan.rest, {}, {}), none));
    Stage stage = sum(rows, triangle.source.reductionAxes(),
                      convert(past, none->type), term);
    stage.outputs[0].indices = triangle.source.outputs[0].indices;
    return stage.build(builder).getResult(0);
  }

  /// Steps that run backwards still lie in a chunk as the source has them.
  AffineExpr stepOf(unsigned axis) const {
    return offset +
           (triangle.reversed ? size - 1 - pool.axis(axis) : pool.axis(axis));
  }

  /// `value` at the steps `i` and `j`. A null step ranges over the chunk.
  Expr at(Expr value, AffineExpr i, AffineExpr j) {
    unsigned between = plan.separator.between;
    Indices point = domain.identity();
    point[triangle.i] = i ? i : stepOf(triangle.i);
    point[triangle.j] = j ? j : stepOf(triangle.j);
    point[between] = point[between] + offset;
    AxisSet unsure = triangle.paddedAxes() | axisBit(between) |
                     (i ? axisBit(triangle.i) : 0) |
                     (j ? axisBit(triangle.j) : 0);
    return replace(
        substitute(pad(value, unsure), point), [&](Expr part) -> Expr {
          if (AffineExpr index = matchNonNegative(part))
            return unlessKnown(full, index);
          if (isHeavy(part) && isInvariant(part)) {
            OpBuilder::InsertionGuard guard(builder);
            builder.setInsertionPoint(loop);
            return full.materialize(builder, part);
          }
          if (part->kind != ExprKind::Argument)
            return nullptr;
          auto [accumulator, reduced] = plan.separator.inners[part->position];
          Expr term = at(accumulator.term, i, j);
          accumulator.term = share(term, term->axes | reduced);
          Stage inner = reductionOver(domain, term->axes & ~reduced, reduced,
                                      accumulator);
          return createRead(builder, inner);
        });
  }

  /// A fixed decay is the same in every chunk.
  bool isInvariant(Expr value) const {
    return !anyPart(value, [&](Expr part) {
      return part->kind == ExprKind::Argument ||
             llvm::any_of(part->indices, [&](AffineExpr index) {
               return coefficientOf(index, offset) != 0 ||
                      (hasSymbols(size) && coefficientOf(index, size) != 0);
             });
    });
  }

  /// Stores the parts of `term` that repeat along some of `axes`.
  Expr share(Expr term, AxisSet axes) {
    return replace(term, [&](Expr part) -> Expr {
      if (part->isLeaf() || !isa<FloatType>(part->type))
        return part;
      // A matrix unit widens and multiplies at once, so keep those together.
      if (part->axes == axes || part->is<arith::ExtFOp>())
        return nullptr;
      return domain.materialize(builder, share(part, part->axes));
    });
  }

  Stage sum(AxisSet kept, AxisSet reduced, Expr init, Expr term) {
    return reductionOver(
        domain, kept, reduced,
        accumulateWith<arith::AddFOp>(init, share(term, kept | reduced)));
  }

  /// The product of `factors`, regrouped into two operands so that it is a
  /// contraction. Both are zero where `guard` fails.
  Expr group(Exprs factors, Expr guard) {
    auto isSmaller = [&](Expr a, Expr b) {
      return volumeOf(domain, a->axes) < volumeOf(domain, b->axes);
    };
    for (Expr &factor : factors)
      factor = convert(factor, zero->type);
    factors.resize(std::max<size_t>(factors.size(), 2),
                   pool.number(zero->type, 1));
    while (factors.size() > 2) {
      Expr *smallest = llvm::min_element(factors, isSmaller),
           factor = *smallest;
      factors.erase(smallest);
      Expr &host = *llvm::min_element(factors, [&](Expr a, Expr b) {
        return volumeOf(domain, a->axes | factor->axes) <
               volumeOf(domain, b->axes | factor->axes);
      });
      host = times(host, factor);
    }
    return times(select(guard, factors[0], zero),
                 select(guard, factors[1], zero));
  }

  OpBuilder &builder;
  const Plan &plan;
  const Triangle &triangle;
  ExprPool &pool;
  LoopOp loop;
  /// The domain of this chunk, and of one that is not cut short.
  Stage domain, full;
  AffineExpr offset, size;
  Expr zero;

  /// Whether the source has a term for step j.
  Expr hasColumn;
};
} // namespace

static OpFoldResult createSteps(OpBuilder &builder, const Triangle &triangle) {
  ExprPool &pool = triangle.pool();
  AffineExpr count = pool.simplify(triangle.steps().second + 1);
  for (unsigned axis : {triangle.i, triangle.j})
    if (OpFoldResult extent = triangle.source.axes[axis].extent;
        pool.symbol(extent) == count)
      return extent;
  Expr steps =
      pool.apply<arith::MaxSIOp>({pool.index(count), pool.index(count * 0)});
  return getAsOpFoldResult(createScalar(builder, triangle.source.loc, steps));
}

static void createInits(OpBuilder &builder, ArrayRef<Plan> earlier,
                        const Plan &plan, OpFoldResult steps,
                        SmallVectorImpl<Value> &inits) {
  const Stage &domain = plan.separator.domain;
  auto fill = [&](AxisSet axes, double value) {
    inits.push_back(domain.over(axes, plan.pool().number(plan.stateType, value))
                        .build(builder)
                        .getResult(0));
  };
  for (const Product &product : plan.products) {
    if (findSharedState(earlier, plan, product))
      continue;
    fill(plan.stateAxes(product), 0);
    if (product.decays())
      fill(Carried::decayAxes(plan, product), 1);
  }
  auto shape = llvm::map_to_vector(
      domain.outputs[0].indices, [&](AffineExpr index) -> OpFoldResult {
        if (!asAxis(index))
          return builder.getIndexAttr(1);
        return asAxis(index) == plan.triangle().i
                   ? steps
                   : domain.axes[*asAxis(index)].extent;
      });
  inits.push_back(
      tensor::EmptyOp::create(builder, domain.loc, shape, plan.sumType()));
}

static void createMerge(OpBuilder &builder, ArrayRef<Plan> plans, LoopOp loop) {
  auto [earlier, later] = loop.createMerge(builder);
  SmallVector<Value> merged;
  for (auto [plan, first, second] : llvm::zip(
           plans, Carried::take(plans, earlier), Carried::take(plans, later))) {
    auto store = [&](Expr value) {
      merged.push_back(
          plan.separator.domain.materialize(builder, value)->source);
    };
    for (auto [number, product] : llvm::enumerate(plan.products)) {
      if (!first.decayed[number])
        continue;
      store(plus(times(first.states[number], second.decayed[number]),
                 second.states[number]));
      if (product.decays())
        store(times(first.decayed[number], second.decayed[number]));
    }
    merged.push_back(first.output);
  }
  YieldOp::create(builder, loop.getLoc(), merged);
}

void scan::buildChunks(PatternRewriter &rewriter, ArrayRef<Plan> plans,
                       int64_t chunk) {
  OpFoldResult steps = createSteps(rewriter, plans[0].triangle());
  SmallVector<Value> inits, next, results;
  for (auto [position, plan] : llvm::enumerate(plans))
    createInits(rewriter, plans.take_front(position), plan, steps, inits);
  auto loop = LoopOp::create(rewriter, plans[0].op->getLoc(), steps, chunk,
                             /*parallel=*/false, inits);
  rewriter.setInsertionPointToEnd(loop.getBody());
  // The states go last, so that they can be updated in place.
  std::vector<Carried> carried = Carried::take(plans, loop.getCarried());
  SmallVector<Value> outputs;
  for (auto [plan, own] : llvm::zip(plans, carried))
    outputs.push_back(Chunk(rewriter, plan, loop).write(own));
  for (auto [plan, own, output] : llvm::zip(plans, carried, outputs)) {
    Chunk(rewriter, plan, loop).advance(own, next);
    next.push_back(output);
  }
  YieldOp::create(rewriter, loop.getLoc(), next);
  createMerge(rewriter, plans, loop);

  rewriter.setInsertionPointAfter(loop);
  for (auto [plan, own] :
       llvm::zip(plans, Carried::take(plans, loop.getResults()))) {
    const Triangle &triangle = plan.triangle();
    Expr total =
        plan.pool().read(own.output, triangle.source.outputs[0].indices);
    if (!unlessKnown(triangle.source, triangle.step)->isBool(true))
      total = pad(total, axisBit(triangle.i));
    total = triangle.at(total,
                        triangle.reversed
                            ? plan.pool().symbol(steps) - 1 - triangle.step
                            : triangle.step,
                        plan.pool().axis(triangle.j));
    Value result = createResult(rewriter, plan, total,
                                plan.pool().number(triangle.term->type, 0));
    results.push_back(castTo(rewriter, result, plan.op->getResultTypes()[0]));
  }
  // One sum may scale another, and may have stood after the readers of another.
  for (auto [plan, result] : llvm::zip(plans, results))
    rewriter.replaceOp(plan.op, result);
  restoreOrder(loop->getBlock());
}
