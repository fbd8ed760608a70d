//===- Rounding.cpp - Other roundings that suit a GPU ---------------------===//

#include "Rounding.h"
#include "Model.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Formula.h"

using namespace refold;

/// trunc(tanh(ext(x)))  ->  tanh(x)      for a bf16 x
///
/// That is one instruction. As one op, no fusion can part it from its rounding.
static void narrowTanh(RewriterBase &rewriter, StageOp op) {
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  auto operandOf = [](Expr part) {
    Expr inner = lookThrough(part->operands[0]);
    return inner ? inner : part->operands[0];
  };
  auto narrow = [&](Expr part) -> Expr {
    if (!part->is<arith::TruncFOp>() || !part->type.isBF16() ||
        !operandOf(part)->is<math::TanhOp>())
      return nullptr;
    Expr x = unwidened(operandOf(operandOf(part)));
    return x->type.isBF16() ? pool.apply<math::TanhOp>({x}) : nullptr;
  };
  if (stage.rewrite([&](Expr root) { return replace(root, narrow); }))
    stage.replace(rewriter, op);
}

static bool multipliesHalves(StageOp op) {
  ExprPool pool(op.getContext());
  std::optional<Contraction> product = matchContraction(Stage(pool, op));
  return product && product->unit == Contraction::Unit::Halves;
}

void simt::Model::adaptRounding(RewriterBase &rewriter, StageOp op) const {
  if (isElementwise(op))
    narrowTanh(rewriter, op);
  else if (multipliesHalves(op))
    cheapenFactors(rewriter, op);
  else
    splitFactors(rewriter, op);
}
