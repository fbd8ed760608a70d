//===- Legalize.h - Making arithmetic safe to hand to LLVM ------*- C++ -*-===//

#ifndef REFOLD_TARGET_COMMON_LEGALIZE_H
#define REFOLD_TARGET_COMMON_LEGALIZE_H

#include "mlir/IR/Operation.h"

namespace refold {

/// Makes every integer division and every conversion to an integer under `root`
/// defined, and expands the `math` ops that upstream cannot lower. Fails on a
/// float that no kernel has, with a message that names the `processor`.
mlir::LogicalResult legalizeArithmetic(mlir::Operation *root,
                                       llvm::StringRef processor);

} // namespace refold

#endif // REFOLD_TARGET_COMMON_LEGALIZE_H
