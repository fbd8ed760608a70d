//===- DeviceScalars.h - Scalars that stay on the device --------*- C++ -*-===//
//
// A scalar that the host loads makes it wait for the device. So each kernel
// that needs one loads it for itself, and repeats the arithmetic on it:
//
//   %n = load %position[]          kernel {
//   %i = index_cast %n      ->       %n = load %position[]
//   kernel { use %i }                %i = index_cast %n
//                                    use %i }
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_GPU_DEVICESCALARS_H
#define REFOLD_LIB_TARGET_GPU_DEVICESCALARS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/PatternMatch.h"

namespace refold::simt {

/// Moves `op`, which has no uses, into a launch of its own.
void launchOneThread(mlir::RewriterBase &rewriter, mlir::Operation *op);

/// Moves the host's loads into the kernels that use them. With `movesAsserts`,
/// an assertion about such a scalar becomes a kernel too. Returns the loads
/// that the host needs itself, for an extent, a branch or a result.
llvm::SmallVector<mlir::memref::LoadOp>
keepScalarsOnDevice(mlir::func::FuncOp function, bool movesAsserts);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_DEVICESCALARS_H
