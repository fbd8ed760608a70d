//===- Separability.h - Terms that factor by row and column -----*- C++ -*-===//
//
// A causal sum y[i] = sum_{j <= i} term(i, j) can run in linear time if its
// term is separable: for any step m with j <= m < i,
//
//   term(i, j) = sum over products, sum_d  left(i, m, d) * right(m, j, d)
//   right(m', j, d) = decay(m', m, d) * right(m, j, d)      for m' > m.
//
// The axes d are called features. The state sum_{j <= m} right(m, j, d) then
// serves every later row, and the decay advances it from m to m'. For example,
// in linear attention with a fixed decay g,
//
//   term  = g^(i - j) * (sum_d q[i, d] * k[j, d]) * v[j]
//   left  = g^(i - m) * q[i, d]
//   right = g^(m - j) * k[j, d] * v[j]               decay = g^(m' - m)
//
// Splitting at m keeps each factor in range, where g^i * g^-j would overflow.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_ANALYSIS_SEPARABILITY_H
#define REFOLD_ANALYSIS_SEPARABILITY_H

#include "refold/Analysis/Triangles.h"

namespace refold {

struct Factor {
  Expr value;
  bool divides = false;
};

Expr multiply(ExprPool &pool, ArrayRef<Factor> factors, Type type);

/// NaN where `factor` makes every product with it infinite or NaN, and else 1.
Factor flawOf(Factor factor, Type type);

/// x[c ? 0 : j]  ->  c ? x[0] : x[j]
///
/// torch-mlir broadcasts a dynamic extent with such a gather. The reads, unlike
/// it, can be padded. Null if an index is neither linear nor such a select.
Expr spellAsReads(Expr gather);

/// One product of a separable term. The step m has no axis of its own: axis j
/// stands for it in `left`, and axis i in `right`.
struct Product {
  Exprs left, right;
  /// The factor that advances the state from step j to step i.
  Expr decay;
  /// Further masks on the row and the column. Where one fails, the term is 0.
  Expr leftGuard, rightGuard;
  /// The axes d.
  AxisSet features = 0;
  /// Whether regrouping could cancel or overflow where the source does not,
  /// because the source scales or multiplies a contraction after summing it.
  bool isDelicate = false;

  bool decays() const { return decay->number() != 1.0; }
};

struct Separated {
  /// The whole term for use within a chunk. It reads only the steps j to i.
  Expr local;
  SmallVector<Product, 1> products;
};

/// Splits the term of a triangular sum into `Product`s. Leaves the IR as it is.
class Separator {
public:
  /// If the source's exp(g_i) * exp(-g_j) overflows, the result is NaN as in
  /// the source, unless the separator `approximates`.
  Separator(const Triangle &triangle, bool approximates);

  /// Splits a product. A decay stays one factor, although the source may have
  /// written it as a factor of i and one of j.
  SmallVector<Factor> factorsOf(Expr value);

  /// The error is the reason why `value` is not separable.
  llvm::Expected<Separated> separate(Expr value);

  /// The axes that `values` vary along, with those of their inner reductions.
  AxisSet axesOf(ArrayRef<Expr> values) const;

  /// A reduction inside the term: a contraction over features, or the
  /// increments of a running sum over the steps that lie between j and i.
  struct Inner {
    Accumulator accumulator;
    AxisSet reduced;
  };

  Triangle triangle;
  bool approximates;
  /// The source's axes, then the axis `between` j and i, then the features.
  Stage domain;
  unsigned between;
  /// Argument `n` of a result stands for inner reduction `n`.
  SmallVector<Inner> inners;

private:
  class Exponent;

  Separated split(Expr value);
  Separated splitSum(Expr value);
  Separated splitDistance(Expr value, AffineExpr distance);
  Separated splitChoice(Expr value);
  Separated splitContraction(Expr read);
  Separated splitDecay(Expr value);
  Separated multiplyOut(const Separated &first, const Separated &second);
  /// Folds the scalar factors of `left` into a factor of the row. If they could
  /// take that out of range, marks the product delicate instead.
  void absorbScalars(Product &product) const;
  Separated refuse(StringRef reason);
  Product unit() const;

  /// Null unless a factor of the row and one of the column make a decay.
  Expr joinDecay(Factor left, Factor right);
  /// The combination of the increments of a scan from step j to step i.
  Expr spanOf(Expr read, arith::AtomicRMWKind kind);
  Expr addInner(Accumulator accumulator, AxisSet reduced);

  ExprPool &pool;
  Type type;
  unsigned i, j;
  /// Bounds the work, since a shared subexpression is split once for each use.
  int budget = 256;
  StringRef refusal;
};

} // namespace refold

#endif // REFOLD_ANALYSIS_SEPARABILITY_H
