//===- ExtentProduct.h - Comparing dynamic extents --------------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_EXTENTPRODUCT_H
#define REFOLD_ANALYSIS_EXTENTPRODUCT_H

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// One dimension of a tensor, or a scalar, whose number is then 0.
using Extent = std::pair<OpFoldResult, int64_t>;

/// A constant times some dynamic extents. It shows that `4 * (m * n)` equals
/// `(2 * m) * (2 * n)`, and creates no op.
struct ExtentProduct {
  /// Multiplies by a scalar, or by dimension `dim` of a tensor.
  ExtentProduct &times(OpFoldResult value, int64_t dim = 0);
  bool operator==(const ExtentProduct &other) const;

  /// If set, what is asserted before this op counts too.
  Operation *user = nullptr;
  int64_t constant = 1;
  SmallVector<Extent, 2> factors;
};

/// The values that a loop or a branch may pass on as `value`.
SmallVector<Value> sourcesOf(Value value);
/// What a `refold.loop` starts with, if it carries or returns `value`.
Value initialValueOf(Value value);
/// The dimension that `op` measures, if it is known and exists.
std::optional<Extent> measuredBy(tensor::DimOp op);
/// The extent that all paths through loops and branches lead back to, if there
/// is just one. It then dominates `extent`.
std::optional<Extent> originOf(Builder &builder, Extent extent);

} // namespace refold

#endif // REFOLD_ANALYSIS_EXTENTPRODUCT_H
