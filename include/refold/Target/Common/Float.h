//===- Float.h - Writing formulas of f32 ------------------------*- C++ -*-===//

#ifndef REFOLD_TARGET_COMMON_FLOAT_H
#define REFOLD_TARGET_COMMON_FLOAT_H

#include "mlir/Dialect/Math/IR/Math.h"
#include "refold/Dialect/Refold/Expr.h"

namespace refold {

/// An f32 expression with operators.
struct Float {
  Expr expr;

  ExprPool &pool() const { return *expr->pool; }
  Float number(double value) const {
    return {pool().number(expr->type, value)};
  }
  template <typename OpT, typename... Rest>
  Float apply(Rest... rest) const {
    return {pool().apply<OpT>({expr, lift(rest).expr...})};
  }
  Float lift(double value) const { return number(value); }
  static Float lift(Float value) { return value; }

  Float operator+(auto other) const { return apply<arith::AddFOp>(other); }
  Float operator-(auto other) const { return apply<arith::SubFOp>(other); }
  Float operator*(auto other) const { return apply<arith::MulFOp>(other); }
  Float operator/(auto other) const { return apply<arith::DivFOp>(other); }
  Float fma(auto factor, auto addend) const {
    return apply<math::FmaOp>(factor, addend);
  }
  Expr is(arith::CmpFPredicate predicate, double bound) const {
    return compare(predicate, expr, number(bound).expr);
  }
  Float unless(Expr condition, auto other) const {
    return {select(condition, lift(other).expr, expr)};
  }
  /// These keep a NaN.
  Float atLeast(double bound) const {
    return unless(is(arith::CmpFPredicate::OLT, bound), bound);
  }
  Float atMost(double bound) const {
    return unless(is(arith::CmpFPredicate::OGT, bound), bound);
  }

  Expr bits() const {
    return pool().apply<arith::BitcastOp>(
        IntegerType::get(pool().getContext(), 32), {expr});
  }
  Float fromBits(Expr bits) const {
    return {pool().apply<arith::BitcastOp>(expr->type, {bits})};
  }
  Float polynomial(ArrayRef<double> coefficients) const {
    Float sum = number(coefficients.back());
    for (double coefficient : llvm::reverse(coefficients.drop_back()))
      sum = sum.fma(*this, coefficient);
    return sum;
  }
};

/// `OpT` on the integer `left` and a constant, for work on a float's bits.
template <typename OpT>
Expr integer(Expr left, int32_t right) {
  ExprPool &pool = *left->pool;
  return pool.apply<OpT>(
      {left, pool.constant(IntegerAttr::get(left->type, right))});
}

} // namespace refold

#endif // REFOLD_TARGET_COMMON_FLOAT_H
