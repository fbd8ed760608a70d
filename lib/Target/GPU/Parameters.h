//===- Parameters.h - More parameters than a launch takes -------*- C++ -*-===//
//
// Every version of PTX takes 4 KiB of parameters, and none over 32 KiB. Past
// the first limit, the host writes them to a block of device memory, and the
// kernel gets only its address.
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
  llvm::SmallVector<int64_t> offsets;
  int64_t bytes = 0;
};

/// Makes `kernel` read its parameters from a block, if it needs one.
void readParametersFromBlock(mlir::LLVM::LLVMFuncOp kernel);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_PARAMETERS_H
