//===- TensorCopy.h - A fetch that one thread starts ------------*- C++ -*-===//
//
// The host describes a tensor, and a box in it, with a tensor map. One thread
// then names the box's corner, and the copy engine fills a panel of a tile. It
// reads zeros beyond the tensor, and reports the bytes to an mbarrier.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_GPU_TENSORCOPY_H
#define REFOLD_LIB_TARGET_GPU_TENSORCOPY_H

#include "ThreadBlock.h"

namespace refold::simt {

class TensorCopy {
public:
  /// Nothing unless `op` fetches a box of an aligned tensor into panels.
  static std::optional<TensorCopy> match(StageOp op, const KernelUses &uses);

  /// What arrives in shared memory.
  int64_t getBytes() const;

  /// Replaces the stage with copies that report to `barrier`.
  void lower(const ThreadBlock &block, Value barrier) const;

private:
  Value createMap(ImplicitLocOpBuilder &builder) const;

  StageOp op;
  Expr source, place;
  /// The dimensions of the source that the map has, the contiguous one last,
  /// and the box along each.
  SmallVector<unsigned> dims;
  SmallVector<int64_t> box;
  int64_t panels;
};

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_TENSORCOPY_H
