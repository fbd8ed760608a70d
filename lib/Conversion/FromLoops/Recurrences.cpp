//===- Recurrences.cpp - Loop-carried values as reductions and scans ------===//
//
// The final value of any recurrence is a reduction, because a stage combines
// its terms in order. The intermediate values are a scan if the update is one
// associative op. If not, they are the states of a loop over time.
//
//===----------------------------------------------------------------------===//

#include "Formulas.h"
#include "refold/Conversion/Terms.h"

using namespace refold;
using namespace refold::nests;
using Kind = Formula::Kind;

namespace {
/// Solves the values that one loop carries.
class Recurrences {
public:
  Recurrences(Formulas &formulas, unsigned loop)
      : formulas(formulas), pool(formulas.pool), loop(loop) {}

  /// Makes what the loop leaves a reduction, or else the last iteration's
  /// value.
  void solveFinal(Formula &last) {
    Formula &carried = *last.partner;
    if (std::optional<Formula::Fold> nested = joinInnerFold(carried)) {
      last.kind = Kind::Reduction;
      last.fold = *nested;
      return;
    }
    // The fold grows by each carried value that one of its steps needs.
    Formula::Fold fold{carried.extents, axisBit(carried.axis), {&carried}};
    while (fold.steps.size() < fold.members.size()) {
      Formula &member = *fold.members[fold.steps.size()];
      fold.inits.push_back(member.init);
      fold.steps.push_back(replace(expand(member.value), [&](Expr part) {
        Formula *other = asSibling(part, carried);
        if (!other)
          return Expr();
        if (!llvm::is_contained(fold.members, other))
          fold.members.push_back(other);
        return pool.argument(
            llvm::find(fold.members, other) - fold.members.begin(), part->type);
      }));
    }
    if (fold.steps[0]->hasArgument) {
      last.kind = Kind::Reduction;
      last.fold = fold;
      return;
    }
    last.kind = Kind::Choice;
    last.value = before(carried, carried.value, carried.extents[carried.axis]);
  }

  /// Finds what each iteration starts with: a delay, a scan, or neither. Only
  /// `finish` changes `carried`, so that its siblings still know it.
  void solveCarried(Formula &carried, unsigned first) {
    Expr own = carried.here(), next = expand(carried.value);
    Expr accumulator = pool.argument(0, own->type);
    Expr step = moveMasksToTerms(
        replace(next,
                [&](Expr part) { return part == own ? accumulator : nullptr; }),
        accumulator, own);
    AffineExpr position = pool.axis(carried.axis);
    if (carried.extents[carried.axis] == 1) {
      solutions[&carried] = carried.init;
      return;
    }
    if (formulas.sourcesOf(step, carried).contains(&carried)) {
      solutions[&carried] = nullptr;
      return;
    }
    if (!step->hasArgument) {
      solutions[&carried] = before(carried, carried.value, position);
      return;
    }
    Expr term = termOf(step, accumulator);
    if (!term) {
      solutions[&carried] = nullptr;
      return;
    }
    Formula &scan =
        formulas.add(Kind::Scan, carried.loc, carried.extents, own->type, term);
    scan.init = carried.init;
    scan.axis = carried.axis;
    scan.fold.steps = {lawOf(step)->op};
    // What the source computes from the next value, it reads from the scan.
    for (Formula &other : formulas.from(first))
      if (other.kind == Kind::Map && other.extents == carried.extents &&
          reaches(other))
        other.value = replace(expand(other.value), [&](Expr part) {
          return part == next ? scan.here() : nullptr;
        });
    solutions[&carried] = before(carried, scan.here(), position);
  }

  void finish() {
    for (auto [carried, value] : solutions) {
      carried->kind = value ? Kind::Choice : Kind::Sequential;
      if (!value)
        continue;
      carried->value = value;
      carried->init = nullptr;
    }
  }

private:
  /// What iteration `position` starts with, if each leaves `next`.
  Expr before(const Formula &carried, Expr next, AffineExpr position) {
    Exprs point = pointOf(pool, carried.extents);
    point[carried.axis] = pool.index(position - 1);
    return select(nonNegative(pool, position - 1), evaluateAt(next, point),
                  carried.init);
  }

  /// Whether `formula` is computed, element by element, from a carried value.
  bool reaches(Formula &formula) {
    if (formula.kind == Kind::Carried)
      return formula.loop == loop;
    if (formula.kind != Kind::Choice && formula.kind != Kind::Map)
      return false;
    if (auto known = reaching.find(&formula); known != reaching.end())
      return known->second;
    reaching[&formula] = false;
    bool found = anyPart(formula.value, [&](Expr part) {
      Formula *read = formulas.readBy(part);
      return read && reaches(*read);
    });
    return reaching[&formula] = found;
  }

  /// `value`, with the formulas between it and the carried values inlined.
  Expr expand(Expr value) {
    return replace(value, [&](Expr part) -> Expr {
      Formula *read = part->isRead() ? formulas.readBy(part) : nullptr;
      if (!read || (read->kind != Kind::Choice &&
                    (read->kind != Kind::Map || !reaches(*read))))
        return nullptr;
      // One that needs itself stays a read.
      if (expanded.try_emplace(read, read->here()).second) {
        Expr whole = expand(read->value);
        expanded[read] = whole;
      }
      return substitute(expanded[read], part->indices);
    });
  }

  /// The value that `part` reads, if the loop carries it in step with
  /// `carried`.
  Formula *asSibling(Expr part, const Formula &carried) {
    Formula *read = formulas.readBy(part);
    return read && read->kind == Kind::Carried && read->loop == loop &&
                   read->extents == carried.extents && part == read->here()
               ? read
               : nullptr;
  }

  /// The condition under which an iteration changes `carried`, and what to.
  std::pair<Expr, Expr> updateOf(Formula &carried) {
    Expr mask = pool.boolean(true), next = expand(carried.value);
    while (next->is<arith::SelectOp>() &&
           llvm::is_contained(next->operands, carried.here())) {
      bool inElse = next->operands[1] == carried.here();
      mask = both(mask, inElse ? negate(next->operands[0]) : next->operands[0]);
      next = next->operands[1 + inElse];
    }
    return {mask, next};
  }

  /// The reduction over both loops, if each iteration only hands its values to
  /// an inner one.
  std::optional<Formula::Fold> joinInnerFold(Formula &carried) {
    auto [mask, next] = updateOf(carried);
    Formula *inner = next->isRead() ? formulas.readBy(next) : nullptr;
    if (!inner || inner->kind != Kind::Reduction)
      return std::nullopt;
    Formula::Fold fold{carried.extents, axisBit(carried.axis)};
    Indices point = next->indices;
    point.resize(inner->fold.extents.size());
    for (auto [axis, extent] : llvm::enumerate(inner->fold.extents))
      if (inner->fold.reduced & axisBit(axis)) {
        point[axis] = pool.axis(fold.extents.size());
        fold.reduced |= axisBit(fold.extents.size());
        fold.extents.push_back(extent);
      }
    if (fold.extents.size() > maxAxes)
      return std::nullopt;
    for (auto [number, source, init, step] : llvm::enumerate(
             inner->fold.members, inner->fold.inits, inner->fold.steps)) {
      Formula *member = asSibling(expand(substitute(init, point)), carried);
      if (!member || !source->partner || (number == 0 && member != &carried) ||
          updateOf(*member) !=
              std::pair(mask,
                        pool.read(source->partner->handle, next->indices)))
        return std::nullopt;
      fold.members.push_back(member);
      fold.inits.push_back(member->init);
      fold.steps.push_back(select(mask, substitute(step, point),
                                  pool.argument(number, step->type)));
    }
    return fold;
  }

  Formulas &formulas;
  ExprPool &pool;
  unsigned loop;
  DenseMap<Formula *, bool> reaching;
  DenseMap<Formula *, Expr> expanded;
  DenseMap<Formula *, Expr> solutions;
};
} // namespace

void Formulas::solveRecurrences(unsigned first) {
  // An inner loop has closed before the one around it, and so comes first.
  llvm::MapVector<unsigned, SmallVector<Formula *>> loops;
  for (Formula &formula : from(first))
    if (formula.kind == Kind::Final)
      Recurrences(*this, formula.partner->loop).solveFinal(formula);
    else if (formula.kind == Kind::Carried)
      loops[formula.loop].push_back(&formula);
  for (auto &[loop, values] : loops) {
    Recurrences recurrences(*this, loop);
    for (Formula *carried : values)
      recurrences.solveCarried(*carried, first);
    recurrences.finish();
  }
}
