//===- Facts.cpp - What holds at the points of a nest ---------------------===//

#include "Facts.h"
#include "refold/Analysis/Inequalities.h"

using namespace refold;
using namespace refold::loops;
using integers::Condition;
using integers::Sum;

Expr loops::literal(ExprPool &pool, int64_t value) {
  return pool.index(getAffineConstantExpr(value, pool.getContext()));
}

Expr loops::plus(Expr left, Expr right) {
  return left->pool->apply<arith::AddIOp>({left, right});
}

Expr loops::minus(Expr left, Expr right) {
  return left->pool->apply<arith::SubIOp>({left, right});
}

Expr loops::times(Expr left, int64_t factor) {
  return left->pool->apply<arith::MulIOp>({left, literal(*left->pool, factor)});
}

Expr loops::atLeastZero(Expr index) {
  return compare(arith::CmpIPredicate::sge, index, literal(*index->pool, 0));
}

Expr loops::isZero(Expr index) {
  return both(atLeastZero(index), atLeastZero(times(index, -1)));
}

Expr loops::isWithin(Expr index, AffineExpr extent) {
  return both(atLeastZero(index),
              atLeastZero(minus(index->pool->index(extent - 1), index)));
}

Expr loops::isWithin(ExprPool &pool, ArrayRef<Expr> point,
                     ArrayRef<AffineExpr> extents) {
  Expr inside = pool.boolean(true);
  for (auto [index, extent] : llvm::zip_equal(point, extents))
    inside = both(inside, isWithin(index, extent));
  return inside;
}

Expr loops::isNonEmpty(ExprPool &pool, ArrayRef<AffineExpr> extents) {
  return isWithin(pool, Exprs(extents.size(), literal(pool, 0)), extents);
}

AffineExpr loops::asAffine(Expr index) {
  return index->kind == ExprKind::Index ? index->indices[0] : AffineExpr();
}

Exprs loops::asExprs(ExprPool &pool, ArrayRef<AffineExpr> indices) {
  return llvm::map_to_vector<2>(
      indices, [&](AffineExpr index) { return pool.index(index); });
}

Exprs loops::pointOf(ExprPool &pool, ArrayRef<AffineExpr> extents) {
  Exprs point;
  for (auto [axis, extent] : llvm::enumerate(extents))
    point.push_back(extent == 1 ? literal(pool, 0)
                                : pool.index(pool.axis(axis)));
  return point;
}

Expr loops::evaluateAt(Expr value, ArrayRef<Expr> point) {
  if (llvm::all_of(point, asAffine))
    return substitute(value, llvm::map_to_vector(point, asAffine));
  ExprPool &pool = *value->pool;
  Exprs symbols;
  for (unsigned position : llvm::seq(pool.getSymbols().size()))
    symbols.push_back(
        pool.index(getAffineSymbolExpr(position, pool.getContext())));
  return replace(value, [&](Expr part) -> Expr {
    if (!part->isLeaf() || !part->axes)
      return nullptr;
    auto indices = llvm::map_to_vector(part->indices, [&](AffineExpr index) {
      return pool.affine(index, point, symbols);
    });
    return part->isRead() ? pool.gather(part->source, indices) : indices[0];
  });
}

AffineExpr loops::greatestOf(ExprPool &pool, AffineExpr index,
                             ArrayRef<AffineExpr> extents) {
  Indices corner;
  for (auto [axis, extent] : llvm::enumerate(extents))
    corner.push_back((extent - 1) * (coefficientOf(index, axis) > 0));
  return pool.simplify(index.replaceDims(corner));
}

namespace {
/// A condition in the solver's terms.
class Question {
public:
  Condition truthOf(Expr condition) {
    ArrayRef<Expr> operands = condition->operands;
    if (condition->isConstant())
      return condition->isBool(true) ? Condition::always() : Condition::never();
    if (condition->is<arith::AndIOp>())
      return truthOf(operands[0]) && truthOf(operands[1]);
    if (condition->is<arith::OrIOp>())
      return truthOf(operands[0]) || truthOf(operands[1]);
    if (condition->is<arith::XOrIOp>() && operands[1]->isBool(true))
      return !truthOf(operands[0]);
    if (condition->is<arith::CmpIOp>() && operands[0]->type.isIndex() &&
        condition == atLeastZero(operands[0]))
      return valueOf(operands[0]) >= 0;
    return unknown(condition) >= 0;
  }

  Sum valueOf(Expr index) {
    ArrayRef<Expr> operands = index->operands;
    if (AffineExpr linear = asAffine(index))
      return valueOf(linear);
    if (index->is<arith::AddIOp>())
      return valueOf(operands[0]) + valueOf(operands[1]);
    if (index->is<arith::SubIOp>())
      return valueOf(operands[0]) - valueOf(operands[1]);
    auto constant = dyn_cast_or_null<AffineConstantExpr>(
        operands.size() == 2 ? asAffine(operands[1]) : AffineExpr());
    if (constant && index->is<arith::MulIOp>() &&
        llvm::isInt<32>(constant.getValue()))
      return valueOf(operands[0]) * constant.getValue();
    bool isNew = !unknowns.contains(index);
    Sum value = unknown(index);
    if (isNew && constant && constant.getValue() > 0 &&
        index->is<arith::FloorDivSIOp>()) {
      Sum rest = valueOf(operands[0]) - value * constant.getValue();
      facts.push_back(rest >= 0 && rest < constant.getValue());
    }
    return value;
  }

  Sum valueOf(AffineExpr index) {
    if (auto constant = dyn_cast<AffineConstantExpr>(index))
      return constant.getValue();
    auto binary = dyn_cast<AffineBinaryOpExpr>(index);
    if (!binary)
      return unknown(index.getAsOpaquePointer());
    if (index.getKind() == AffineExprKind::Add)
      return valueOf(binary.getLHS()) + valueOf(binary.getRHS());
    return valueOf(binary.getLHS()) * constantOf(binary.getRHS());
  }

  /// Whether `condition` has an axis or a symbol that has come up before.
  bool concerns(Expr condition) const {
    bool found = false;
    walk(condition, [&](Expr part) {
      for (AffineExpr index : part->indices)
        index.walk([&](AffineExpr leaf) {
          found |= unknowns.contains(leaf.getAsOpaquePointer());
        });
    });
    return found;
  }

  bool isSatisfiable(const Condition &condition) const {
    return integers::isSatisfiable(unknowns.size(), facts, condition);
  }

  std::vector<Condition> facts;

private:
  Sum unknown(const void *key) {
    return Sum::unknown(
        unknowns.try_emplace(key, unknowns.size()).first->second);
  }

  DenseMap<const void *, unsigned> unknowns;
};
} // namespace

bool Facts::mayHold(const Domain &domain, Expr condition) const {
  if (condition->isBool(false))
    return false;
  Question question;
  Condition asked = question.truthOf(both(domain.guard, condition));
  for (auto [position, extent] : llvm::enumerate(domain.extents)) {
    Expr axis = pool.index(pool.axis(position));
    if (!isa<AffineConstantExpr>(extent) || constantOf(extent) < 1 ||
        question.concerns(axis))
      question.facts.push_back(question.truthOf(isWithin(axis, extent)));
  }
  // A later fact may tie a new symbol to an earlier one.
  for (Expr fact : llvm::reverse(assumed))
    if (question.concerns(fact))
      question.facts.push_back(question.truthOf(fact));
  return question.isSatisfiable(asked);
}

Expr Facts::simplify(const Domain &domain, Expr condition) const {
  if (condition->isConstant())
    return condition;
  if (!mayHold(domain, condition))
    return pool.boolean(false);
  Expr kept = pool.boolean(true);
  for (Expr part : conjunctsOf(condition))
    if (!holds(domain.where(kept), part))
      kept = both(kept, part);
  return kept;
}

Expr Facts::divide(const Domain &domain, Expr index, int64_t divisor) const {
  if (divisor == 1)
    return index;
  if (AffineExpr linear = asAffine(index)) {
    AffineExpr whole = getAffineConstantExpr(
        llvm::divideFloorSigned(constantOf(linear), divisor),
        pool.getContext());
    linear.walk([&](AffineExpr part) {
      if (isa<AffineDimExpr, AffineSymbolExpr>(part) &&
          coefficientOf(linear, part) % divisor == 0)
        whole = whole + part * (coefficientOf(linear, part) / divisor);
    });
    // With `j` from 1, the remainder of `n * i + j - 1` is not `j + n - 1`.
    for (AffineExpr quotient : {whole, whole + 1})
      if (holds(domain,
                isWithin(pool.index(linear - quotient * divisor),
                         getAffineConstantExpr(divisor, pool.getContext()))))
        return pool.index(quotient);
  }
  return pool.apply<arith::FloorDivSIOp>({index, literal(pool, divisor)});
}

bool Facts::attainsGreatest(const Domain &domain, AffineExpr index) const {
  // An axis that the index leaves free goes where the guard is most at ease.
  Indices corner;
  for (auto [axis, extent] : llvm::enumerate(domain.extents)) {
    int64_t slope = coefficientOf(index, axis);
    for (Expr part : conjunctsOf(domain.guard))
      if (AffineExpr test = matchNonNegative(part); test && slope == 0)
        slope = coefficientOf(test, axis);
    corner.push_back((extent - 1) * (slope > 0));
  }
  return holds(domain.box(), substitute(domain.guard, corner));
}
