//===- Combiners.h - The algebraic laws of reductions -----------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_COMBINERS_H
#define REFOLD_ANALYSIS_COMBINERS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// The reduction kind of `op`, if it is associative and commutative.
std::optional<arith::AtomicRMWKind> combiningKindOf(OperationName op);

TypedAttr identityOf(arith::AtomicRMWKind kind, Type type);

/// A combiner is the function with which a reduction adds a term to its
/// accumulator. This type holds one that is an associative and commutative op.
struct Combiner {
  arith::AtomicRMWKind kind;
  /// Whether the order of terms changes the rounding.
  bool rounds;
  /// The op, on arguments 0 and 1.
  Expr op;

  Expr operator()(Expr left, Expr right) const {
    return bind(op, {left, right});
  }
  Expr identity() const;
  /// This reduction, as the only accumulator of a stage.
  Accumulator accumulate(Expr init, Expr term) const {
    return {init, term, op};
  }
};

/// `combiner` on f64, if it is a sum or a product of f32. Otherwise unchanged.
Combiner widened(Combiner combiner);

/// The outermost op of `step` as a combiner, whatever its operands are.
std::optional<Combiner> lawOf(Expr step);

/// The combiner of an accumulator that sees only its own value and term.
std::optional<Combiner> combinerOf(const Stage &stage,
                                   unsigned accumulator = 0);

/// The combiner of a scan of one value.
std::optional<Combiner> combinerOf(ExprPool &pool, ScanOp scan);

/// The next position of the pair (extreme, its position), whose first combiner
/// is `extreme`. NaN wins, and so does the least position among equals. Null
/// unless `extreme` is a maximum or minimum that is signed and keeps a NaN.
Expr choosePosition(const Combiner &extreme, Expr best, Expr at, Expr value,
                    Expr position);

/// The start from which `accumulator` leaves any term as it is. Null unless it
/// has a combiner of its own, or is part of a tuple that is associative and
/// commutative. If all have one, their `combine` also joins partial totals.
Expr identityOf(const Stage &stage, unsigned accumulator);

/// Whether the stage may take its terms in any order.
bool mayReorder(const Stage &stage);

/// `OpT` as the combiner of a stage's only accumulator.
template <typename OpT>
Accumulator accumulateWith(Expr init, Expr term) {
  ExprPool &pool = *term->pool;
  return {init, term,
          pool.apply<OpT>(
              {pool.argument(0, term->type), pool.argument(1, term->type)})};
}

/// The stage that reduces `accumulator` over the axes `reduced` of `domain`,
/// for each point of the axes `kept`.
Stage reductionOver(const Stage &domain, AxisSet kept, AxisSet reduced,
                    Accumulator accumulator);

/// The stage for whether `condition` holds anywhere along `reduced`.
Stage anyOver(const Stage &domain, AxisSet kept, AxisSet reduced,
              Expr condition);

/// The term of `stage` if that is one sum of floats, and otherwise null.
Expr summandOf(const Stage &stage);

/// Whether `stage` sums terms that are f64 in the source, and not just widened.
/// No wider accumulator exists for those, so the error grows with the length.
bool sumsDoubles(const Stage &stage);

} // namespace refold

#endif // REFOLD_ANALYSIS_COMBINERS_H
