//===- Accesses.h - Strides, reuse and buffers on a CPU ---------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_ACCESSES_H
#define REFOLD_LIB_TARGET_CPU_ACCESSES_H

#include "Model.h"
#include "refold/Analysis/Cost.h"
#include "refold/Target/Common/Accesses.h"

namespace refold::cpu {

/// The elements in a vector. Narrow types are computed as 32 bits, so the
/// elements of a vector of f8 may take two registers.
int64_t lanesOf(const Stage &stage, TargetAttr target);

/// Puts the deepest of some axes or dimensions last, and keeps ties in order.
void sortByDepth(MutableArrayRef<unsigned> order, auto depth) {
  llvm::sort(order, [&](unsigned a, unsigned b) {
    return std::pair(depth(a), a) < std::pair(depth(b), b);
  });
}

/// Whether a step along `axis` skips one element of what `read` reads.
bool takesEveryOther(Expr read, unsigned axis,
                     const InnerDims &innerDims = InnerDims());

/// An access of a map that is contiguous, but not along the lanes, or null.
Expr findTransposed(const Stage &stage, int vectorAxis);

/// Whether `buffer` was laid out for the tiles that use it.
bool isLaidOut(Value buffer);

/// Whether the rows of `read` may be so far apart that they crowd into a few
/// sets of the cache, and each take a page.
bool isSpreadOut(Expr read, AxisSet along = ~AxisSet(0));

/// Whether they may be whole pages apart, and so share one set.
bool fallsInOneSet(Expr read, AxisSet along = ~AxisSet(0));

/// Whether its lines along those axes fall in fewer sets of L1 than `wanted`.
bool fallsInFewSets(Expr read, AxisSet along, int64_t wanted);

/// Creates a buffer in which the dimensions run in `order`, outermost first.
/// Its size is static if the extents have bounds. Rows are spaced so that a
/// column spreads over the sets of a cache.
Value createBuffer(OpBuilder &builder, Location loc, Type element,
                   ArrayRef<OpFoldResult> extents, ArrayRef<unsigned> order);

/// The sequential loop around `op` that changes nothing that `value` depends
/// on, or null.
LoopOp findInvariantLoop(StageOp op, const Stage &stage, Expr value);

/// The same for the parallel loop whose body holds `op`.
LoopOp findInvariantTask(StageOp op, const Stage &stage, Expr value);

/// An index of a read, such as h + r, that several points share each value of.
struct Window {
  unsigned dim;
  /// The values that it may take, whatever the extents turn out to be.
  AffineExpr least;
  int64_t span;
};

/// The windows that a packed copy of `part` can hold once. Lanes that take a
/// stride need a copy for each tap.
SmallVector<Window> findWindows(const Stage &stage, Expr part, int vectorAxis);

/// How often `op` meets each value of a packed copy of `part` of its term.
double reuseOf(StageOp op, const Stage &stage, Expr part, int vectorAxis);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_ACCESSES_H
