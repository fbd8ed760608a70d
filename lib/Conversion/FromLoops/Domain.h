//===- Domain.h - Iteration domains, and index arithmetic -------*- C++ -*-===//

#ifndef REFOLD_LIB_CONVERSION_FROMLOOPS_DOMAIN_H
#define REFOLD_LIB_CONVERSION_FROMLOOPS_DOMAIN_H

#include "refold/Analysis/IndexTests.h"

namespace refold::nests {

/// A reduction may need two axes for each loop.
constexpr unsigned maxDepth = maxAxes / 2;

/// An iteration domain: the points of a box at which `guard` holds. Axis `a`
/// counts the iterations of the loop at depth `a`. An extent may be negative.
struct Domain {
  Indices extents;
  Expr guard;

  unsigned rank() const { return extents.size(); }
  Domain where(Expr condition) const {
    return {extents, both(guard, condition)};
  }
  Domain box() const { return {extents, guard->pool->boolean(true)}; }
};

/// All the points of a box. With no extents, that is the top of a function.
inline Domain boxOf(ExprPool &pool, ArrayRef<AffineExpr> extents = {}) {
  return {Indices(extents), pool.boolean(true)};
}

Expr literal(ExprPool &pool, int64_t value);
Expr plus(Expr left, Expr right);
Expr minus(Expr left, Expr right);
Expr times(Expr left, int64_t factor);
/// Each result of `map`, whose dims and then symbols are `operands`.
Exprs applyMap(ExprPool &pool, AffineMap map, ArrayRef<Expr> operands);
/// The least or the greatest of `indices`, by the op `OpT`.
template <typename OpT>
Expr extremeOf(ArrayRef<Expr> indices) {
  Expr extreme = indices.front();
  for (Expr index : indices.drop_front())
    extreme = index->pool->apply<OpT>({extreme, index});
  return extreme;
}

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

} // namespace refold::nests

#endif // REFOLD_LIB_CONVERSION_FROMLOOPS_DOMAIN_H
