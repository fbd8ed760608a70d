//===- ToScf.h - An affine loop as an scf one -------------------*- C++ -*-===//

#ifndef REFOLD_LIB_PASSES_MEMORY_TOSCF_H
#define REFOLD_LIB_PASSES_MEMORY_TOSCF_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Analysis/CountedLoop.h"

namespace refold::memory {

/// Replaces the affine ops in `loop`, and the loop itself, so that its bounds
/// may be any values. Reports an error and returns null if one is malformed.
mlir::scf::ForOp convertToScf(CountedLoop loop);

} // namespace refold::memory

#endif // REFOLD_LIB_PASSES_MEMORY_TOSCF_H
