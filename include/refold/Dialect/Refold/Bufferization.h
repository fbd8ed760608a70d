//===- Bufferization.h - The ops under one-shot bufferization ---*- C++ -*-===//

#ifndef REFOLD_DIALECT_REFOLD_BUFFERIZATION_H
#define REFOLD_DIALECT_REFOLD_BUFFERIZATION_H

#include "refold/Dialect/Refold/RefoldOps.h"

namespace refold {

/// Stages write to new buffers, and a loop updates the buffers of its initial
/// values in place. `refold.accumulate` becomes a stage. `refold.scan` and
/// `refold.map_reduce` are not covered, and must be rewritten first.
void registerBufferizationModels(DialectRegistry &registry);

/// Creates the stage that copies one memref to another.
void createCopy(OpBuilder &builder, Location loc, Value from, Value to);

} // namespace refold

#endif // REFOLD_DIALECT_REFOLD_BUFFERIZATION_H
