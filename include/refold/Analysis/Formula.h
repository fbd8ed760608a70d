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

/// What `read` reads, if that is an elementwise stage. Otherwise null.
inline Expr lookThrough(Expr read) {
  StageOp producer = producerOf(read);
  return producer && isElementwise(producer) ? inlineRead(read) : nullptr;
}

inline Expr replacePart(Expr root, Expr old, Expr replacement) {
  return replace(
      root, [&](Expr part) { return part == old ? replacement : nullptr; });
}

/// Creates the op of `stage`, and returns the read of its first result.
inline Expr createRead(OpBuilder &builder, const Stage &stage) {
  return stage.pool->read(stage.build(builder).getResult(0),
                          stage.outputs[0].indices);
}

} // namespace refold

#endif // REFOLD_ANALYSIS_FORMULA_H
