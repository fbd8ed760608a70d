//===- Network.h - A monomial as a tree of contractions ---------*- C++ -*-===//
//
// The output of linear attention in a chunk is sum_(j, k) q[t, k] M[t, j]
// k[j, k] v[j, d]. Taken in the cheapest order, that is the scores q k^T, times
// M, times v. The same search orders every other formula of the chunks.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TIER_RECURRENCE_NETWORK_H
#define REFOLD_LIB_TIER_RECURRENCE_NETWORK_H

#include "Polynomial.h"

namespace refold::recurrence {

class Network {
public:
  /// Computes in `type`. With `finite`, the inputs are taken to have no NaN or
  /// infinity.
  Network(OpBuilder &builder, const Domain &domain, Type type, bool finite)
      : builder(builder), domain(domain), type(type), finite(finite) {}

  /// Creates the sums of `terms`, and returns their total.
  Expr contract(ArrayRef<Monomial> terms);
  /// Creates a tensor of `value`, and returns its read.
  Expr store(Expr value);
  /// The dimensions of a tensor over `axes`.
  Indices dimensionsOf(AxisSet axes) const;

  /// The axes that come first in each new tensor, such as the heads.
  AxisSet batch = 0;

private:
  Expr contractOne(const Monomial &term);
  /// Creates the sum of `left * right` over `summed`.
  Expr createSum(Expr left, Expr right, AxisSet summed,
                 ArrayRef<AffineExpr> orders);
  Expr reduce(AxisSet summed, Accumulator accumulator);
  Expr mask(Expr value, ArrayRef<AffineExpr> orders) const;

  OpBuilder &builder;
  const Domain &domain;
  Type type;
  bool finite;
};

} // namespace refold::recurrence

#endif // REFOLD_LIB_TIER_RECURRENCE_NETWORK_H
