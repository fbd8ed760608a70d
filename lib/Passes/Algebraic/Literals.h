//===- Literals.h - Constants that rewrites need ----------------*- C++ -*-===//

#ifndef REFOLD_LIB_PASSES_ALGEBRAIC_LITERALS_H
#define REFOLD_LIB_PASSES_ALGEBRAIC_LITERALS_H

#include "refold/Analysis/Combiners.h"

namespace refold::algebraic {

/// A scalar or a splat. Upstream's builder of these crashes on an index.
inline Value createInteger(OpBuilder &builder, Location loc, Type type,
                           const APInt &value) {
  TypedAttr literal;
  if (auto shaped = dyn_cast<ShapedType>(type))
    literal = DenseElementsAttr::get(shaped, value);
  else
    literal = builder.getIntegerAttr(type, value);
  return arith::ConstantOp::create(builder, loc, literal);
}

/// The operand with which the atomic `op` leaves every value as it is, or null.
inline TypedAttr identityOfUpdate(arith::AtomicRMWKind kind, Operation *op) {
  Type type = op->getResult(0).getType();
  if (kind == arith::AtomicRMWKind::assign || !type.isIntOrFloat())
    return {};
  return identityOf(kind, type);
}

} // namespace refold::algebraic

#endif // REFOLD_LIB_PASSES_ALGEBRAIC_LITERALS_H
