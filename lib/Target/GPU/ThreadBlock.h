//===- ThreadBlock.h - The threads and memory of one task -------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_GPU_THREADBLOCK_H
#define REFOLD_LIB_TARGET_GPU_THREADBLOCK_H

#include "SharedTile.h"
#include "refold/Target/Common/Loops.h"

namespace refold::simt {

/// Creates the i32 in which bit `b` of `value` has become `images[b]`, with
/// those joined by XOR.
Value createBitMap(ImplicitLocOpBuilder &builder, Value value,
                   ArrayRef<int64_t> images);
Value createInt(ImplicitLocOpBuilder &builder, int64_t value);

Value createThreadId(ImplicitLocOpBuilder &builder);
/// The number of the warp's first thread. It goes through a shuffle, from which
/// ptxas learns that all lanes have the same value.
Value createWarpStart(ImplicitLocOpBuilder &builder, Value thread);
/// The address in shared memory of an element of the flat memref `elements`.
Value createSharedPointer(ImplicitLocOpBuilder &builder, Value elements,
                          Value position);

/// Gives each buffer of a kernel its memory, at the start of a task.
class ThreadBlock {
public:
  /// A buffer as a flat memref. It has a tile, or registers, or neither, and
  /// then the strides of its type.
  struct Memory {
    Value elements;
    std::optional<SharedTile> tile;
    /// The distance between registers along each dimension.
    std::optional<Point> registers;
  };

  ThreadBlock(KernelUses &uses, int64_t threads);

  /// Null for a buffer that is no tile and not in registers.
  const Memory *findMemory(Value buffer) const;
  /// Whether `KernelUses::findRereadTiles` has found `buffer`.
  bool isReadAgain(Value buffer) const { return readAgain.contains(buffer); }
  /// `exchangeBytesOf` any stage, as elements of `type`.
  Value getExchange(Type type);

  /// `createBitMap` of the thread's number.
  Value spread(const Point &images);
  /// The same, for bits that only tell groups of warps apart.
  Value spreadGroups(const Point &images);
  /// Whether the thread has none of `bits`, or null if none has any.
  Value isFirst(ImplicitLocOpBuilder &at, int64_t bits) const;

  int64_t getThreads() const { return threads; }
  int64_t getSharedBytes() const { return sharedBytes; }

private:
  void placeInRegisters(KernelUses &uses, memref::AllocOp alloc);
  void placeInShared(KernelUses &uses, memref::AllocOp alloc);
  Value viewShared(Type element, int64_t offset, int64_t bytes);

  ImplicitLocOpBuilder builder;
  int64_t threads, sharedBytes = 0, exchangeBytes, exchangeOffset;
  Value thread, warpStart, shared;
  DenseMap<Value, Memory> memories;
  DenseSet<Value> readAgain;
  std::map<Point, Value> spreads;
};

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_THREADBLOCK_H
