//===- Reciprocals.cpp - One division for each row of a softmax -----------===//
//
//   exp(x_j) / s  ->  (exp(x_j) * k) * (1 / (s * k))
//
// That is to round s differently, which a sum that may reorder its terms does
// anyway. k is 1, or a power of two that keeps the reciprocal of a tiny s
// finite. Any other quotient may be meant to be exact, and stays. So does one
// that is computed in another place too, where it would not be rewritten.
//
//===----------------------------------------------------------------------===//

#include "Model.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Formula.h"

using namespace refold;

static bool isNormalizedWeight(const Stage &stage, Expr part) {
  constexpr double leastReuse = 16;
  if (!part->is<arith::DivFOp>() || part->type.getIntOrFloatBitWidth() < 32)
    return false;
  Expr weight = part->operands[0], divisor = part->operands[1];
  StageOp sum = producerOf(divisor);
  auto isInLoop = [](Operation *user) {
    return user->getParentOfType<LoopOp>();
  };
  return sum && llvm::none_of(sum->getUsers(), isInLoop) &&
         volumeOf(stage, weight->axes & ~divisor->axes) >= leastReuse &&
         bitEnumContainsAll(sum.getLicence(), Licence::Reorder) &&
         summandOf(Stage(*stage.pool, sum)) &&
         expand(weight, [&](Expr read) {
           return read == weight;
         })->is<math::ExpOp, math::Exp2Op>();
}

void cpu::Model::adaptRounding(RewriterBase &rewriter, StageOp op) const {
  if (!isElementwise(op) || op.getPinned() || op->getParentOfType<LoopOp>())
    return;
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  rewriter.setInsertionPoint(op);
  auto multiply = [&](Expr part) -> Expr {
    if (!isNormalizedWeight(stage, part))
      return nullptr;
    Expr sum = part->operands[1], one = pool.number(part->type, 1);
    Expr isTiny =
        compare(arith::CmpFPredicate::OLT, pool.apply<math::AbsFOp>({sum}),
                pool.number(part->type, 0x1p-100));
    Expr k = stage.materialize(
        rewriter, select(isTiny, pool.number(part->type, 0x1p64), one));
    Expr reciprocal = stage.materialize(rewriter, divide(one, times(sum, k)));
    return times(times(part->operands[0], k), reciprocal);
  };
  if (stage.rewrite([&](Expr root) { return replace(root, multiply); }))
    stage.replace(rewriter, op);
}
