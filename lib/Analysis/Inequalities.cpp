//===- Inequalities.cpp - Linear conditions on integers -------------------===//
//
// The simplex method finds a rational point that satisfies the inequalities.
// If the point breaks a disjunction, or is not integral, the search branches on
// that. So a disjunction costs nothing until it matters.
//
//===----------------------------------------------------------------------===//

#include "refold/Analysis/Inequalities.h"
#include "mlir/Analysis/Presburger/Simplex.h"

using namespace refold;
using llvm::ArrayRef;
using llvm::DynamicAPInt;
using llvm::SmallVector;
using mlir::presburger::Fraction;
using Kind = Condition::Kind;

/// Over the integers, `2x - 1 >= 0` is `x - 1 >= 0`.
Condition refold::operator>=(const LinearIndex &a, const LinearIndex &b) {
  LinearIndex sum = a - b;
  if (sum.terms.empty())
    return sum.constant >= 0 ? Condition::always() : Condition::never();
  DynamicAPInt divisor(0);
  for (const LinearIndex::Term &term : sum.terms)
    divisor = gcd(divisor, abs(term.factor));
  for (LinearIndex::Term &term : sum.terms)
    term.factor /= divisor;
  sum.constant = floorDiv(sum.constant, divisor);
  return {Kind::NonNegative, std::move(sum), {}};
}

Condition refold::equal(const LinearIndex &a, const LinearIndex &b) {
  return a >= b && b >= a;
}

static Condition join(Kind kind, Condition a, Condition b) {
  Condition joined{kind, {}, {}};
  for (Condition *part : {&a, &b}) {
    if (part->kind == kind)
      llvm::move(part->parts, std::back_inserter(joined.parts));
    else if (part->kind != Kind::NonNegative && part->parts.empty())
      return std::move(*part);
    else
      joined.parts.push_back(std::move(*part));
  }
  if (joined.parts.size() == 1)
    return std::move(joined.parts.front());
  return joined;
}

Condition refold::operator&&(Condition a, Condition b) {
  return join(Kind::All, std::move(a), std::move(b));
}

Condition refold::operator||(Condition a, Condition b) {
  return join(Kind::Any, std::move(a), std::move(b));
}

Condition refold::operator!(Condition condition) {
  if (condition.kind == Kind::NonNegative)
    return condition.sum < 0;
  condition.kind = condition.kind == Kind::All ? Kind::Any : Kind::All;
  for (Condition &part : condition.parts)
    part = !std::move(part);
  return condition;
}

static bool holdsAt(const Condition &condition, ArrayRef<Fraction> point) {
  auto holds = [&](const Condition &part) { return holdsAt(part, point); };
  if (condition.kind == Kind::All)
    return llvm::all_of(condition.parts, holds);
  if (condition.kind == Kind::Any)
    return llvm::any_of(condition.parts, holds);
  Fraction value(condition.sum.constant);
  for (const LinearIndex::Term &term : condition.sum.terms)
    if (const Fraction &coordinate = point[term.unknown]; coordinate.num != 0)
      value += Fraction(term.factor * coordinate.num, coordinate.den);
  return value.num >= 0;
}

namespace {
class Search {
public:
  explicit Search(unsigned unknowns) : simplex(unknowns) {}

  void add(const Condition &condition) {
    if (condition.kind == Kind::Any)
      return disjunctions.push_back(&condition);
    for (const Condition &part : condition.parts)
      add(part);
    if (condition.kind == Kind::All || simplex.isEmpty())
      return;
    SmallVector<DynamicAPInt> row(simplex.getNumVariables());
    for (const LinearIndex::Term &term : condition.sum.terms)
      row[term.unknown] = term.factor;
    row.push_back(condition.sum.constant);
    simplex.addInequality(row);
  }

  bool mayHoldWith(const Condition &condition) {
    unsigned snapshot = simplex.getSnapshot();
    size_t known = disjunctions.size();
    add(condition);
    bool found = mayHold();
    disjunctions.truncate(known);
    if (!found)
      simplex.rollback(snapshot);
    return found;
  }

private:
  bool mayHold() {
    auto point = simplex.getRationalSample();
    if (!point)
      return false;
    for (const Condition *disjunction : llvm::reverse(disjunctions))
      if (!holdsAt(*disjunction, *point))
        return --branches < 0 ||
               llvm::any_of(
                   disjunction->parts,
                   [&](const Condition &part) { return mayHoldWith(part); });
    for (auto [number, coordinate] : llvm::enumerate(*point)) {
      if (coordinate.num % coordinate.den == 0)
        continue;
      LinearIndex unknown = LinearIndex::unknown(number),
                  below = floor(coordinate);
      return --cuts < 0 || mayHoldWith(unknown <= below) ||
             mayHoldWith(unknown > below);
    }
    return true;
  }

  mlir::presburger::Simplex simplex;
  SmallVector<const Condition *> disjunctions;
  int branches = 96, cuts = 8;
};
} // namespace

bool refold::isSatisfiable(unsigned unknowns, ArrayRef<Condition> facts,
                           const Condition &question) {
  if (question.kind != Kind::NonNegative && question.parts.empty())
    return question.kind == Kind::All;
  Search search(unknowns);
  for (const Condition &fact : facts)
    search.add(fact);
  return search.mayHoldWith(question);
}
