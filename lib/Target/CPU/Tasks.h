//===- Tasks.h - Loops over blocks, on threads ------------------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_TASKS_H
#define REFOLD_LIB_TARGET_CPU_TASKS_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "refold/Dialect/Refold/RefoldOps.h"
#include "refold/Target/Common/SharedCode.h"

namespace refold::cpu {

/// Moves the body of a bufferized loop into a `RefoldTask`, and calls
/// `parallelFor` of `threads` on it. An argument of the body beyond its offsets
/// and sizes becomes the number of the thread.
void lowerToTasks(LoopOp loop, Value threads, const LLVMTypeConverter &types,
                  SymbolTable &symbols, SharedCode &known);

/// Moves a loop with no results into a function, and calls that.
void outlineLoop(Operation *loop, const LLVMTypeConverter &types,
                 SymbolTable &symbols, SharedCode &known);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_TASKS_H
