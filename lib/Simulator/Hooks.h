//===- Hooks.h - The calls that replace GPU instructions --------*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_HOOKS_H
#define REFOLD_LIB_SIMULATOR_HOOKS_H

#include "Site.h"

namespace refold::sim {

/// These run on the fiber of a thread, and do not return from a fault. An
/// `iteration` stands for the iterations of all the loops around a site.
struct Hooks {
  /// Runs the kernel from its start.
  static void runThread();

  static uint32_t getThread();
  static uint32_t getNumThreads();
  static uint32_t getBlock();
  static uint32_t getNumBlocks();
  static uint32_t getSharedBytes();

  /// The host's address for a load or a store, which the caller then makes.
  static void *access(const Site *site, uint64_t iteration, uint64_t address,
                      uint64_t bytes);

  static void startCopy(const Site *site, uint64_t iteration, uint64_t to,
                        uint64_t from, uint32_t sourceBytes);
  static void commitCopies();
  /// Finishes the copies of all but the newest `groups` groups.
  static void waitForCopies(const Site *site, uint32_t groups);

  static void barrier(const Site *site);
  static void trap();

  /// A collective returns the address of its 32-bit results.
  static void *shuffle(const Site *site, uint32_t members, uint32_t value,
                       uint32_t lane, uint32_t clamp);
  static void *loadMatrices(const Site *site, uint64_t rowAddress);
  static void *mma(const Site *site, uint32_t a0, uint32_t a1, uint32_t a2,
                   uint32_t a3, uint32_t b0, uint32_t b1, float c0, float c1,
                   float c2, float c3);

private:
  struct Self;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_HOOKS_H
