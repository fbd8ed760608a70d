//===- Facts.cpp - Proving conditions over an iteration domain ------------===//

#include "Facts.h"
#include "refold/Analysis/Inequalities.h"

using namespace refold;
using namespace refold::nests;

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

  LinearIndex valueOf(Expr index) {
    ArrayRef<Expr> operands = index->operands;
    if (AffineExpr linear = asAffine(index))
      return LinearIndex::of(linear, [&](AffineExpr part, auto) {
        return unknown(part.getAsOpaquePointer());
      });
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
    LinearIndex value = unknown(index);
    if (isNew && constant && constant.getValue() > 0 &&
        index->is<arith::FloorDivSIOp>()) {
      LinearIndex rest = valueOf(operands[0]) - value * constant.getValue();
      facts.push_back(rest >= 0 && rest < constant.getValue());
    }
    return value;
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
    return refold::isSatisfiable(unknowns.size(), facts, condition);
  }

  std::vector<Condition> facts;

private:
  LinearIndex unknown(const void *key) {
    return LinearIndex::unknown(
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
  // An axis that the index leaves free goes to the end that favours the guard.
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
