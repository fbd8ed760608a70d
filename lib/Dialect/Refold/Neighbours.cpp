//===- Neighbours.cpp - The producers and users of a stage ----------------===//

#include "refold/Dialect/Refold/Neighbours.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace refold;

bool refold::isElementwise(Operation *op) {
  return isa<StageOp>(op) && cast<StageOp>(op).getInits().empty();
}

bool refold::touchesMemory(Operation *op) {
  return !isMemoryEffectFree(op) && !isa<cf::AssertOp>(op);
}

llvm::SetVector<Operation *>
refold::usersOf(Operation *from, function_ref<bool(Operation *)> passes) {
  llvm::SetVector<Operation *> found;
  found.insert(from);
  for (unsigned next = 0; next < found.size(); ++next) {
    Operation *op = found[next];
    if (next > 0 && !passes(op))
      continue;
    for (Operation *user : op->getUsers())
      if (Operation *outer = from->getBlock()->findAncestorOpInBlock(*user))
        found.insert(outer);
    if (touchesMemory(op)) {
      auto rest = llvm::make_pointer_range(llvm::make_range(
          std::next(op->getIterator()), op->getBlock()->end()));
      if (auto later = llvm::find_if(rest, touchesMemory); later != rest.end())
        found.insert(*later);
    }
  }
  return found;
}

void refold::restoreOrder(Block *block) {
  auto waiting =
      llvm::to_vector(llvm::make_pointer_range(block->without_terminator()));
  DenseSet<Operation *> unplaced(llvm::from_range, waiting);
  auto checkOperands = [&](Operation *op) {
    return llvm::any_of(op->getOperands(),
                        [&](Value value) {
                          return unplaced.contains(value.getDefiningOp());
                        })
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  for (size_t before = 0;
       std::exchange(before, waiting.size()) != waiting.size();) {
    bool memoryWaits = false;
    for (Operation *op : std::exchange(waiting, {})) {
      if (op->walk(checkOperands).wasInterrupted() ||
          (memoryWaits && touchesMemory(op))) {
        memoryWaits |= touchesMemory(op);
        waiting.push_back(op);
        continue;
      }
      unplaced.erase(op);
      op->moveBefore(block->getTerminator());
    }
  }
  assert(waiting.empty() && "the ops form a cycle");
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

Expr refold::gatherAt(Expr root, ArrayRef<Expr> point) {
  ExprPool &pool = *root->pool;
  Exprs symbols;
  for (Value symbol : llvm::to_vector(pool.getSymbols()))
    symbols.push_back(pool.outside(symbol));
  return replace(root, [&](Expr part) -> Expr {
    auto indices = llvm::map_to_vector(part->indices, [&](AffineExpr index) {
      return pool.affine(index, point, symbols);
    });
    if (!part->isRead())
      return part->kind == ExprKind::Index ? indices[0] : nullptr;
    Expr moved = pool.gather(part->source, indices);
    return part->attribute
               ? pool.read(part->source, moved->indices, part->attribute)
               : moved;
  });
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
