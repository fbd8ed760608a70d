//===- Linear.cpp - Expressions that are linear in the score --------------===//

#include "Plan.h"

using namespace refold;

bool softmax::contains(Expr root, Expr wanted) {
  return anyPart(root, [&](Expr part) { return part == wanted; });
}

Expr softmax::slope(Expr value, Expr variable, Type type) {
  ExprPool &pool = *value->pool;
  Expr zero = pool.number(type, 0), minusOne = pool.number(type, -1);
  if (value == variable)
    return pool.number(type, 1);
  if (!contains(value, variable))
    return zero;
  if (!isCast(value) && !value->is<arith::AddFOp, arith::SubFOp, arith::MulFOp,
                                   arith::DivFOp, arith::NegFOp>())
    return nullptr;
  Expr left = slope(value->operands.front(), variable, type);
  if (!left || isCast(value))
    return left;
  if (value->is<arith::NegFOp>())
    return times(left, minusOne);
  Expr right = slope(value->operands.back(), variable, type);
  if (!right)
    return nullptr;
  if (value->is<arith::SubFOp>() && right != zero)
    right = times(right, minusOne);
  if (value->is<arith::AddFOp, arith::SubFOp>())
    return left == zero ? right : right == zero ? left : plus(left, right);
  if (!contains(value->operands[1], variable))
    return pool.apply(*value->name, type,
                      {left, convert(value->operands[1], type)});
  if (value->is<arith::MulFOp>() && !contains(value->operands[0], variable))
    return times(right, convert(value->operands[0], type));
  return nullptr;
}

bool softmax::isDifference(Expr exponent, Expr x, Expr other) {
  ArrayRef<Expr> operands = exponent->operands;
  if (exponent->is<arith::SubFOp>())
    return replacePart(operands[0], x, other) ==
           replacePart(operands[1], x, other);
  if (exponent->is<arith::MulFOp>() && isDifference(operands[1], x, other))
    return true;
  return (isCast(exponent) ||
          exponent->is<arith::MulFOp, arith::DivFOp, arith::NegFOp>()) &&
         isDifference(operands[0], x, other);
}
