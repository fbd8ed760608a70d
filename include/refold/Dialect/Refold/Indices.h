//===- Indices.h - Linear indices and extents -------------------*- C++ -*-===//

#ifndef REFOLD_DIALECT_REFOLD_INDICES_H
#define REFOLD_DIALECT_REFOLD_INDICES_H

#include "refold/Dialect/Refold/RefoldOps.h"

namespace refold {

/// One index for each dimension of a tensor. The dims are a domain's axes.
using Indices = SmallVector<AffineExpr, 4>;

/// Whether `index` has no division, no remainder and no product of variables.
bool isLinear(AffineExpr index);

/// The factor of the dim or symbol `variable` in a linear index.
int64_t coefficientOf(AffineExpr index, AffineExpr variable);
int64_t coefficientOf(AffineExpr index, unsigned axis);
int64_t constantOf(AffineExpr index);

bool hasSymbols(AffineExpr index);

/// The number of the axis, if `index` is a bare axis such as `d1`.
std::optional<unsigned> asAxis(AffineExpr index);

Indices identityIndices(unsigned rank, MLIRContext *context);

/// The least and greatest values of an index, if it uses only axes whose
/// `extents` are static and not zero.
std::optional<std::pair<int64_t, int64_t>> rangeOf(AffineExpr index,
                                                   ArrayRef<int64_t> extents);

/// The extent of one dimension of a tensor or a memref. It is the value that
/// the array was made with, where that is known.
OpFoldResult extentOf(OpBuilder &builder, Value array, unsigned dim);
SmallVector<OpFoldResult> extentsOf(OpBuilder &builder, Value array);

/// A static upper bound. It is known for a constant, for a minimum with a
/// constant, and for the offset and the block size of a `refold.loop`.
std::optional<int64_t> boundOf(OpFoldResult extent);

} // namespace refold

#endif // REFOLD_DIALECT_REFOLD_INDICES_H
