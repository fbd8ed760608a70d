//===- Finite.h - Whether a float is a finite number ------------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_FINITE_H
#define REFOLD_ANALYSIS_FINITE_H

#include "mlir/Dialect/Math/IR/Math.h"
#include "refold/Dialect/Refold/Expr.h"

namespace refold {

/// The test that `value` is neither infinite nor NaN.
inline Expr isFinite(Expr value) {
  ExprPool &pool = *value->pool;
  return compare(arith::CmpFPredicate::OLT, pool.apply<math::AbsFOp>({value}),
                 pool.number(value->type, INFINITY));
}

inline Expr isNaN(Expr value) {
  return compare(arith::CmpFPredicate::UNO, value, value);
}

} // namespace refold

#endif // REFOLD_ANALYSIS_FINITE_H
