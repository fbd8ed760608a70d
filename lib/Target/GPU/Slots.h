//===- Slots.h - Tiles that hold several blocks at once ---------*- C++ -*-===//
//
// To fetch a block while another is read, a tile becomes a ring of slots. The
// slot is a new first index of each access.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_GPU_SLOTS_H
#define REFOLD_LIB_TARGET_GPU_SLOTS_H

#include "KernelUses.h"

namespace refold::simt {

/// The tile that `op` fetches, if nothing else writes it, and each of its uses
/// could take a slot. Otherwise null.
memref::AllocOp findFetchedTile(StageOp op, const KernelUses &uses);

/// The tile of a fetch that has one.
inline memref::AllocOp tileOf(StageOp fetch) {
  return fetch.getOutputs()[0].getDefiningOp<memref::AllocOp>();
}

/// Creates a buffer of `slots` tiles, each the size of a full block.
Value createSlots(ImplicitLocOpBuilder &builder, memref::AllocOp tile,
                  int64_t slots);

/// Replaces the fetch `op` with one at the builder, into `slot` of `ring`.
void fetchIntoSlot(ImplicitLocOpBuilder &builder, StageOp op, Value ring,
                   Value slot);

/// Makes the readers of `tile` read `slot` of `ring`, and erases the tile.
void readFromSlot(memref::AllocOp tile, Value ring, Value slot);

/// Gives the buffers that `loop` fetches two or three slots, as far as shared
/// memory allows, and fetches that far ahead. Returns those buffers, for which
/// the loop then has its own waits and barriers.
SmallVector<Value> multiBufferFetches(LoopOp kernel, LoopOp loop);

/// Orders this thread's accesses to shared memory before later ones of the
/// asynchronous units. A barrier has to follow.
void createUnitFence(ImplicitLocOpBuilder &builder);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_SLOTS_H
