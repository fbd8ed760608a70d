//===- MemoryPlan.h - Placing buffers ahead of a run ------------*- C++ -*-===//

#ifndef REFOLD_TARGET_COMMON_MEMORYPLAN_H
#define REFOLD_TARGET_COMMON_MEMORYPLAN_H

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// The first ops of a function: those that need only the extents and scalars
/// of its arguments, and so can also run before any memory exists.
class Prologue {
public:
  /// The prologue is what stands before `end` in a function's entry block.
  explicit Prologue(Operation *end) : end(end) {}

  /// Moves the computation of `value` into the prologue, if it can be there.
  LogicalResult hoist(Value value);

  Operation *const end;

private:
  DenseSet<Operation *> refused;
};

/// The buffer that a result of a bufferized function is a reshape of, or null.
memref::AllocOp findResultBuffer(Value result);

/// Whether `alloc` asks for less than any machine has addresses for. If not,
/// its size may have wrapped, or an extent is negative.
Value isAddressable(ImplicitLocOpBuilder &builder, memref::AllocOp alloc);

/// Replaces allocations with views of `scratch`, and computes in the prologue
/// how many bytes that needs. Buffers that are never live together share their
/// place. Every `refold.loop` that remains is parallel. Its buffers have one
/// for each of `threads`, and `threadIn` gives the current one. An allocation
/// stays if its size is data or if it outlives an iteration.
Value planMemory(Prologue &prologue, Value scratch, Value threads,
                 function_ref<Value(LoopOp)> threadIn);

/// t = f(...); use(t); d[o + i] = g(t[i])
///   ->  d[o + i] = f(...); use(d[o + i]); d[o + i] = g(d[o + i])
///
/// `op` is the last of those stages, and goes if `g` is the identity. Otherwise
/// the gain is that the cache misses on `d` overlap the work of `f`. Does
/// nothing if `d` is in other use from `f` on.
void forwardDestination(RewriterBase &rewriter, StageOp op);

} // namespace refold

#endif // REFOLD_TARGET_COMMON_MEMORYPLAN_H
