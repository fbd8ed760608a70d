//===- Rows.h - Delinearizing subscripts such as i * n + j ------*- C++ -*-===//
//
// With a dynamic `n`, such a subscript is not linear. It becomes `[i][j]` in an
// array whose rows have `n` elements, provided that `j` stays inside a row.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_CONVERSION_FROMLOOPS_ROWS_H
#define REFOLD_LIB_CONVERSION_FROMLOOPS_ROWS_H

#include "Integers.h"

namespace refold::nests {

/// A sum of linear indices, each times a product of indices that use no axis.
class Polynomial {
public:
  /// Fails unless `subscript` is such a sum.
  static std::optional<Polynomial> match(Expr subscript, const Domain &domain,
                                         Integers &integers, Location loc);

  /// The extents, but for the first, of the array that this seems to index.
  /// None if it is linear, or its products do not divide each other.
  Indices guessRows() const;
  /// The subscripts in an array with those extents, or none.
  Exprs split(ArrayRef<AffineExpr> rows) const;

private:
  struct Term {
    /// In the order of their making, and none of them constant.
    Exprs factors;
    Expr index;
  };

  void add(Term term);

  SmallVector<Term, 2> terms;
};

} // namespace refold::nests

#endif // REFOLD_LIB_CONVERSION_FROMLOOPS_ROWS_H
