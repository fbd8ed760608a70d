//===- Raise.h - From loops and calls to formulas ---------------*- C++ -*-===//

#ifndef REFOLD_CONVERSION_RAISE_H
#define REFOLD_CONVERSION_RAISE_H

#include "mlir/IR/BuiltinOps.h"

namespace refold {

struct RaiseOptions {
  /// Whether the memrefs that a public function takes share no memory.
  bool distinctArguments = false;
  /// Whether to emit a remark for each nest. Otherwise a nest that stays
  /// carries its reason.
  bool explain = false;
};

/// Gives each writable `bufferization.to_buffer` a buffer of its own. This has
/// to come before canonicalization, which would turn the loads from it into
/// reads of the tensor, whatever has been stored since.
void copyTensorsToBuffers(mlir::ModuleOp module);

/// Replaces the nests of each function with stages and scans on tensors, where
/// that keeps every bit.
void raiseLoopNests(mlir::ModuleOp module, const RaiseOptions &options);

/// call @expf(x)  ->  math.exp x
///
/// The callee has no body, and has the name and the type that `<math.h>` gives
/// it for `float` or `double`.
void raiseMathCalls(mlir::ModuleOp module);

} // namespace refold

#endif // REFOLD_CONVERSION_RAISE_H
