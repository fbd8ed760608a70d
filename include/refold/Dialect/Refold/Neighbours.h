//===- Neighbours.h - The producers and users of a stage --------*- C++ -*-===//

#ifndef REFOLD_DIALECT_REFOLD_NEIGHBOURS_H
#define REFOLD_DIALECT_REFOLD_NEIGHBOURS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// Whether `op` is a stage with no reduction.
bool isElementwise(Operation *op);

/// `from`, and the ops of its block that use its results, directly or through
/// those that `passes` accepts.
llvm::SetVector<Operation *> usersOf(Operation *from,
                                     function_ref<bool(Operation *)> passes);

/// The stage whose result `read` reads. Null if there is none, or it is padded.
StageOp producerOf(Expr read);

/// The expression that the elementwise producer of `read` computes for it.
Expr inlineRead(Expr read);

/// Inlines the elementwise producers of the reads that `wanted` picks, and
/// theirs in turn.
Expr expand(Expr root, function_ref<bool(Expr)> wanted);

/// Whether `predicate` holds for a part of `roots`, or of any stage that they
/// read, transitively. Answers true if the search meets too many stages.
bool mayDependOn(Exprs roots, function_ref<bool(Expr)> predicate);

} // namespace refold

#endif // REFOLD_DIALECT_REFOLD_NEIGHBOURS_H
