//===- OrderDimensions.h - How a caller should store inputs -----*- C++ -*-===//

#ifndef REFOLD_SCHEDULE_ORDERDIMENSIONS_H
#define REFOLD_SCHEDULE_ORDERDIMENSIONS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace refold {

/// For each argument of an imported function, the order of dimensions in which
/// it is best stored, from the slowest to the fastest. An NCHW image that a
/// convolution reads gets [0, 2, 3, 1].
llvm::SmallVector<llvm::SmallVector<unsigned>>
chooseInputOrders(mlir::func::FuncOp function);

} // namespace refold

#endif // REFOLD_SCHEDULE_ORDERDIMENSIONS_H
