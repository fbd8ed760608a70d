//===- Shadow.h - Shadow memory for detecting data races --------*- C++ -*-===//
//
// Each byte records the stamp of its last write, and of the reads since. A new
// access races with any of them that does not lie in its past.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_SIMULATOR_SHADOW_H
#define REFOLD_LIB_SIMULATOR_SHADOW_H

#include "Ordering.h"

namespace refold::sim {

enum class Effect {
  Read,
  Write,
  /// A write that leaves the bytes as they are, and so races with no other.
  Rewrite,
  /// The bytes become the target of a `cp.async`.
  StartCopy,
  FinishCopy,
};

/// An earlier access that nothing orders with a new one.
struct Conflict {
  Effect effect;
  uint64_t offset;
  Stamp earlier;
  /// Whether only a `fence.proxy.async` is missing.
  bool lacksFence = false;
};

class Shadow {
public:
  struct Rules {
    /// Whether all blocks see the same bytes. Nothing orders their accesses.
    bool spansBlocks;
    /// Where only whole blocks synchronize, two readers can stand for all.
    bool keepsAllReads;
  };

  Shadow(uint64_t bytes, Rules rules)
      : pages(bytes / pageBytes + 1), rules(rules) {}

  /// Records an access. Epochs before `blockStart` belong to other blocks.
  std::optional<Conflict> touch(uint64_t offset, uint64_t bytes, Effect effect,
                                const Viewpoint &viewpoint,
                                uint32_t blockStart);

private:
  static constexpr unsigned pageBytes = 512;

  struct Cell {
    Stamp write;
    Stamp read;
    bool awaitsCopy = false;
    bool isWriteAsync = false;
  };

  /// Its cells are as wide as its narrowest access so far.
  struct Page {
    void refine(unsigned finerShift);

    std::vector<Cell> cells;
    /// Empty, or for each cell the reads that `Cell::read` does not follow.
    std::vector<std::vector<Stamp>> otherReads;
    /// A cell stands for `1 << shift` bytes.
    unsigned shift = ~0U;
  };

  struct Visitor;

  std::vector<Page> pages;
  Rules rules;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_SHADOW_H
