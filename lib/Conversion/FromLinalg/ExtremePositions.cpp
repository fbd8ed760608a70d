//===- ExtremePositions.cpp - JAX's argmax as a known combiner ------------===//
//
// JAX keeps the NaN that it has seen first, so its combiner does not commute.
// But where the positions ascend, that is the NaN with the least position.
//
//===----------------------------------------------------------------------===//

#include "Import.h"
#include "refold/Analysis/Combiners.h"

using namespace refold;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

/// (m, p), (x, i)  ->  (m wins ? m : x, m wins || (m == x && p < i) ? p : i)
static Exprs spellAsJax(ArrayRef<Expr> arguments, bool greatest) {
  Expr best = arguments[0], at = arguments[1], value = arguments[2],
       position = arguments[3], wins, ties;
  if (isa<FloatType>(best->type)) {
    wins = either(compare(greatest ? CmpFPredicate::OGT : CmpFPredicate::OLT,
                          best, value),
                  compare(CmpFPredicate::UNE, best, best));
    ties = compare(CmpFPredicate::OEQ, best, value);
  } else {
    wins = compare(greatest ? CmpIPredicate::sgt : CmpIPredicate::slt, best,
                   value);
    ties = compare(CmpIPredicate::eq, best, value);
  }
  Expr stays =
      either(wins, both(ties, compare(CmpIPredicate::slt, at, position)));
  return {select(wins, best, value), select(stays, at, position)};
}

static Expr extremeOf(Expr best, Expr value, bool greatest) {
  ExprPool &pool = *best->pool;
  if (isa<FloatType>(best->type))
    return greatest ? pool.apply<arith::MaximumFOp>({best, value})
                    : pool.apply<arith::MinimumFOp>({best, value});
  return greatest ? pool.apply<arith::MaxSIOp>({best, value})
                  : pool.apply<arith::MinSIOp>({best, value});
}

static LogicalResult normalizeCombiner(StageOp op, Stage &stage,
                                       PatternRewriter &rewriter) {
  if (stage.accumulators.size() != 2)
    return failure();
  ExprPool &pool = *stage.pool;
  Accumulator &best = stage.accumulators[0], &at = stage.accumulators[1];
  Type type = best.init->type, counter = at.init->type;
  if (!type.isIntOrFloat() || !counter.isInteger() || best.term->type != type ||
      at.term->type != counter)
    return failure();
  Exprs arguments{pool.argument(0, type), pool.argument(1, counter),
                  pool.argument(2, type), pool.argument(3, counter)},
      given{best.combine, at.combine};
  bool greatest = given == spellAsJax(arguments, /*greatest=*/true);
  if (!greatest && given != spellAsJax(arguments, /*greatest=*/false))
    return failure();

  if (isa<FloatType>(type)) {
    if (anyPart(stage.values(), [&](Expr e) { return e == arguments[0]; }))
      return rewriter.notifyMatchFailure(op, "a zero might change its sign");
    if (std::isnan(best.init->number().value_or(NAN)))
      return rewriter.notifyMatchFailure(op, "it may start from NaN");
    AxisSet bounded = 0, reduced = stage.reductionAxes();
    AffineExpr position = asLinear(at.term, stage, bounded);
    if (!position || !llvm::has_single_bit(reduced) ||
        coefficientOf(position, llvm::countr_zero(reduced)) <= 0)
      return rewriter.notifyMatchFailure(op, "its positions may not ascend");
    assertNarrowExtents(rewriter, stage, bounded);
  }
  best.combine = extremeOf(arguments[0], arguments[2], greatest);
  at.combine = choosePosition(*lawOf(best.combine), arguments[0], arguments[1],
                              arguments[2], arguments[3]);
  stage.replace(rewriter, op);
  return success();
}

void refold::populateExtremePositionPatterns(RewritePatternSet &patterns) {
  patterns.add<OnStage<normalizeCombiner>>(patterns.getContext());
}
