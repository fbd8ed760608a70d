//===- WgmmaQueue.h - A warpgroup's products in flight ----------*- C++ -*-===//
//
// A `wgmma` computes at once here. This keeps the rules by which a GPU would
// give the same values. Each `wgmma` is known by the epoch of its issue.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_SIMULATOR_WGMMAQUEUE_H
#define REFOLD_LIB_SIMULATOR_WGMMAQUEUE_H

#include "Ordering.h"

#include "llvm/ADT/SmallSet.h"

namespace refold::sim {

class WgmmaQueue {
public:
  void fence(uint32_t epoch);
  /// Notes that a register of the next `wgmma` was written in epoch `written`,
  /// or is a result of the `wgmma` called `producer`.
  void noteOperand(uint32_t written, uint32_t producer);
  /// Fails if a `wgmma.fence` is missing.
  llvm::Error issue(const Site &site, uint32_t epoch);
  void commit() { groups.commit(); }
  /// Returns the last `wgmma` that the wait covers.
  uint32_t wait(uint32_t pendingGroups);

  /// Notes that an ordinary instruction reads a result of this `wgmma`.
  void noteRead(uint32_t wgmma) { readSinceFence.insert(wgmma); }
  /// The site of this `wgmma`, or null unless it is in flight.
  const Site *findInFlight(uint32_t wgmma) const;
  uint32_t getLast() const { return groups.getLast(); }

private:
  CommitGroups groups;
  std::map<uint32_t, const Site *> inFlight;
  uint32_t lastFence = 0;
  llvm::SmallSet<uint32_t, 8> readSinceFence;
  /// Whether an operand of the next `wgmma` was touched after the last fence.
  bool needsFence = false;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_WGMMAQUEUE_H
