//===- Separability.h - Terms that factor by row and column -----*- C++ -*-===//
//
// The term of a triangle is separable if, for any step m with j <= m < i,
//
//   term(i, j) = sum over products, sum_d  left(i, m, d) * right(m, j, d)
//   right(m', j, d) = decay(m', m, d) * right(m, j, d)      for m' > m.
//
// Then sum_{j <= m} right(m, j, d) is a state that serves every later row, and
// that moves on with m. A decay only ever relates two steps, so it is no larger
// than a weight of the source.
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

/// The product of `factors`, as a `type`.
Expr multiply(ExprPool &pool, ArrayRef<Factor> factors, Type type);

/// NaN where `factor` makes every product with it infinite or NaN, and else 1.
Factor flawOf(Factor factor, Type type);

/// x[c ? 0 : j]  ->  c ? x[0] : x[j]
///
/// That is how torch-mlir broadcasts a dynamic extent. Unlike a gather, the
/// reads can be padded. Null if some index is neither linear nor such a choice.
Expr spellAsReads(Expr gather);

/// One product of a separable term. Axis j stands for m in `left`, and axis i
/// does in `right`.
struct Product {
  Exprs left, right;
  /// From step j to step i.
  Expr decay;
  /// Where one of these is false, the source selects a zero.
  Expr leftGuard, rightGuard;
  /// The axes d.
  AxisSet features = 0;
  /// Whether its factors could cancel or leave their type's range, in this
  /// grouping, because the source scales or multiplies a finished contraction.
  bool isDelicate = false;

  bool decays() const { return decay->number() != 1.0; }
};

struct Separated {
  /// The term itself, in a form that needs nothing but steps j to i.
  Expr local;
  SmallVector<Product, 1> products;
};

/// Takes the terms of one float sum apart. Leaves the IR as it is.
class Separator {
public:
  /// If it `approximates`, a decay keeps its value where the source's own
  /// factors overflow or vanish.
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
  /// The axes of the source, then `between`, then features.
  Stage domain;
  unsigned between;
  /// Argument `n` of a result stands for inner reduction `n`.
  SmallVector<Inner> inners;

private:
  class Exponent;

  Separated split(Expr value);
  Separated splitSum(Expr value);
  Separated splitChoice(Expr value);
  Separated splitContraction(Expr read);
  Separated splitDecay(Expr value);
  Separated times(const Separated &first, const Separated &second);
  /// Multiplies scalars into a factor of the row, so that they do not
  /// meet each other. One that could take it out of range stays apart.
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
  /// Caps the parts that are split, which a shared part multiplies.
  int budget = 256;
  StringRef refusal;
};

} // namespace refold

#endif // REFOLD_ANALYSIS_SEPARABILITY_H
