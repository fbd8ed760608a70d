//===- LoopOutputs.h - Carried tensors that a loop only writes --*- C++ -*-===//

#ifndef REFOLD_DIALECT_REFOLD_LOOPOUTPUTS_H
#define REFOLD_DIALECT_REFOLD_LOOPOUTPUTS_H

#include "refold/Dialect/Refold/RefoldOps.h"

namespace refold {

/// A carried tensor is an output of `loop` if each iteration only accumulates
/// into it and yields the result. Otherwise it is a state. Returns the op that
/// writes output `number`, perhaps in an inner loop. Null for a state.
AccumulateOp writerOf(LoopOp loop, unsigned number);

} // namespace refold

#endif // REFOLD_DIALECT_REFOLD_LOOPOUTPUTS_H
