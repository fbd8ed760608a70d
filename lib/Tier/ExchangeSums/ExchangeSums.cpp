//===- ExchangeSums.cpp - Reusing a sum that exists -----------------------===//
//
// If a does not depend on j,
//
//   sum_j w(j) (sum_d a(d) b(j, d))  =  sum_d a(d) (sum_j w(j) b(j, d))
//
// The right side is far cheaper if the program has its inner sum anyway. In the
// gradient of attention, w is a row of the weights, a is the gradient of the
// output, and b holds the values. The inner sum is then the output itself.
//
// The marginals of a square are its sums along different axes. The gradient of
// a gate g in exp(g_i - g_j) is a running sum of the rows' less the columns'.
// Each term is in both, so its rounding to a half cancels with it. Marginals of
// rounded terms are therefore exchanged only for sums that run by chunks, which
// round no term, and a marginal that stays loses its roundings too.
//
//===----------------------------------------------------------------------===//

#include "../PrefixScan/PrefixScan.h"
#include "refold/Analysis/AxisClasses.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Formula.h"
#include "refold/Analysis/IndexTests.h"
#include "refold/Analysis/Separability.h"
#include "refold/Analysis/Squares.h"
#include "refold/Dialect/Refold/Neighbours.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Dialect/Refold/StepLoop.h"
#include "refold/Tier/Tier.h"

using namespace refold;

namespace {
/// A term as `scale` times `factors`, which is 0 where one of `masks` fails.
struct Term {
  /// Takes apart whatever varies along `axes`, and ignores how it is rounded.
  Term(Expr value, AxisSet axes) : axes(axes) {
    add(value, false);
    // A mask says nothing if another factor is 0 outside it.
    llvm::erase_if(masks, [&](Expr mask) {
      return llvm::any_of(factors, [&](Factor factor) {
        return !factor.divides &&
               assume(factor.value, negate(mask))->number() == 0.0;
      });
    });
  }

  /// Removes `factor`, and says whether it was there.
  bool cancel(Factor factor) {
    auto *found = llvm::find_if(factors, [&](Factor own) {
      return uncast(own.value) == uncast(factor.value) &&
             own.divides == factor.divides;
    });
    if (found == factors.end())
      return false;
    factors.erase(found);
    return true;
  }

  double scale = 1;
  SmallVector<Factor> factors;
  Exprs masks;

private:
  void add(Expr value, bool divides) {
    // A shared part is added once for each use.
    constexpr size_t mostFactors = 32;
    ArrayRef<Expr> operands = value->operands;
    bool splits = (value->axes & axes) && !uncast(value)->isLeaf() &&
                  factors.size() <= mostFactors;
    if (double number = value->number().value_or(0); std::isnormal(number)) {
      scale *= divides ? 1 / number : number;
    } else if (splits && (isCast(value) || value->is<arith::NegFOp>())) {
      scale *= isCast(value) ? 1 : -1;
      add(operands[0], divides);
    } else if (splits && value->is<arith::MulFOp, arith::DivFOp>()) {
      add(operands[0], divides);
      add(operands[1], divides != value->is<arith::DivFOp>());
    } else if (!splits || divides || !addMasked(value)) {
      factors.push_back({value, divides});
    }
  }

  bool addMasked(Expr value) {
    ArrayRef<Expr> operands = value->operands;
    Expr mask = nullptr;
    if (value->is<arith::UIToFPOp>() && operands[0]->type.isInteger(1))
      mask = operands[0];
    for (unsigned arm : {1, 2})
      if (!mask && value->is<arith::SelectOp>() &&
          operands[3 - arm]->number() == 0.0) {
        mask = arm == 1 ? operands[0] : negate(operands[0]);
        add(operands[arm], false);
      }
    if (mask && !llvm::is_contained(masks, mask))
      masks.push_back(mask);
    return mask;
  }

  AxisSet axes;
};

/// A sum of `term`, in which the factor `product` is the sum of `a * b` over
/// the axes `inner`. `domain` has those too.
struct Opened {
  Stage domain;
  Expr term, product, a, b;
  AxisSet inner;
};

/// The sum `op`, as `rest` times the sum of `a * existing` over the inner axes.
struct Exchange {
  StageOp op, existing;
  Stage stage;
  Opened sum;
  /// Where the axes of `existing` lie in the domain of `sum`.
  Indices point;
  /// The axes j.
  AxisSet summed;
  Term rest;
};
} // namespace

/// The term of `stage`, if that is one sum that starts from 0 and is at most
/// rounded at its end.
static Expr plainSummandOf(const Stage &stage) {
  Expr term = summandOf(stage);
  return term && stage.outputs.size() == 1 &&
                 stage.inits()[0]->number() == 0.0 &&
                 uncast(stage.values()[0])->kind == ExprKind::Argument
             ? term
             : nullptr;
}

/// Where the axes of `other`, whose term is `term`, lie in the domain of `sum`.
static std::optional<Indices> matchAxes(const Opened &sum, const Stage &other,
                                        Expr term) {
  Indices point(other.axes.size());
  matchAxesByReads(term, {sum.term, sum.b}, point);
  for (auto [axis, index] : llvm::zip(other.axes, point))
    if (!index || llvm::count(point, index) > 1 ||
        sum.domain.axes[*asAxis(index)].extent != axis.extent)
      return std::nullopt;
  return point;
}

/// Whether `term` divides by `value`, and so is not finite where that is 0.
static bool dividesBy(const Term &term, Expr value) {
  auto open = [](Expr part) { return expand(part, [](Expr) { return true; }); };
  return llvm::any_of(term.factors, [&](Factor factor) {
    return Term(open(factor.value), ~AxisSet(0))
        .cancel({open(value), /*divides=*/!factor.divides});
  });
}

/// `ours` over `theirs`, if what is left does not vary along `axes`. A factor
/// of `theirs` alone could give 0 / 0, and such a divisor could give 0 * inf.
static std::optional<Term> divideTerms(Term ours, Term theirs, AxisSet axes) {
  llvm::erase_if(theirs.factors,
                 [&](Factor factor) { return ours.cancel(factor); });
  for (Factor factor : theirs.factors) {
    if (!factor.divides || !dividesBy(ours, factor.value))
      return std::nullopt;
    ours.factors.push_back({factor.value});
  }
  for (Expr mask : theirs.masks) {
    if (!llvm::is_contained(ours.masks, mask))
      return std::nullopt;
    llvm::erase(ours.masks, mask);
  }
  ours.scale /= theirs.scale;
  auto varies = [&](Expr part) { return part->axes & axes; };
  if (llvm::any_of(ours.masks, varies) ||
      llvm::any_of(ours.factors,
                   [&](Factor factor) { return varies(factor.value); }))
    return std::nullopt;
  return ours;
}

/// The precision of the narrowest float in `roots`, apart from reads of the
/// tensor that `shared` reads.
static unsigned fewestBits(ArrayRef<Expr> roots, Expr shared) {
  unsigned bits = UINT_MAX;
  walk(roots, [&](Expr part) {
    if (auto type = dyn_cast<FloatType>(part->type);
        type && part->source != shared->source)
      bits = std::min(bits, type.getFPMantissaWidth());
  });
  return bits;
}

/// The result of `op`, or a tensor that is assumed to hold it.
static Value savedResultOf(StageOp op) {
  for (Operation *user : op->getUsers())
    if (auto promise = dyn_cast<AssumeEqualOp>(user);
        promise && promise.getFormula() == op.getResult(0) &&
        promise->getBlock() == op->getBlock())
      return promise.getSaved();
  return op.getResult(0);
}

/// Creates the sum of `a * total` over the inner axes. If it `rounds`, it does
/// so like the product.
///
/// If one weight is 1 and the others are 0, the gradient of a softmax subtracts
/// that sum from one of the products. With the same order of terms, it gets 0.
static Expr createOuterSum(RewriterBase &rewriter, const Opened &sum,
                           Expr total, bool rounds) {
  Expr product = uncast(sum.product),
       term = times(sum.a, convert(total, sum.a->type));
  Stage stage = reductionOver(
      sum.domain, term->axes & ~sum.inner, sum.inner,
      accumulateWith<arith::AddFOp>(term->pool->number(term->type, 0), term));
  if (!rounds)
    return createRead(rewriter, stage);
  StageOp op = producerOf(product);
  if (!isCast(sum.a)) {
    stage.pinned = true;
    rewriter.modifyOpInPlace(op, [&] { op.setPinned(true); });
  }
  stage.outputs[0].value = Stage(*term->pool, op).values()[0];
  return replacePart(sum.product, product, createRead(rewriter, stage));
}

/// Regroups `op` around `existing`, if that sums b with the same weights.
static FailureOr<Exchange> planExchange(PatternRewriter &rewriter, StageOp op,
                                        const Stage &stage, const Opened &sum,
                                        StageOp existing, Squares &squares) {
  const Stage &other = squares.stageOf(existing);
  Expr term = plainSummandOf(other);
  std::optional<Indices> point =
      term ? matchAxes(sum, other, term = squares.expand(term)) : std::nullopt;
  if (!point)
    return failure();
  AxisSet summed = 0;
  for (auto [axis, index] : llvm::zip(other.axes, *point))
    summed |= axis.reduces ? axisBit(*asAxis(index)) : 0;
  if ((summed & ~stage.reductionAxes()) || (sum.a->axes & summed))
    return failure();

  Term ours(sum.term, summed), theirs(substitute(term, *point), summed);
  if (!ours.cancel({sum.product}) || !theirs.cancel({sum.b}))
    return failure();
  std::optional<Term> rest = divideTerms(ours, theirs, summed | sum.inner);
  if (!rest || fewestBits({term, other.values()[0]}, uncast(sum.b)) <
                   fewestBits({sum.term, sum.a}, uncast(sum.b)))
    return failure();
  if (Operation *maker = savedResultOf(existing).getDefiningOp();
      maker && maker->getBlock() == op->getBlock() &&
      usersOf(op, [&](Operation *user) {
        return user->isBeforeInBlock(maker);
      }).contains(maker))
    return rewriter.notifyMatchFailure(
        op, "the sum that it could reuse needs its result");
  return Exchange{op, existing, stage, sum, *point, summed, *rest};
}

static void buildExchange(PatternRewriter &rewriter, Exchange plan,
                          bool rounds) {
  auto &[op, existing, stage, sum, point, summed, rest] = plan;
  ExprPool &pool = *stage.pool;
  rewriter.setInsertionPoint(op);
  Expr total = substitute(pool.read(savedResultOf(existing),
                                    Stage(pool, existing).outputs[0].indices),
                          point);
  total = expand(total,
                 [](Expr read) { return uncast(inlineRead(read))->isRead(); });
  rest.factors.push_back({createOuterSum(rewriter, sum, total, rounds)});
  Type type = sum.term->type;
  rest.factors.push_back({pool.number(type, rest.scale)});
  Expr &value = stage.accumulators[0].term = multiply(pool, rest.factors, type);
  for (Expr mask : rest.masks)
    value = select(mask, value, pool.number(type, 0));
  // Building drops an axis of extent 1.
  for (AffineExpr axis : stage.indicesOf(summed))
    stage.axes[*asAxis(axis)].extent = rewriter.getIndexAttr(1);
  Block *block = op->getBlock();
  stage.replace(rewriter, op);
  restoreOrder(block);
}

/// Each way to see a factor of `term` as a sum of a * b.
static SmallVector<Opened, 0> openProducts(const Stage &stage, Expr term,
                                           Squares &squares) {
  SmallVector<Opened, 0> ways;
  for (Factor factor : Term(term, stage.reductionAxes()).factors) {
    Expr read = uncast(factor.value);
    if (factor.divides || !isWhole(stage, read) || !squares.find(read->source))
      continue;
    const Stage &product = squares.stageOf(producerOf(read));
    Expr ab = plainSummandOf(product);
    Stage domain = stage;
    Indices place = joinAxes(domain, product, read);
    if (!ab || !ab->is<arith::MulFOp>() || domain.axes.size() > maxAxes)
      continue;
    for (auto [a, b] : llvm::zip(ab->operands, llvm::reverse(ab->operands)))
      if (uncast(b)->isRead())
        ways.push_back({domain, term, factor.value, substitute(a, place),
                        substitute(b, place),
                        domain.allAxes() & ~stage.allAxes()});
  }
  return ways;
}

static bool anySum(StageOp) { return true; }

/// The first way to regroup `op` around a sum that it `mayReuse`.
static FailureOr<Exchange> findExchange(PatternRewriter &rewriter, StageOp op,
                                        Squares &squares,
                                        function_ref<bool(StageOp)> mayReuse) {
  Stage stage = squares.stageOf(op);
  Expr term = summandOf(stage);
  if (!term || stage.pinned || isInAlgorithm(op))
    return failure();
  for (const Opened &sum : openProducts(stage, squares.expand(term), squares))
    for (Operation *user : uncast(sum.b)->source.getUsers())
      if (auto existing = dyn_cast<StageOp>(user);
          existing && existing != op && user->getBlock() == op->getBlock())
        if (FailureOr<Exchange> plan =
                planExchange(rewriter, op, stage, sum, existing, squares);
            succeeded(plan) && mayReuse(existing))
          return plan;
  return failure();
}

/// The tensor whose elements `value` takes, up to casts and constant factors.
static Value elementsOf(Expr value) {
  value = uncast(value);
  if (value->isRead()) {
    Expr made = lookThrough(value);
    Value origin = made ? elementsOf(made) : Value();
    return origin ? origin : value->source;
  }
  if (value->is<arith::NegFOp>())
    return elementsOf(value->operands[0]);
  if (value->is<arith::MulFOp>())
    for (unsigned side : {0, 1})
      if (value->operands[side]->number())
        return elementsOf(value->operands[1 - side]);
  return nullptr;
}

/// The sums that have the same terms as `op`, itself included.
static SmallVector<StageOp> findMarginals(StageOp op, Squares &squares) {
  Value terms = elementsOf(summandOf(squares.stageOf(op)));
  if (!terms)
    return {op};
  SmallVector<StageOp> marginals;
  for (Operation *user : usersOf(terms.getDefiningOp(), isElementwise))
    if (auto other = dyn_cast<StageOp>(user))
      if (Expr term = summandOf(squares.stageOf(other));
          term && elementsOf(term) == terms)
        marginals.push_back(other);
  return marginals;
}

static unsigned bitsOf(Type type) {
  auto real = dyn_cast<FloatType>(getElementTypeOrSelf(type));
  return real ? real.getFPMantissaWidth() : UINT_MAX;
}

/// Whether `term` is rounded to fewer bits than the result of `sum` keeps.
static bool roundsOnlyTerms(Operation *sum, Expr term) {
  unsigned kept = bitsOf(sum->getResult(0).getType());
  if (sum->hasOneUse() && isElementwise(*sum->user_begin()))
    kept = std::min(kept, bitsOf(sum->user_begin()->getResult(0).getType()));
  return anyPart(term, [&](Expr part) {
    return part->axes == term->axes && bitsOf(part->type) < kept;
  });
}

/// ext(trunc(x))  ->  x      throughout `term`
static Expr unround(Expr term) {
  return replace(term, [](Expr part) -> Expr {
    return part->is<arith::ExtFOp>() && uncast(part)->type == part->type
               ? unround(uncast(part))
               : nullptr;
  });
}

namespace {
struct ExchangeSums : StagePattern {
  ExchangeSums(MLIRContext *context, const TierOptions &options,
               TargetAttr target)
      : StagePattern(context), options(options), target(target) {
    setDebugName("a sum over a square follows from a sum that exists");
    addDebugLabels(explainedLabel);
  }

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    if (!summandOf(stage))
      return failure();
    Squares squares(*stage.pool);
    FailureOr<Exchange> plan = findExchange(rewriter, op, squares, anySum);
    if (failed(plan))
      return failure();
    bool rounds = true;
    if (roundsOnlyTerms(op, plan->sum.term)) {
      if (SmallVector<StageOp> marginals = findMarginals(op, squares);
          marginals.size() > 1)
        return exchangeMarginals(rewriter, op, marginals, squares);
      rounds = !scan::willRunByChunks(plan->existing, op, options, target);
    }
    buildExchange(rewriter, *plan, rounds);
    return success();
  }

  /// Exchanges those that can be, and takes the roundings out of the others.
  LogicalResult exchangeMarginals(PatternRewriter &rewriter, StageOp op,
                                  ArrayRef<StageOp> marginals,
                                  Squares &squares) const {
    SmallVector<StageOp> leaving =
        llvm::filter_to_vector(marginals, [&](StageOp marginal) {
          return succeeded(findExchange(rewriter, marginal, squares, anySum));
        });
    auto roundsNothing = [&](StageOp sum) {
      return savedResultOf(sum) == sum.getResult(0) &&
             !isCast(squares.stageOf(sum).values()[0]) &&
             scan::willRunByChunks(sum, leaving, options, target);
    };
    auto decline = [&] {
      return rewriter.notifyMatchFailure(
          op, "another sum has the same terms, and their rounding would no "
              "longer cancel");
    };
    std::vector<Exchange> plans;
    std::vector<std::pair<StageOp, Stage>> staying;
    for (StageOp marginal : marginals) {
      if (llvm::is_contained(leaving, marginal)) {
        FailureOr<Exchange> plan =
            findExchange(rewriter, marginal, squares, roundsNothing);
        if (failed(plan))
          return decline();
        plans.push_back(*plan);
        continue;
      }
      Stage stage = squares.stageOf(marginal);
      Expr &term = stage.accumulators[0].term;
      term = unround(squares.expand(term));
      if (stage.pinned || roundsOnlyTerms(marginal, term))
        return decline();
      staying.emplace_back(marginal, stage);
    }
    for (auto &[marginal, stage] : staying) {
      rewriter.setInsertionPoint(marginal);
      stage.replace(rewriter, marginal);
    }
    for (const Exchange &plan : plans)
      buildExchange(rewriter, plan, /*rounds=*/false);
    return success();
  }

  TierOptions options;
  TargetAttr target;
};
} // namespace

TierMember refold::exchangeSumsMember() {
  return {.name = "exchange-sums",
          .enabled = std::mem_fn(&TierOptions::exchangeSums),
          .patterns =
              [](RewritePatternSet &patterns, const TierOptions &options,
                 TargetAttr target) {
                patterns.add<ExchangeSums>(patterns.getContext(), options,
                                           target);
              },
          .keepsAssumptions = true};
}
