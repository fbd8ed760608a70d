//===- Alignment.h - How wide an access to memory can be --------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_GPU_ALIGNMENT_H
#define REFOLD_LIB_TARGET_GPU_ALIGNMENT_H

#include "refold/Target/Common/Accesses.h"

namespace refold::simt {

/// A power of two that is known to divide `value`.
int64_t multipleOf(OpFoldResult value);

/// The same for the stride of dimension `dim`.
int64_t multipleOfStride(Value buffer, unsigned dim);

/// The longest axis along which `access` moves to the next element in memory.
/// A tensor is taken to be dense.
std::optional<unsigned> findFastAxis(const Stage &stage, Expr access);

/// How many neighbours along that axis are always one aligned vector, which
/// lies wholly inside or wholly outside any padding.
int64_t alignedRunOf(Expr access, unsigned axis);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_ALIGNMENT_H
