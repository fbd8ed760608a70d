//===- Raise.h - Raising loop nests over memrefs to stages ------*- C++ -*-===//
//
// Raising turns loops that load and store into stages on whole tensors:
//
//   for i:
//     s = 0
//     for j: s += x[i][j]       ->       s[i] = sum_j x[i][j]
//     y[i] = s / n                       y[i] = s[i] / n
//
// 1. Reroll.cpp undoes unrolling, and RaiseBlock.cpp gathers neighbouring nests
//    into a `Batch`.
// 2. `Lifter` executes each op of a nest once, symbolically. `Integers` makes
//    bounds and subscripts linear, and `Memory` traces accesses to buffers.
// 3. `Dataflow` finds the write that each read sees, which leaves a graph of
//    `Formulas`. Above, loop j carries `s`, starting from the store of 0.
// 4. Recurrences.cpp turns loop-carried values into reductions and scans.
// 5. `TensorBuilder` creates the stages and scans that the results need.
//
// Each step asks `Facts` whether a condition holds in an iteration `Domain`.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_CONVERSION_FROMLOOPS_RAISE_H
#define REFOLD_LIB_CONVERSION_FROMLOOPS_RAISE_H

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace refold::nests {

struct Outcome {
  llvm::SmallVector<mlir::Location> raised;
  /// The nests that stay loops, each with the reason.
  llvm::SmallVector<std::pair<mlir::Operation *, std::string>> left;
};

/// Whether `op` is a loop over buffers, or holds one.
bool isNest(mlir::Operation *op);
llvm::SmallVector<mlir::Operation *> nestsOf(mlir::func::FuncOp function);

/// Rolls up the unrolled loops in `block`, and joins them with their
/// remainders.
void reroll(mlir::Block &block);

/// Raises the nests of a function that has one block.
Outcome raiseBlock(mlir::Block &block);

void markDistinct(mlir::func::FuncOp function);

/// Raises a copy of `function` whose arguments are distinct, and makes
/// `function` call that if they are. The copy stays only if a nest is raised.
/// Nothing if no arguments may overlap, or if that cannot be tested.
std::optional<Outcome> raiseDistinct(mlir::func::FuncOp function);

/// Creates the op that stores `tensor` in `buffer`.
void createStore(mlir::OpBuilder &builder, mlir::Value tensor,
                 mlir::Value buffer);

/// to_buffer(t)  ->  a new buffer that holds t
void copyToBuffer(mlir::bufferization::ToBufferOp op);

} // namespace refold::nests

#endif // REFOLD_LIB_CONVERSION_FROMLOOPS_RAISE_H
