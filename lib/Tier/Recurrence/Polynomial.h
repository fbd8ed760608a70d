//===- Polynomial.h - A step's arithmetic as sums of products ---*- C++ -*-===//
//
// However a step is spelled, multiplying it out gives the same monomials. Both
//
//   S' = S + k (v - k^T S)^T        and        S' = (I - k k^T) S + k v^T
//
// become  S[a, b]  +  k[a] v[b]  -  sum_c k[a] k[c] S[c, b].
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TIER_RECURRENCE_POLYNOMIAL_H
#define REFOLD_LIB_TIER_RECURRENCE_POLYNOMIAL_H

#include "refold/Analysis/Formula.h"
#include "refold/Analysis/Widths.h"

namespace refold::recurrence {

/// The first axes of every domain. The step is a symbol until chunks are built,
/// and then a chunk and a step in it. Each of up to two states in a monomial
/// sums over earlier steps, and over the terms of its low-rank factor.
enum : unsigned {
  ChunkAxis,
  StepAxis,
  EarlierAxis,
  OtherEarlierAxis,
  RankAxis,
  EarlierRankAxis,
  OtherEarlierRankAxis,
  FirstFreeAxis,
};

/// The sum over `summed` of the product of `factors`.
struct Monomial {
  AxisSet axes() const;
  /// Applies `substitute` to all its parts.
  Monomial at(ArrayRef<AffineExpr> point) const;
  Monomial operator*(const Monomial &other) const;

  Exprs factors;
  AxisSet summed = 0;
  /// A term counts only where all of these hold.
  Exprs conditions;
  /// A term counts only where each of these indices is not negative. Each says
  /// that one of the earlier axes comes before the step.
  Indices orders;
};
using Polynomial = SmallVector<Monomial, 2>;

/// The axes that the formulas of some loops share.
class Domain : public Stage {
public:
  Domain(ExprPool &pool, Location loc);

  /// An axis with `extent` that is not `taken`, and adds it to those.
  AffineExpr take(OpFoldResult extent, AxisSet &taken);
  /// One for each dimension of `tensor`, or 0 for a dimension of extent 1.
  Indices take(Value tensor, AxisSet &taken);
  AxisSet axesOf(ArrayRef<AffineExpr> indices) const;
  /// Creates a tensor of `value` with the dimensions `point`.
  Value create(OpBuilder &builder, ArrayRef<AffineExpr> point,
               Expr value) const;
};

/// Multiplies out the values of `loops`. A factor is then a read of a state,
/// or a narrow expression, or one that needs no state.
class Expander {
public:
  enum class Failure { None, NotPolynomial, Moves, TooLong };

  Expander(Domain &domain, ArrayRef<StepLoop> loops, Widths &widths)
      : domain(domain), loops(loops), widths(widths) {}

  /// The element `read` of a value of a loop, in terms of its states and of the
  /// narrow values before it. With `updated`, a narrow value is multiplied out
  /// too if it needs a state of that loop.
  Polynomial expand(Expr read, AxisSet taken,
                    std::optional<StepLoop> updated = std::nullopt);

  /// The loop whose body has `value`.
  std::optional<StepLoop> loopOf(Value value) const;
  /// Unless a loop is being `updated`, that may be the state after the step.
  bool isState(Expr factor) const;
  /// Whether `access` is of a wide value of a loop, or of a series of one.
  bool isWide(Expr access);

  /// Once this is set, the results mean nothing.
  Failure failure = Failure::None;

private:
  /// `total` stands for the argument in the epilogue of a sum.
  Polynomial visit(Expr value, AxisSet taken, const Polynomial *total);
  Polynomial visitRead(Expr read, AxisSet taken);
  Polynomial visitChoice(Expr choice, AxisSet taken, const Polynomial *total);
  Polynomial multiply(const Polynomial &left, Expr right, AxisSet taken,
                      const Polynomial *total);
  Polynomial fail(Failure why);
  bool needsState(Value value, StepLoop loop);
  /// Whether `value` has a part that may not stay in a factor.
  bool hasState(Expr value);

  Domain &domain;
  ArrayRef<StepLoop> loops;
  Widths &widths;
  std::optional<StepLoop> updated;
};

/// The axes of a state that are not those of its matrix, such as the heads.
AxisSet batchOf(const Domain &domain, ArrayRef<AffineExpr> point);

/// Whether `value` combines reads along different axes, as `x[i] + y[j]` does.
bool isOuter(Expr value);

} // namespace refold::recurrence

#endif // REFOLD_LIB_TIER_RECURRENCE_POLYNOMIAL_H
