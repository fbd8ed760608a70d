//===- Ranges.cpp - What an index can be within a stage -------------------===//

#include "Ranges.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace refold;

/// The linear form that defines `value`, or else its symbol.
static AffineExpr formOf(ExprPool &pool, Value value) {
  auto forms = [&](ValueRange operands) {
    return llvm::map_to_vector(
        operands, [&](Value operand) { return formOf(pool, operand); });
  };
  Operation *op = value.getDefiningOp();
  if (auto apply = dyn_cast_or_null<affine::AffineApplyOp>(op);
      apply && isLinear(apply.getMap().getResult(0)))
    return apply.getMap().getResult(0).replaceDimsAndSymbols(
        forms(apply.getDimOperands()), forms(apply.getSymbolOperands()));
  if (!isa_and_nonnull<arith::AddIOp, arith::SubIOp>(op))
    return pool.symbol(value);
  auto sides = forms(op->getOperands());
  return isa<arith::AddIOp>(op) ? sides[0] + sides[1] : sides[0] - sides[1];
}

AffineExpr seams::spellOut(ExprPool &pool, AffineExpr index) {
  Indices forms;
  for (auto [position, symbol] :
       llvm::enumerate(llvm::to_vector(pool.getSymbols())))
    forms.push_back(index.isFunctionOfSymbol(position) ? formOf(pool, symbol)
                                                       : pool.symbol(symbol));
  return pool.simplify(index.replaceSymbols(forms));
}

bool seams::holds(const Stage &stage, AffineExpr index) {
  ExprPool &pool = *stage.pool;
  AffineExpr least = spellOut(pool, extremesOf(index, stage).first);
  return constantOf(least) >= 0 &&
         llvm::all_of(llvm::to_vector(pool.getSymbols()), [&](Value symbol) {
           int64_t factor = coefficientOf(least, pool.symbol(symbol));
           return factor == 0 ||
                  (factor > 0 && symbol.getDefiningOp<tensor::DimOp>());
         });
}

static Expr settlePadding(OpBuilder &builder, const Stage &stage, Expr read) {
  ExprPool &pool = *stage.pool;
  bool isInside = true;
  for (auto [index, extent] :
       llvm::zip(read->indices, extentsOf(builder, read->source))) {
    AffineExpr beyond = index - pool.symbol(extent);
    if (seams::holds(stage, -index - 1) || seams::holds(stage, beyond))
      return pool.constant(cast<TypedAttr>(read->attribute));
    isInside &= seams::holds(stage, index) && seams::holds(stage, -beyond - 1);
  }
  if (!isInside)
    return read;
  return pool.read(read->source,
                   llvm::map_to_vector(read->indices, [&](AffineExpr index) {
                     return seams::spellOut(pool, index);
                   }));
}

void seams::settleTests(OpBuilder &builder, Stage &stage) {
  auto settle = [&](Expr part) {
    if (AffineExpr index = matchNonNegative(part))
      if (bool isTrue = holds(stage, index); isTrue || holds(stage, -index - 1))
        return stage.pool->boolean(isTrue);
    return part->isRead() && part->attribute
               ? settlePadding(builder, stage, part)
               : part;
  };
  stage.rewrite([&](Expr root) { return rewriteUp(root, settle); });
}
