//===- Kernel.h - The loop that becomes one launch --------------*- C++ -*-===//
//
// A kernel is an outermost parallel loop. One block of threads runs each of its
// tasks, and all those threads take the same path through the task's loops and
// branches. Only a stage divides its work among them.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_GPU_KERNEL_H
#define REFOLD_LIB_TARGET_GPU_KERNEL_H

#include "ThreadMap.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace refold::simt {

SmallVector<LoopOp> findKernels(Operation *root);
bool isKernel(Operation *op);

/// Whether `array` belongs to one task.
bool isLocalTo(LoopOp kernel, Value array);

/// The operands of `op`, and what its regions capture.
llvm::SetVector<Value> inputsOf(Operation *op);

enum class Space { Global, Shared, Registers };
Space spaceOf(Value buffer);
void moveTo(Space space, memref::AllocOp alloc);

/// Whether the stage only copies from global to shared memory. Its elements may
/// then arrive as late as the next wait.
bool isFetch(const Stage &stage);

/// The mbarrier that the fetch `op` reports to if it is a tensor copy, or null.
/// It is one if it follows an `expect_tx`, with only such fetches between.
Value findCopyBarrier(StageOp op);

/// Whether `value` is a scalar, or a buffer that `kernel` never writes.
bool isSteady(LoopOp kernel, Value value);

/// Fails if a stage of `kernel` is not bufferized, or has no thread map that
/// fits.
LogicalResult checkScheduled(LoopOp kernel);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_KERNEL_H
