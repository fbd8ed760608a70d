//===- Schedule.h - From algorithms to tiles --------------------*- C++ -*-===//
//
// The schedule fuses stages, cuts long reductions into blocks, puts stages into
// groups, chooses their tile sizes, and turns each group into a parallel loop.
// Passes.td has most of these steps. The catalogue has a name for the others,
// and its passes only call the first four functions below.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_SCHEDULE_SCHEDULE_H
#define REFOLD_SCHEDULE_SCHEDULE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace refold {

/// `refold-fusion`: merges maps into the stages around them.
mlir::LogicalResult fuseStages(mlir::Operation *root);

/// `refold-fuse-cse`: merges stages that read the same elements.
void fuseSiblings(mlir::Operation *root, bool trafficOnly);

/// `refold-region-fusion-hint`: puts stages into groups, where that is faster.
mlir::LogicalResult findGroups(mlir::Operation *root);

/// `refold-autotune`: gives every stage a group, and every group its sizes.
mlir::LogicalResult sizeGroups(mlir::ModuleOp module, bool byTiming);

/// For each argument of an imported function, the order of dimensions in which
/// it is best stored, from the slowest to the fastest. An NCHW image that a
/// convolution reads gets [0, 2, 3, 1].
llvm::SmallVector<llvm::SmallVector<unsigned>>
chooseInputOrders(mlir::func::FuncOp function);

} // namespace refold

#endif // REFOLD_SCHEDULE_SCHEDULE_H
