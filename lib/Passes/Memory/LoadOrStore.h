//===- LoadOrStore.h - One view of the plain accesses -----------*- C++ -*-===//

#ifndef REFOLD_LIB_PASSES_MEMORY_LOADORSTORE_H
#define REFOLD_LIB_PASSES_MEMORY_LOADORSTORE_H

#include "mlir/IR/BuiltinTypes.h"
#include "refold/Analysis/Footprint.h"

namespace refold::memory {
using namespace mlir;

/// An op that moves one scalar or vector between a buffer and a value, with no
/// mask, padding or permutation.
struct LoadOrStore {
  static std::optional<LoadOrStore> match(Operation *op);

  Access getAccess() const {
    return {op, buffer, isStore ? Access::Kind::Write : Access::Kind::Read};
  }
  MemRefType getBufferType() const {
    return cast<MemRefType>(buffer.getType());
  }
  /// Whether it is a scalar access of the memref or the affine dialect.
  bool isScalar() const;
  /// Whether this and `other` put the same elements in the same lanes, given
  /// that they touch the same elements.
  bool hasSameLanes(const LoadOrStore &other) const;

  Operation *op;
  Value buffer;
  /// What is stored, or what is loaded.
  Value value;
  bool isStore;
};

} // namespace refold::memory

#endif // REFOLD_LIB_PASSES_MEMORY_LOADORSTORE_H
