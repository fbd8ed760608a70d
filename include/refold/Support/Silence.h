//===- Silence.h - Trying something without diagnostics ---------*- C++ -*-===//

#ifndef REFOLD_SUPPORT_SILENCE_H
#define REFOLD_SUPPORT_SILENCE_H

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/Threading.h"

namespace refold {

/// Drops this thread's diagnostics while it lives. Passes on other threads
/// share the context, and their errors must still be seen.
class ScopedSilence : mlir::ScopedDiagnosticHandler {
public:
  explicit ScopedSilence(mlir::MLIRContext *context)
      : ScopedDiagnosticHandler(context) {
    setHandler([thread = llvm::get_threadid()](mlir::Diagnostic &) {
      return mlir::success(llvm::get_threadid() == thread);
    });
  }
};

} // namespace refold

#endif // REFOLD_SUPPORT_SILENCE_H
