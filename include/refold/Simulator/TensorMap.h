//===- TensorMap.h - Tensor maps for the simulator --------------*- C++ -*-===//

#ifndef REFOLD_SIMULATOR_TENSORMAP_H
#define REFOLD_SIMULATOR_TENSORMAP_H

#include "llvm/Support/Error.h"

#include <array>

namespace refold::sim {

constexpr unsigned tensorMapBytes = 128;
constexpr unsigned tensorMapAlignment = 64;
constexpr unsigned maxTensorRank = 5;

/// The arguments of `cuTensorMapEncodeTiled`, for a tensor that is not
/// interleaved, is traversed with steps of 1, and is zero out of bounds. Axis 0
/// is the innermost, and its elements are adjacent.
struct TiledTensor {
  unsigned elementBytes = 0;
  unsigned rank = 0;
  const void *address = nullptr;
  std::array<uint64_t, maxTensorRank> extents = {};
  /// In bytes, for the axes from 1 on.
  std::array<uint64_t, maxTensorRank - 1> strides = {};
  /// The extents of what one copy moves.
  std::array<uint32_t, maxTensorRank> box = {};
  /// 0, 32, 64 or 128.
  unsigned swizzleBytes = 0;
};

/// Fills the `tensorMapBytes` bytes at `map` in a format that only the
/// simulator reads. Fails on arguments that the CUDA driver rejects.
llvm::Error encodeTensorMap(const TiledTensor &tensor, void *map);

/// The reverse. Returns nothing for bytes that are not a tensor map.
std::optional<TiledTensor> decodeTensorMap(const void *map);

} // namespace refold::sim

#endif // REFOLD_SIMULATOR_TENSORMAP_H
