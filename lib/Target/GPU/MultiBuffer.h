//===- MultiBuffer.h - Fetching blocks into rotating slots ------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_GPU_MULTIBUFFER_H
#define REFOLD_LIB_TARGET_GPU_MULTIBUFFER_H

#include "refold/Dialect/Refold/RefoldOps.h"

namespace refold::simt {

/// Gives the buffers that `loop` fetches two or three slots, as far as shared
/// memory allows, and fetches that far ahead. Returns those buffers, for which
/// the loop then has its own waits and barriers.
SmallVector<Value> multiBufferFetches(LoopOp kernel, LoopOp loop);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_MULTIBUFFER_H
