//===- Swizzle.h - How tiles lie in shared memory ---------------*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_SWIZZLE_H
#define REFOLD_LIB_SIMULATOR_SWIZZLE_H

#include <cstdint>

namespace refold::sim {

/// Tensor copies and `wgmma` move shared memory in chunks of this size.
constexpr unsigned chunkBytes = 16;

/// Permutes the chunks in each span of 32, 64 or 128 bytes, by an exclusive or
/// of the address bits from 4 up with those from 7 up. With a span of 128,
/// chunk 1 of row 3 lies where chunk 2 would.
struct Swizzle {
  uint32_t apply(uint32_t address) const {
    return bytes ? address ^ (address >> 3 & (bytes - chunkBytes)) : address;
  }
  /// The pattern repeats after eight spans.
  unsigned getPeriod() const { return 8 * bytes; }

  /// The span, or 0 for no swizzle.
  unsigned bytes;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_SWIZZLE_H
