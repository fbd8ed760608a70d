//===- Formula.h - Building and matching float formulas ---------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_FORMULA_H
#define REFOLD_ANALYSIS_FORMULA_H

#include "refold/Dialect/Refold/Neighbours.h"

namespace refold {

inline Expr plus(Expr left, Expr right) {
  return left->pool->apply<arith::AddFOp>({left, right});
}

inline Expr times(Expr left, Expr right) {
  return left->pool->apply<arith::MulFOp>({left, right});
}

inline Expr divide(Expr left, Expr right) {
  return left->pool->apply<arith::DivFOp>({left, right});
}

inline bool isCast(Expr value) {
  return value->is<arith::ExtFOp, arith::TruncFOp>();
}

inline Expr unwidened(Expr value) {
  return value->is<arith::ExtFOp>() ? value->operands[0] : value;
}

} // namespace refold

#endif // REFOLD_ANALYSIS_FORMULA_H
