//===- RefoldOps.h - The refold dialect -------------------------*- C++ -*-===//

#ifndef REFOLD_DIALECT_REFOLD_REFOLDOPS_H
#define REFOLD_DIALECT_REFOLD_REFOLDOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace refold {
using namespace mlir;

/// The most axes that one op may have.
constexpr unsigned maxAxes = 32;
} // namespace refold

#include "refold/Dialect/Refold/RefoldDialect.h.inc"
#include "refold/Dialect/Refold/RefoldEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "refold/Dialect/Refold/RefoldAttrs.h.inc"

#define GET_OP_CLASSES
#include "refold/Dialect/Refold/RefoldOps.h.inc"

namespace refold {
/// A carried tensor is an output of `loop` if each iteration only accumulates
/// into it and yields the result. Otherwise it is a state. Returns the op that
/// writes output `number`, perhaps in an inner loop. Null for a state.
AccumulateOp writerOf(LoopOp loop, unsigned number);
} // namespace refold

#endif // REFOLD_DIALECT_REFOLD_REFOLDOPS_H
