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

std::optional<Refusal> Formulas::findObstacle(ArrayRef<Expr> roots) {
  std::optional<Refusal> found;
  DenseSet<Formula *> entered;
  auto visit = [&](auto &visit, ArrayRef<Expr> values) -> void {
    walk(values, [&](Expr part) {
      Formula *formula = readBy(part);
      if (found || !formula || buildable.contains(formula))
        return;
      if (formula->kind == Kind::Sequential)
        found = {formula->loc, "each iteration needs a value from the one "
                               "before, which is no running sum, product, "
                               "maximum or minimum"};
      else if (!entered.insert(formula).second)
        found = {formula->loc,
                 "an iteration needs what earlier ones have written"};
      Exprs needed(formula->fold.inits);
      needed.append(formula->fold.steps);
      needed.append({formula->value, formula->init});
      llvm::erase(needed, nullptr);
      visit(visit, needed);
      if (!found)
        buildable.insert(formula);
    });
  };
  visit(visit, roots);
  return found;
}
