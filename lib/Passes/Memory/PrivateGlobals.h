//===- PrivateGlobals.h - Globals whose every use is known ------*- C++ -*-===//

#ifndef REFOLD_LIB_PASSES_MEMORY_PRIVATEGLOBALS_H
#define REFOLD_LIB_PASSES_MEMORY_PRIVATEGLOBALS_H

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace refold::memory {
using namespace mlir;

/// The private, mutable globals under `root` that are only ever reached through
/// accesses to views of a `get_global`.
SetVector<Operation *> findPrivateGlobals(Operation *root,
                                          SymbolTableCollection &symbols);

/// The global that `origin` names, or null.
memref::GlobalOp findGlobal(Value origin, SymbolTableCollection &symbols);

} // namespace refold::memory

#endif // REFOLD_LIB_PASSES_MEMORY_PRIVATEGLOBALS_H
