//===- Neighbours.cpp - The producers and users of a stage ----------------===//

#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;

bool refold::isElementwise(Operation *op) {
  return isa<StageOp>(op) && cast<StageOp>(op).getInits().empty();
}

llvm::SetVector<Operation *>
refold::usersOf(Operation *from, function_ref<bool(Operation *)> passes) {
  llvm::SetVector<Operation *> found;
  found.insert(from);
  for (unsigned next = 0; next < found.size(); ++next)
    if (next == 0 || passes(found[next]))
      for (Operation *user : found[next]->getUsers())
        found.insert(from->getBlock()->findAncestorOpInBlock(*user));
  return found;
}

StageOp refold::producerOf(Expr read) {
  return read->isRead() && !read->attribute
             ? read->source.getDefiningOp<StageOp>()
             : nullptr;
}

Expr refold::inlineRead(Expr read) {
  return Stage(*read->pool, read->source.getDefiningOp<StageOp>())
      .valueAt(cast<OpResult>(read->source).getResultNumber(), read->indices);
}

Expr refold::expand(Expr root, function_ref<bool(Expr)> wanted) {
  for (Expr before = nullptr; root != before;)
    root = replace(before = root, [&](Expr part) {
      StageOp producer = producerOf(part);
      return producer && producer.getInits().empty() && wanted(part)
                 ? inlineRead(part)
                 : nullptr;
    });
  return root;
}

bool refold::mayDependOn(Exprs roots, function_ref<bool(Expr)> predicate) {
  constexpr unsigned maxStages = 256;
  llvm::SmallPtrSet<Operation *, 16> seen;
  while (!roots.empty()) {
    Expr root = roots.pop_back_val();
    if (seen.size() >= maxStages || anyPart(root, predicate))
      return true;
    for (Expr read : readsOf(root))
      if (StageOp op = producerOf(read); op && seen.insert(op).second) {
        Stage stage(*root->pool, op);
        roots.append(stage.roots());
        for (const Accumulator &accumulator : stage.accumulators)
          roots.push_back(accumulator.combine);
      }
  }
  return false;
}
