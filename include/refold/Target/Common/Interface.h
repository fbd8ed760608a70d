//===- Interface.h - The functions of Abi.h ---------------------*- C++ -*-===//

#ifndef REFOLD_TARGET_COMMON_INTERFACE_H
#define REFOLD_TARGET_COMMON_INTERFACE_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "refold/Dialect/Refold/RefoldOps.h"

namespace refold {

/// What the caller lends to a kernel.
enum class Lent { Threads, Device };

/// Attributes of a module whose kernel has a preparing step: the size of the
/// prepared block, a hash of the code that fills it, the inputs that it is made
/// from, and those of them that `refold_run` no longer reads.
constexpr StringLiteral preparedBytesName = "refold.prepared_bytes";
constexpr StringLiteral preparedHashName = "refold.prepared_hash";
constexpr StringLiteral preparedFromName = "refold.prepared_from";
constexpr StringLiteral replacedWeightsName = "refold.replaced_weights";

/// The only function of `module` beside its preparation, if the interface can
/// hold both.
FailureOr<func::FuncOp> findEntry(ModuleOp module);

/// Turns `entry` into `refold_run`, and returns the `refold_plan` that goes
/// with it. Buffers move into the outputs and the scratch memory, as far as the
/// plan can place them. With `Threads` the outermost parallel loops remain, and
/// one that has buffers takes the number of its thread as a last argument. All
/// other loops become `scf.for`. Another `prefix` gives the two other names.
FailureOr<func::FuncOp> createInterface(func::FuncOp entry, Lent lent,
                                        const LLVMTypeConverter &types,
                                        SymbolTable &symbols,
                                        StringRef prefix = "refold");

} // namespace refold

#endif // REFOLD_TARGET_COMMON_INTERFACE_H
