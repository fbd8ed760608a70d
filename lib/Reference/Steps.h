//===- Steps.h - The reference evaluator's lowering steps -------*- C++ -*-===//

#ifndef REFOLD_LIB_REFERENCE_STEPS_H
#define REFOLD_LIB_REFERENCE_STEPS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace refold::reference {

/// The host's `void (i64)`, which receives the number of a failed check and
/// does not return.
constexpr llvm::StringLiteral failureHook = "refold.fail";

/// The host's `f64 (f64, i64, i64)`, which rounds a number to one of APFloat's
/// formats, in one of its modes.
constexpr llvm::StringLiteral roundingHook = "refold.round";

/// The host's `f64 (i64, i64)`, which gives the number that has some bits in
/// one of APFloat's formats, and its inverse `i64 (f64, i64)`, which rounds.
constexpr llvm::StringLiteral decodingHook = "refold.decode",
                              encodingHook = "refold.encode";

/// The object's `void (void **)`, which takes a pointer to each word of each
/// argument, and then one to the results.
constexpr llvm::StringLiteral packedEntry = "refold.packed";

/// Spells named and composite linalg ops as `linalg.generic`.
mlir::LogicalResult generalize(mlir::ModuleOp module);

/// Drops the signedness of integers and all fast-math flags. With `widen`, also
/// turns every float into an f64.
mlir::LogicalResult retype(mlir::ModuleOp module, bool widen);

/// Adds a function that takes strided tensors of the element types in
/// `sourceType`, calls `entry`, and returns only tensors. It becomes the
/// module's one public function.
mlir::func::FuncOp addAdapter(mlir::func::FuncOp entry,
                              mlir::FunctionType sourceType);

/// Moves the loop with the best locality innermost in each `linalg.generic`.
/// Every reduction still meets its terms in the source's order.
void orderLoops(mlir::ModuleOp module);

/// Asserts that no integer division traps, that no buffer has a negative extent
/// or a size that wraps around, and that each reshape keeps its number of
/// elements.
void addGuards(mlir::ModuleOp module);

/// Replaces each `cf.assert` with a call of `failureHook`, and returns the
/// messages in the order of their numbers.
std::vector<std::string> lowerAssertions(mlir::ModuleOp module);

/// Computes on floats of 8 bits in f64, and converts them by calling the host.
/// This is a part of `lowerScalars`.
void lowerByteFloats(mlir::ModuleOp module);

/// Lowers the scalar ops for which upstream's way is wrong or missing. There
/// must be no elementwise op on tensors or vectors.
mlir::LogicalResult lowerScalars(mlir::ModuleOp module);

/// Lowers generic ops on tensors to the LLVM dialect, and returns the messages
/// of `lowerAssertions`.
mlir::FailureOr<std::vector<std::string>> lower(mlir::ModuleOp module);

} // namespace refold::reference

#endif // REFOLD_LIB_REFERENCE_STEPS_H
