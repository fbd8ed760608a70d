//===- Neighbours.h - The producers and users of a stage --------*- C++ -*-===//

#ifndef REFOLD_DIALECT_REFOLD_NEIGHBOURS_H
#define REFOLD_DIALECT_REFOLD_NEIGHBOURS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// Whether `op` is a stage with no reduction.
bool isElementwise(Operation *op);

/// Whether `op` has to keep its place among other such ops, as a store or a
/// call does. An assertion only has to precede what uses the value it checks.
bool touchesMemory(Operation *op);

/// `from`, and the ops of its block that use its results, directly or through
/// those that `passes` accepts. An op that touches memory counts as used by the
/// next one that does.
llvm::SetVector<Operation *> usersOf(Operation *from,
                                     function_ref<bool(Operation *)> passes);

/// Delays each op of `block` until the values that it uses are defined. Unlike
/// upstream's sort, it keeps the order of the ops that touch memory.
void restoreOrder(Block *block);

/// The stage whose result `read` reads. Null if there is none, or it is padded.
StageOp producerOf(Expr read);

/// The expression that the elementwise producer of `read` computes for it.
Expr inlineRead(Expr read);

/// `root` with axis `a` at `point[a]`. An index may be data, so a read may
/// become a gather.
Expr gatherAt(Expr root, ArrayRef<Expr> point);

/// Inlines the elementwise producers of the reads that `wanted` picks, and
/// theirs in turn.
Expr expand(Expr root, function_ref<bool(Expr)> wanted);

/// Whether `predicate` holds for a part of `roots`, or of any stage that they
/// read, transitively. Answers true if the search meets too many stages.
bool mayDependOn(Exprs roots, function_ref<bool(Expr)> predicate);

} // namespace refold

#endif // REFOLD_DIALECT_REFOLD_NEIGHBOURS_H
