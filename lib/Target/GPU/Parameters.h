//===- Parameters.h - More parameters than a launch takes -------*- C++ -*-===//
//
// Every version of PTX takes 4 KiB of parameters, and none over 32 KiB. Past
// the first limit, they go to a block of device memory, and the kernel gets
// only its address. Launches of a small kernel fill the block, piece by piece.
// A CUDA graph keeps the arguments of those, but of a copy from the host's
// stack it would keep only the address.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_GPU_PARAMETERS_H
#define REFOLD_LIB_TARGET_GPU_PARAMETERS_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace refold::simt {

/// A kernel takes a tensor map by value, as this type.
mlir::Type tensorMapType(mlir::MLIRContext *context);
constexpr int64_t tensorMapAlignment = 64;

struct ParameterBlock {
  /// Nothing if parameters of these LLVM types can be passed as they are.
  static std::optional<ParameterBlock> layOut(mlir::TypeRange types);

  /// The address of parameter `number`, in the block that starts at `base`.
  mlir::Value locate(mlir::ImplicitLocOpBuilder &builder, mlir::Value base,
                     size_t number) const;

  static constexpr unsigned alignment = 8;
  /// The kernel that takes an address and `pieceWords` integers of 64 bits, and
  /// stores them there with one thread.
  static constexpr llvm::StringLiteral filler = "fill_parameters";
  static constexpr int64_t pieceWords = 256;

  llvm::SmallVector<int64_t> offsets;
  /// A whole number of pieces.
  int64_t bytes = 0;
};

/// Makes `kernel` read its parameters from a block, if it needs one. Its module
/// then gets the filler too.
void readParametersFromBlock(mlir::LLVM::LLVMFuncOp kernel);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_PARAMETERS_H
