//===- Powers.cpp - Powers that need no call ------------------------------===//
//
// Front ends spell a square and a binary exponential as `pow`, which runs one
// lane at a time and has no repair law.
//
//===----------------------------------------------------------------------===//

#include "Import.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace refold;

static std::optional<double> valueOf(Expr exponent) {
  if (auto whole = dyn_cast_or_null<IntegerAttr>(exponent->attribute);
      whole && exponent->isConstant())
    return whole.getValue().signedRoundToDouble();
  return exponent->number();
}

static Expr expandPower(Expr part) {
  if (!part->is<math::PowFOp, math::FPowIOp>())
    return part;
  ExprPool &pool = *part->pool;
  Expr base = part->operands[0], exponent = part->operands[1];
  if (part->is<math::PowFOp>() && base->number() == 2.0)
    return pool.apply<math::Exp2Op>({exponent});
  if (valueOf(exponent) == -1.0)
    return pool.apply<arith::DivFOp>({pool.number(part->type, 1), base});
  if (valueOf(exponent) == 2.0)
    return pool.apply<arith::MulFOp>({base, base});
  if (valueOf(exponent) == 3.0)
    return pool.apply<arith::MulFOp>(
        {pool.apply<arith::MulFOp>({base, base}), base});
  return part;
}

/// pow(2, x)  ->  exp2(x)
/// pow(x, n)  ->  1 / x, x * x or x * x * x      when n is -1, 2 or 3
///
/// Upstream's patterns also take a root for a half, which is wrong at -inf.
static LogicalResult expandPowers(StageOp op, Stage &stage,
                                  PatternRewriter &rewriter) {
  if (!stage.rewrite([](Expr root) { return rewriteUp(root, expandPower); }))
    return failure();
  stage.replace(rewriter, op);
  return success();
}

void refold::populatePowerPatterns(RewritePatternSet &patterns) {
  patterns.add<OnStage<expandPowers>>(patterns.getContext());
}
