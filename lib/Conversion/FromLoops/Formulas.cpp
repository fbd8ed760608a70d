//===- Formulas.cpp - The values of a nest, as arrays ---------------------===//

#include "Formulas.h"

using namespace refold;
using namespace refold::nests;
using Kind = Formula::Kind;

Formula &Formulas::add(Kind kind, Location loc, ArrayRef<AffineExpr> extents,
                       Type type, Expr value) {
  SmallVector<int64_t> shape(extents.size(), ShapedType::kDynamic);
  BlockArgument handle =
      handles.addArgument(RankedTensorType::get(shape, type), loc);
  return formulas.emplace_back(
      Formula{kind, &pool, handle, loc, Indices(extents), value});
}

Formula *Formulas::readBy(Expr part) {
  auto handle = dyn_cast_or_null<BlockArgument>(part->source);
  return handle && handle.getOwner() == &handles
             ? &formulas[handle.getArgNumber()]
             : nullptr;
}

static Exprs partsOf(const Formula &formula) {
  Exprs parts(formula.fold.inits);
  parts.append(formula.fold.steps);
  parts.append({formula.value, formula.init});
  llvm::erase(parts, nullptr);
  return parts;
}

llvm::SetVector<Formula *> Formulas::sourcesOf(ArrayRef<Expr> roots,
                                               const Formula &state) {
  llvm::SetVector<Formula *> found;
  auto add = [&](Expr part) {
    if (Formula *formula = readBy(part))
      found.insert(formula);
  };
  walk(roots, add);
  for (unsigned next = 0; next < found.size();) {
    const Formula &formula = *found[next++];
    bool isCarried =
        formula.kind == Kind::Carried || formula.kind == Kind::Sequential;
    // A loop closes after those inside it.
    if (!isCarried || formula.loop <= state.loop)
      walk(partsOf(formula), add);
  }
  return found;
}

SmallVector<Formula *> Formulas::statesOf(Formula &first) {
  return llvm::filter_to_vector(
      sourcesOf(first.here(), first), [&](Formula *one) {
        return one->kind == Kind::Sequential && one->loop == first.loop;
      });
}

bool Formulas::advancesInStep(Formula &state) {
  llvm::SetVector<Formula *> sources = sourcesOf(state.here(), state);
  DenseSet<Formula *> waiting(llvm::from_range, statesOf(state));
  auto waits = [&](Expr part) { return waiting.contains(readBy(part)); };
  for (size_t known = 0;
       std::exchange(known, waiting.size()) != waiting.size();)
    for (Formula *formula : sources)
      if (anyPart(partsOf(*formula), waits))
        waiting.insert(formula);

  AffineExpr step = pool.axis(state.axis);
  auto isOutOfStep = [&](Expr part) {
    return waits(part) &&
           (!part->isRead() || part->indices.size() <= state.axis ||
            part->indices[state.axis] != step ||
            llvm::count_if(part->indices, [&](AffineExpr index) {
              return index.isFunctionOfDim(state.axis);
            }) > 1);
  };
  return llvm::all_of(waiting, [&](Formula *formula) {
    bool isState = formula->kind == Kind::Sequential &&
                   formula->loop == state.loop &&
                   !anyPart(formula->init, waits);
    return (isState ||
            llvm::is_contained({Kind::Choice, Kind::Map, Kind::Reduction},
                               formula->kind)) &&
           formula->extents.size() > state.axis &&
           formula->extents[state.axis] == state.extents[state.axis] &&
           !anyPart(partsOf(*formula), isOutOfStep);
  });
}

std::optional<Refusal> Formulas::findObstacle(ArrayRef<Expr> roots) {
  std::optional<Refusal> found;
  DenseSet<Formula *> entered;
  SmallVector<Exprs> pending{Exprs(roots)};
  auto visit = [&](auto &visit, ArrayRef<Expr> values) -> void {
    walk(values, [&](Expr part) {
      Formula *formula = readBy(part);
      if (found || !formula || buildable.contains(formula))
        return;
      bool isState = formula->kind == Kind::Sequential;
      if (isState ? !advancesInStep(*formula) : !entered.insert(formula).second)
        found = {formula->loc, "an iteration needs more of what earlier ones "
                               "have written than the last one's values"};
      if (isState)
        pending.push_back(partsOf(*formula));
      else
        visit(visit, partsOf(*formula));
      if (!found)
        buildable.insert(formula);
    });
  };
  while (!pending.empty())
    visit(visit, pending.pop_back_val());
  return found;
}
