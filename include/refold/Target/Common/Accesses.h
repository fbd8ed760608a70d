//===- Accesses.h - How a stage moves through memory ------------*- C++ -*-===//

#ifndef REFOLD_TARGET_COMMON_ACCESSES_H
#define REFOLD_TARGET_COMMON_ACCESSES_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// The index of a read or a gather along `dim`, or null if that is data.
AffineExpr indexOf(Expr access, unsigned dim);

/// The outputs of `op`, as reads of the places that they go to. On buffers, the
/// stage alone says that.
Exprs placesOf(const Stage &stage, StageOp op = nullptr);

/// Whether `array` is in row-major order with no gaps, as a tensor will be.
bool isDense(Value array);
SmallVector<int64_t> stridesOf(Value array);

/// The dimension of `access`, if only one moves along `axis`, and that by one.
std::optional<unsigned> findStepDim(Expr access, unsigned axis);

/// The buffers whose contiguous dimension is to be another than it is now.
using InnerDims = DenseMap<Value, unsigned>;

/// Whether a step along `axis` leads to the next element in memory.
bool isContiguous(Expr access, unsigned axis,
                  const InnerDims &innerDims = InnerDims());

/// The type in which memory holds `element`. Integers take whole bytes.
Type storedTypeOf(Type element);

/// Views the memory from `base` on as one row of such elements. It has no end,
/// because masked lanes may lie anywhere.
Value createFlatView(ImplicitLocOpBuilder &builder, Value base);

} // namespace refold

#endif // REFOLD_TARGET_COMMON_ACCESSES_H
