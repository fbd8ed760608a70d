//===- MergeRows.h - Short rows of a contraction, as one axis ---*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_MERGEROWS_H
#define REFOLD_LIB_TARGET_CPU_MERGEROWS_H

#include "mlir/IR/PatternMatch.h"
#include "refold/Dialect/Refold/Stage.h"

namespace refold::cpu {

/// y[a, b, n] = sum_k x[a, b, k] w[k, n]
///   ->  expand(y'),  y'[p, n] = sum_k collapse(x)[p, k] w[k, n]
///
/// Tiles are boxes. With 8 x 197 rows, or 7 x 7, each run of b would end in a
/// short one.
LogicalResult mergeRows(StageOp op, Stage &stage, PatternRewriter &rewriter);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_MERGEROWS_H
