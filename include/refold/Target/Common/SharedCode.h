//===- SharedCode.h - Merging functions with identical code -----*- C++ -*-===//

#ifndef REFOLD_TARGET_COMMON_SHAREDCODE_H
#define REFOLD_TARGET_COMMON_SHAREDCODE_H

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace refold {

/// The layers of a model mostly differ only in their arguments, and then one
/// task or kernel serves them all.
class SharedCode {
public:
  /// Returns `function`, which has no uses yet, or erases it and returns an
  /// earlier one that differs only in its name.
  mlir::FunctionOpInterface share(mlir::FunctionOpInterface function,
                                  mlir::SymbolTable &symbols);

private:
  llvm::DenseMap<llvm::hash_code,
                 llvm::SmallVector<mlir::FunctionOpInterface, 1>>
      known;
};

} // namespace refold

#endif // REFOLD_TARGET_COMMON_SHAREDCODE_H
