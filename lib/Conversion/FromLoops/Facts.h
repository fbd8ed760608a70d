//===- Facts.h - Proving conditions over an iteration domain ----*- C++ -*-===//

#ifndef REFOLD_LIB_CONVERSION_FROMLOOPS_FACTS_H
#define REFOLD_LIB_CONVERSION_FROMLOOPS_FACTS_H

#include "Domain.h"

namespace refold::nests {

/// Decides conditions on indices with an integer solver. Anything else in a
/// condition, such as a test of data, is treated as unknown.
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

} // namespace refold::nests

#endif // REFOLD_LIB_CONVERSION_FROMLOOPS_FACTS_H
