//===- TensorCopy.h - Moves a box of a tensor -------------------*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_TENSORCOPY_H
#define REFOLD_LIB_SIMULATOR_TENSORCOPY_H

#include "Memory.h"
#include "refold/Simulator/Statistics.h"
#include "refold/Simulator/TensorMap.h"

namespace refold::sim {

/// One `cp.async.bulk.tensor`. Its data moves at once, and its stamps make a
/// race of any access that does not wait for it.
struct TensorCopy {
  /// Fills what is out of bounds with zeros.
  llvm::Error load(Memory &memory, const Viewpoint &viewpoint,
                   Traffic &traffic) const;
  /// Leaves out what is out of bounds.
  llvm::Error store(Memory &memory, const Viewpoint &reader,
                    const Viewpoint &writer, Traffic &traffic) const;

  /// The size of the box, which is what a load reports to its mbarrier.
  uint64_t getBytes() const;

  const Site &site;
  TiledTensor tensor;
  /// The coordinates of the box's first element.
  std::array<int32_t, maxTensorRank> corner;
  /// The address of the box in shared memory.
  uint32_t tile;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_TENSORCOPY_H
