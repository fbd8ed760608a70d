//===- Rounding.h - Other roundings that suit a GPU -------------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_GPU_ROUNDING_H
#define REFOLD_LIB_TARGET_GPU_ROUNDING_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold::simt {

/// `op` is a product of halves. If it is in a loop, gives it factors whose
/// normalized exponentials take two instructions. The old maps may be left
/// dead.
void cheapenFactors(RewriterBase &rewriter, StageOp op);

/// If `op` is a product with the licence `split` in a function whose results
/// are all bf16, replaces it with products of bf16.
void splitFactors(RewriterBase &rewriter, StageOp op);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_ROUNDING_H
