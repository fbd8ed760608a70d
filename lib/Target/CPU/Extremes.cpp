//===- Extremes.cpp - A maximum or a minimum as comparisons ---------------===//

#include "TileValues.h"
#include "refold/Analysis/Formula.h"

using namespace refold;
using arith::CmpFPredicate;

// For a comparison the zeros are equal. Their sum is the larger one.
Expr cpu::orderZeros(Expr part) {
  if (!part->is<arith::MaximumFOp, arith::MinimumFOp>())
    return part;
  ExprPool &pool = *part->pool;
  Expr left = part->operands[0], right = part->operands[1];
  auto isZero = [&](Expr value) {
    return compare(CmpFPredicate::OEQ, value, pool.number(value->type, 0));
  };
  auto mirror = [&](Expr value) {
    return part->is<arith::MinimumFOp>() ? pool.apply<arith::NegFOp>({value})
                                         : value;
  };
  return select(
      both(isZero(left), isZero(right)),
      mirror(pool.apply<arith::AddFOp>({mirror(left), mirror(right)})), part);
}

// x86 has an instruction for `x > m ? x : m`, which keeps a NaN in m. The mask
// that says x is NaN is itself one, so LLVM makes an `or` of the outer
// selection.
Expr cpu::expandExtreme(Expr part) {
  if (!part->is<arith::MaximumFOp, arith::MinimumFOp>() ||
      llvm::any_of(part->operands, std::mem_fn(&ExprNode::isConstant)))
    return nullptr;
  Expr m = part->operands[0], x = part->operands[1];
  if (x->kind == ExprKind::Argument)
    std::swap(m, x);
  auto type = cast<FloatType>(part->type);
  Expr allOnes = part->pool->constant(
      FloatAttr::get(type, APFloat::getAllOnesValue(type.getFloatSemantics())));
  CmpFPredicate beyond =
      part->is<arith::MaximumFOp>() ? CmpFPredicate::OGT : CmpFPredicate::OLT;
  return select(isNaN(x), allOnes, select(compare(beyond, x, m), x, m));
}
