//===- Mbarrier.h - A barrier in shared memory ------------------*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_MBARRIER_H
#define REFOLD_LIB_SIMULATOR_MBARRIER_H

#include "Ordering.h"

namespace refold::sim {

/// A phase completes when all its arrivals have come, and copies have delivered
/// as many bytes as were expected.
class Mbarrier {
public:
  /// The most arrivals, and the most bytes, that a phase can wait for.
  static constexpr uint32_t maxCount = (1 << 20) - 1;

  /// One step towards the end of a phase.
  struct Update {
    uint32_t arrivals = 0;
    uint32_t expectedBytes = 0;
    uint32_t deliveredBytes = 0;
  };

  Mbarrier(uint32_t address, uint32_t count, Stamp creation, const char *data)
      : address(address), creation(creation), data(data), count(count),
        pending(count) {}

  /// Returns whether the update completes the phase. What it releases must be
  /// in `signal` already.
  llvm::Expected<bool> apply(Update update);

  /// What a wait for the phase with this parity acquires, or null if it blocks.
  const SharedClock *test(uint32_t parity);

  /// What the current phase still waits for.
  std::string describe() const;

  const uint32_t address;
  const Stamp creation;
  /// Its eight bytes of shared memory.
  const char *const data;
  Signal signal;

private:
  uint32_t count;
  uint32_t pending;
  uint64_t phase = 0;
  uint64_t expectedBytes = 0;
  uint64_t deliveredBytes = 0;
  SharedClock completed = std::make_shared<Clock>();
  /// Whether the last phase had copies, and no thread has waited for it.
  bool mayBeInFlight = false;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_MBARRIER_H
