//===- Passes.h - The GPU back end ------------------------------*- C++ -*-===//

#ifndef REFOLD_TARGET_GPU_PASSES_H
#define REFOLD_TARGET_GPU_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::gpu {
class GPUModuleOp;
} // namespace mlir::gpu

namespace refold {
/// An attribute of an argument: a number that divides each of its dynamic
/// strides, none of which is negative.
constexpr llvm::StringLiteral strideMultipleName = "refold.stride_multiple";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "refold/Target/GPU/Passes.h.inc"
} // namespace refold

#endif // REFOLD_TARGET_GPU_PASSES_H
