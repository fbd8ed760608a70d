//===- IndexTests.cpp - Simplifying conditions on linear indices ----------===//

#include "refold/Analysis/IndexTests.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace refold;

Exprs refold::conjunctsOf(Expr condition) {
  if (!condition->is<arith::AndIOp>())
    return {condition};
  Exprs parts = conjunctsOf(condition->operands[0]);
  for (Expr part : conjunctsOf(condition->operands[1]))
    if (!llvm::is_contained(parts, part))
      parts.push_back(part);
  return parts;
}

Value refold::findDimAmongAxes(const Stage &stage, Value array, unsigned dim) {
  for (const Axis &axis : stage.axes)
    if (auto value = dyn_cast<Value>(axis.extent))
      if (auto op = value.getDefiningOp<tensor::DimOp>();
          op && op.getSource() == array && op.getConstantIndex() == dim)
        return value;
  return {};
}

Expr refold::unlessKnown(const Stage &stage, AffineExpr index) {
  Expr known = nonNegative(*stage.pool, extremesOf(index, stage).first);
  return known->isBool(true) ? known : nonNegative(*stage.pool, index);
}

static bool hasIndexTest(Expr condition) {
  return matchNonNegative(condition) ||
         (condition->is<arith::AndIOp, arith::OrIOp>() &&
          llvm::any_of(condition->operands, hasIndexTest));
}

Expr refold::mayHold(Expr condition,
                     function_ref<AffineExpr(AffineExpr)> greatest,
                     function_ref<Expr(Expr)> onData) {
  ExprPool &pool = *condition->pool;
  if (AffineExpr index = matchNonNegative(condition))
    return nonNegative(pool, greatest(index));
  if (!hasIndexTest(condition))
    return onData ? onData(condition) : pool.boolean(true);
  return pool.with(condition,
                   llvm::map_to_vector(condition->operands, [&](Expr part) {
                     return mayHold(part, greatest, onData);
                   }));
}

Expr refold::assume(Expr value, Expr condition) {
  if (condition->is<arith::AndIOp>())
    return assume(assume(value, condition->operands[0]),
                  condition->operands[1]);
  Expr opposite = negate(condition);
  return replace(value, [&](Expr part) {
    return part == condition || part == opposite
               ? value->pool->boolean(part == condition)
               : nullptr;
  });
}

Expr refold::assumeNonNegative(Expr value, AffineExpr index) {
  ExprPool &pool = *value->pool;
  return replace(value, [&](Expr part) -> Expr {
    AffineExpr other = matchNonNegative(part);
    if (other && nonNegative(pool, other - index)->isBool(true))
      return pool.boolean(true);
    if (other && nonNegative(pool, other + index)->isBool(false))
      return pool.boolean(false);
    return nullptr;
  });
}

AffineExpr refold::linearOf(Expr value, AffineExpr known) {
  ExprPool &pool = *value->pool;
  DenseMap<Expr, AffineExpr> forms;
  auto formOf = [&](Expr part) -> AffineExpr {
    if (part->kind == ExprKind::Index)
      return part->indices[0];
    if (part->type.isInteger() && part->type.getIntOrFloatBitWidth() < 32)
      return {};
    if (part->isConstant()) {
      double number = part->number() ? *part->number()
                                     : cast<IntegerAttr>(part->attribute)
                                           .getValue()
                                           .signedRoundToDouble();
      return std::abs(number) < 1e9 && number == std::trunc(number)
                 ? getAffineConstantExpr(int64_t(number), pool.getContext())
                 : AffineExpr();
    }
    auto operands =
        llvm::map_to_vector(part->operands, [&](Expr e) { return forms[e]; });
    if (operands.empty() || llvm::is_contained(operands, AffineExpr()))
      return {};
    AffineExpr first = operands.front(), last = operands.back();
    auto larger = [&](AffineExpr a, AffineExpr b) {
      Expr isFirst = assumeNonNegative(nonNegative(pool, a - b), known);
      Expr isLast = assumeNonNegative(nonNegative(pool, b - a), known);
      return isFirst->isBool(true)  ? a
             : isLast->isBool(true) ? b
                                    : AffineExpr();
    };
    if (part->is<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp,
                 arith::SIToFPOp>())
      return first;
    if (part->is<arith::AddIOp, arith::AddFOp>())
      return first + last;
    if (part->is<arith::SubIOp, arith::SubFOp>())
      return first - last;
    if (part->is<arith::MaxSIOp, arith::MaximumFOp>())
      return larger(first, last);
    if (part->is<arith::MulIOp>() && isa<AffineConstantExpr>(last) &&
        std::abs(constantOf(last)) == 1)
      return first * constantOf(last);
    if (part->is<math::AbsIOp, math::AbsFOp>()) {
      AffineExpr positive = larger(first, first * 0);
      return positive ? positive * 2 - first : positive;
    }
    return {};
  };
  walk(value, [&](Expr part) {
    AffineExpr form = formOf(part);
    forms[part] = form ? pool.simplify(form) : form;
  });
  return forms[value];
}

Expr refold::asIndexTest(Expr test, const Stage &stage) {
  using arith::CmpFPredicate;
  if (!test->is<arith::CmpFOp>())
    return test;
  ExprPool &pool = *test->pool;
  AffineExpr nothing = getAffineConstantExpr(0, pool.getContext());
  if (anyPart(test->operands, [&](Expr part) {
        auto type = dyn_cast<FloatType>(part->type);
        AffineExpr index = linearOf(part, nothing);
        auto range =
            index ? rangeOf(index, stage.staticExtents()) : std::nullopt;
        return !range || (type && std::max(-range->first, range->second) >
                                      std::ldexp(1, type.getFPMantissaWidth()));
      }))
    return test;
  AffineExpr gap = linearOf(test->operands[0], nothing) -
                   linearOf(test->operands[1], nothing);
  for (auto [predicate, index] : {std::pair(CmpFPredicate::OGE, gap),
                                  {CmpFPredicate::OGT, gap - 1},
                                  {CmpFPredicate::OLE, -gap},
                                  {CmpFPredicate::OLT, -gap - 1}})
    if (test == compare(predicate, test->operands[0], test->operands[1]))
      return nonNegative(pool, index);
  return test;
}
