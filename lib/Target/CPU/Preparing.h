//===- Preparing.h - Stages that run once, for the weights ------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_PREPARING_H
#define REFOLD_LIB_TARGET_CPU_PREPARING_H

#include "refold/Dialect/Refold/Preparation.h"
#include "refold/Dialect/Refold/Stage.h"

namespace refold::cpu {

/// Has the preparing function run `stage`, unless it runs an equal one already,
/// and returns the result as `user` sees it. The stage is static, and reads
/// only what `isPackable` accepts. `user` is any op of the function.
Value prepare(Operation *user, Stage stage);

/// Shares each large copy of `function` among the threads.
void spreadCopies(RewriterBase &rewriter, func::FuncOp function);

/// Gives both functions the signatures of Abi.h. All results of the preparation
/// become one block of bytes, which is the last argument of `user`. What a
/// caller has to know of it is left in attributes of the module.
LogicalResult joinPrepared(func::FuncOp user, Preparation preparation);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_PREPARING_H
