//===- Prefetch.h - Asking for lines before they are needed -----*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_PREFETCH_H
#define REFOLD_LIB_TARGET_CPU_PREFETCH_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold::cpu {

/// The reads whose lines each register tile of `op` should ask for as it
/// starts. `loops` are its parallel axes, outermost first.
Exprs findPrefetches(StageOp op, const Stage &stage, ArrayRef<unsigned> loops,
                     int vectorAxis);

/// The same for each step along the innermost reduction `axis`.
Exprs findTermPrefetches(const Stage &stage, unsigned axis, int vectorAxis);

/// A loop with outputs meets each row of its operands once, so all of them miss
/// the cache. Returns reads of the rows of the next block, over the parallel
/// axes of `stage`, which its register tiles can ask for between them.
Exprs findStreams(StageOp op, const Stage &stage, int vectorAxis);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_PREFETCH_H
