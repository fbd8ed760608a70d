//===- Vectorization.h - Scalar accesses as vector ones ---------*- C++ -*-===//

#ifndef REFOLD_LIB_PASSES_MEMORY_VECTORIZATION_H
#define REFOLD_LIB_PASSES_MEMORY_VECTORIZATION_H

#include "LoadOrStore.h"
#include "mlir/IR/Builders.h"
#include "refold/Analysis/CountedLoop.h"

namespace refold::memory {

/// Runs as many iterations of `loop` at once as fit in `vectorBytes`, if that
/// is safe. Fails only after an error.
LogicalResult vectorizeLoop(CountedLoop loop, int64_t vectorBytes);

/// Merges the scalar loads, and then the stores, of neighbouring elements.
void mergeAccesses(Block &block, int64_t vectorBytes);

/// Whether the last index of a scalar access steps through whole bytes with no
/// gaps, so that a vector can stand for it and its neighbours.
bool hasContiguousRows(const LoadOrStore &access);

/// These state the alignment that can be proved.
Value createVectorLoad(ImplicitLocOpBuilder &builder, int64_t lanes,
                       Value buffer, ValueRange indices);
void createVectorStore(ImplicitLocOpBuilder &builder, Value value, Value buffer,
                       ValueRange indices);

} // namespace refold::memory

#endif // REFOLD_LIB_PASSES_MEMORY_VECTORIZATION_H
