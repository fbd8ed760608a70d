//===- Raise.h - The parts of raising one function --------------*- C++ -*-===//
//
// A nest goes through this folder in five steps:
//
// 1. RaiseBlock.cpp gathers neighbouring nests into a `Batch`.
// 2. `Lifter` runs each op of a nest once, on expressions. `Integers` makes
//    bounds and subscripts linear, and `Memory` traces accesses to buffers.
// 3. `Dataflow` answers each read with the write that it sees, which leaves a
//    graph of `Formulas`.
// 4. Recurrences.cpp turns what loops carry into reductions and scans.
// 5. `TensorBuilder` creates the stages and scans that the results need.
//
// Each step asks `Facts` what holds in a `Domain`.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_CONVERSION_FROMLOOPS_RAISE_H
#define REFOLD_LIB_CONVERSION_FROMLOOPS_RAISE_H

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace refold::nests {

struct Outcome {
  /// The nests that have become formulas.
  llvm::SmallVector<mlir::Location> raised;
  /// Those that have not, each with its reason.
  llvm::SmallVector<std::pair<mlir::Operation *, std::string>> left;
};

/// Whether `op` is a loop over buffers, or holds one.
bool isNest(mlir::Operation *op);
llvm::SmallVector<mlir::Operation *> nestsOf(mlir::func::FuncOp function);

/// Raises the nests of a function that has one block.
Outcome raiseBlock(mlir::Block &block);

/// Marks the memrefs that `function` takes as `llvm.noalias`.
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
