//===- Facts.h - What holds at the points of a nest -------------*- C++ -*-===//

#ifndef REFOLD_LIB_CONVERSION_FROMLOOPS_FACTS_H
#define REFOLD_LIB_CONVERSION_FROMLOOPS_FACTS_H

#include "refold/Analysis/IndexTests.h"

namespace refold::loops {

/// A reduction may need two axes for each loop.
constexpr unsigned maxDepth = maxAxes / 2;

/// The points of a box at which `guard` holds. Axis `a` counts the iterations
/// of the loop at depth `a`. An extent may be negative.
struct Domain {
  Indices extents;
  Expr guard;

  unsigned rank() const { return extents.size(); }
  Domain where(Expr condition) const {
    return {extents, both(guard, condition)};
  }
  Domain box() const { return {extents, guard->pool->boolean(true)}; }
};

Expr literal(ExprPool &pool, int64_t value);
Expr plus(Expr left, Expr right);
Expr minus(Expr left, Expr right);
Expr times(Expr left, int64_t factor);
/// `index >= 0`, for an index that need not be linear.
Expr atLeastZero(Expr index);
Expr isZero(Expr index);
/// `0 <= index < extent`
Expr isWithin(Expr index, AffineExpr extent);
Expr isWithin(ExprPool &pool, ArrayRef<Expr> point,
              ArrayRef<AffineExpr> extents);
Expr isNonEmpty(ExprPool &pool, ArrayRef<AffineExpr> extents);
/// The linear form of `index`, or null.
AffineExpr asAffine(Expr index);

Exprs asExprs(ExprPool &pool, ArrayRef<AffineExpr> indices);
/// Each axis of a box, or 0 where its extent is 1.
Exprs pointOf(ExprPool &pool, ArrayRef<AffineExpr> extents);
/// Replaces axis `a` with `point[a]`, which need not be linear.
Expr evaluateAt(Expr value, ArrayRef<Expr> point);
/// The greatest value of `index` in a box that is not empty.
AffineExpr greatestOf(ExprPool &pool, AffineExpr index,
                      ArrayRef<AffineExpr> extents);

/// Decides conditions on indices. Any other part of a condition is an unknown.
class Facts {
public:
  explicit Facts(ExprPool &pool) : pool(pool) {}

  /// `condition` uses no axis.
  void assume(Expr condition) { assumed.insert(condition); }

  bool mayHold(const Domain &domain, Expr condition) const;
  bool holds(const Domain &domain, Expr condition) const {
    return !mayHold(domain, negate(condition));
  }
  /// `condition` without the parts that `domain` decides.
  Expr simplify(const Domain &domain, Expr condition) const;
  /// The quotient, rounded down. It is linear if `domain` allows that.
  Expr divide(const Domain &domain, Expr index, int64_t divisor) const;
  /// Whether `index` takes its greatest value in the box at a point of
  /// `domain`, unless the box is empty.
  bool attainsGreatest(const Domain &domain, AffineExpr index) const;

private:
  ExprPool &pool;
  llvm::SetVector<Expr> assumed;
};

} // namespace refold::loops

#endif // REFOLD_LIB_CONVERSION_FROMLOOPS_FACTS_H
