//===- Overwrites.h - Results in the memory of arguments --------*- C++ -*-===//
//
// If a result has `refold.overwrites = n`, a caller may give it the memory of
// argument n. No later pass has to know that two buffers may then be one,
// because the function is made to use only the result's:
//
//   y = alloc; y[i] = x[i] + 1
//     ->  y = alloc; if &x != &y { y = x }; y[i] = y[i] + 1
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_COMMON_OVERWRITES_H
#define REFOLD_LIB_TARGET_COMMON_OVERWRITES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "refold/Dialect/Refold/RefoldOps.h"

namespace refold {

struct Overwrite {
  Value argument;
  memref::AllocOp result;
};

bool hasOverwrites(func::FuncOp function);

/// Replaces each such argument with the buffer of its result, and lists the
/// pairs. Every result has to have a buffer of its own.
LogicalResult shareBuffers(RewriterBase &rewriter, func::FuncOp function,
                           SmallVectorImpl<Overwrite> &overwrites);

/// Makes the result start as the argument, if the caller has kept them apart.
void copyUnlessShared(OpBuilder &builder, Overwrite overwrite);

} // namespace refold

#endif // REFOLD_LIB_TARGET_COMMON_OVERWRITES_H
