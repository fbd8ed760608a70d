//===- Formula.h - Building and matching float formulas ---------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_FORMULA_H
#define REFOLD_ANALYSIS_FORMULA_H

#include "mlir/Dialect/Math/IR/Math.h"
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

inline Expr uncast(Expr value) {
  return isCast(value) ? uncast(value->operands[0]) : value;
}

inline bool isIntegerDivision(Expr value) {
  return value
      ->is<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
           arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>();
}

/// What `read` reads, if that is an elementwise stage. Otherwise null.
inline Expr lookThrough(Expr read) {
  StageOp producer = producerOf(read);
  return producer && isElementwise(producer) ? inlineRead(read) : nullptr;
}

/// Adds the reduction axes of `producer` to `reader`. Returns where each axis
/// of `producer` then lies, when `reader` reads one of its results at `read`.
inline Indices joinAxes(Stage &reader, const Stage &producer, Expr read) {
  const Output &output =
      producer.outputs[cast<OpResult>(read->source).getResultNumber()];
  Indices place = producer.identity();
  for (auto [own, given] : llvm::zip(output.indices, read->indices))
    if (std::optional<unsigned> axis = asAxis(own))
      place[*axis] = given;
  for (auto [index, axis] : llvm::zip(place, producer.axes))
    if (axis.reduces) {
      index = reader.pool->axis(reader.axes.size());
      reader.axes.push_back(axis);
    }
  return place;
}

/// `root` with `replacement` wherever it has the part `old`.
inline Expr replacePart(Expr root, Expr old, Expr replacement) {
  return replace(
      root, [&](Expr part) { return part == old ? replacement : nullptr; });
}

/// `part` with zeros beyond its edges, if it is a read with no padding yet.
/// Otherwise null.
inline Expr padWithZeros(Expr part) {
  if (!part->isRead() || part->attribute)
    return nullptr;
  return part->pool->read(
      part->source, part->indices,
      Builder(part->type.getContext()).getZeroAttr(part->type));
}

/// Creates the op of `stage`, and returns the read of its first result.
inline Expr createRead(OpBuilder &builder, const Stage &stage) {
  return stage.pool->read(stage.build(builder).getResult(0),
                          stage.outputs[0].indices);
}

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

#endif // REFOLD_ANALYSIS_FORMULA_H
