//===- KernelUses.h - The buffers of a kernel, and their sizes --*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_GPU_KERNELUSES_H
#define REFOLD_LIB_TARGET_GPU_KERNELUSES_H

#include "Kernel.h"

namespace refold::simt {

/// The shared memory in which the warps of a stage join their partial results.
int64_t exchangeBytesOf(const Stage &stage);

/// The stages of a bufferized kernel, and how they use its buffers.
class KernelUses {
public:
  struct Use {
    const Stage *stage;
    Expr access;
    ThreadMap map;
    bool writes;
    /// Whether the matrix unit makes the access, and not the threads.
    bool byUnit = false;
  };

  explicit KernelUses(LoopOp kernel);

  ArrayRef<Use> usesOf(Value buffer) const;

  /// The shape of a buffer, padded to the steps of its stages, if they see it
  /// as a tile: each index is an axis of its own or a constant. The first may
  /// also be a value that picks one of several tiles.
  std::optional<Point> tileShapeOf(memref::AllocOp alloc) const;

  /// Whether `buffer` is a tile that the matrix unit reads by itself.
  bool hasPanels(Value buffer) const;

  /// The global buffers of which several stages load a tile into registers, if
  /// contractions need those registers too.
  DenseSet<Value> findRereadTiles() const;

  /// Whether any thread may read `buffer` itself, and not through that unit.
  bool isReadByThreads(Value buffer) const;

  /// What a buffer takes of shared memory, if that has a bound.
  std::optional<int64_t> sharedBytesOf(memref::AllocOp alloc) const;
  int64_t exchangeBytes() const;
  /// The shared memory that neither those nor the buffers there take.
  int64_t spareSharedBytes() const;

  LoopOp kernel;
  ExprPool pool;
  std::map<Operation *, Stage> stages;
  SmallVector<memref::AllocOp> allocs;

private:
  DenseMap<Value, SmallVector<Use, 2>> uses;
};

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_KERNELUSES_H
