//===- Shadow.h - Shadow memory for detecting data races --------*- C++ -*-===//
//
// Each byte records the thread and epoch of its last write, and of a read. An
// epoch is a counter that rises at each barrier and at the start of each block.
// Accesses by different threads are ordered exactly if they lie in different
// epochs of one block, whatever order the simulator ran the threads in.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_SIMULATOR_SHADOW_H
#define REFOLD_LIB_SIMULATOR_SHADOW_H

#include <cstdint>
#include <optional>
#include <vector>

namespace refold::sim {

/// One thread, given twice, or two of the several that make an access.
struct Threads {
  static Threads only(uint16_t thread) { return {thread, thread}; }

  uint16_t first = 0;
  uint16_t second = 0;
};

/// Who made an access, and when. Epoch 0 means that nobody has.
struct Stamp {
  uint32_t epoch = 0;
  Threads threads;
};

enum class Effect {
  Read,
  Write,
  /// The bytes become the target of an asynchronous copy.
  StartCopy,
  FinishCopy,
};

/// An earlier access that nothing orders with a new one.
struct Conflict {
  Effect effect;
  uint64_t offset;
  uint32_t epoch;
  unsigned earlierThread;
  unsigned laterThread;
};

class Shadow {
public:
  explicit Shadow(uint64_t bytes) : pages(bytes / pageBytes + 1) {}

  /// Records an access. Epochs before `horizon` belong to other blocks, whose
  /// accesses are never ordered with it.
  std::optional<Conflict> touch(uint64_t offset, uint64_t bytes, Effect effect,
                                Stamp stamp, uint32_t horizon);

private:
  static constexpr unsigned pageBytes = 512;

  struct Cell {
    Stamp write;
    Stamp read;
    bool awaitsCopy = false;
  };

  /// Its cells are as wide as its narrowest access so far.
  struct Page {
    void refine(unsigned finerShift);

    std::vector<Cell> cells;
    /// A cell stands for `1 << shift` bytes.
    unsigned shift = ~0U;
  };

  std::vector<Page> pages;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_SHADOW_H
