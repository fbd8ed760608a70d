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

  static void trap();
  static void failAssertion(uint64_t message, uint64_t file, uint32_t line);

  /// `threads` is how many take part.
  static void barrier(const Site *site, uint32_t name, uint32_t threads);
  static void warpBarrier(const Site *site, uint32_t members);

  /// A collective returns the address of its 32-bit results.
  static void *shuffle(const Site *site, uint32_t members, uint32_t value,
                       uint32_t lane, uint32_t clamp);
  static void *elect(const Site *site, uint32_t members);
  static void *loadMatrices(const Site *site, uint64_t rowAddress);
  static void storeMatrices(const Site *site, uint64_t rowAddress, uint32_t r0,
                            uint32_t r1, uint32_t r2, uint32_t r3);
  static void *mma(const Site *site, uint32_t a0, uint32_t a1, uint32_t a2,
                   uint32_t a3, uint32_t b0, uint32_t b1, float c0, float c1,
                   float c2, float c3);

  static void wgmma(const Site *site, float *d, uint32_t a0, uint32_t a1,
                    uint32_t a2, uint32_t a3, uint64_t aDescriptor,
                    uint64_t bDescriptor, uint32_t accumulates);
  /// The other instructions of a warpgroup, which take at most a count.
  static void joinWarpgroup(const Site *site, uint32_t count);

  /// These follow the registers of `wgmma`, each of which is known by an epoch.
  static uint32_t getEpoch();
  static uint32_t getLastWgmma();
  static void noteOperand(uint32_t written, uint32_t producer);
  static void readAccumulator(uint32_t wgmma);
  static void writeFactor(uint32_t wgmma);

  // AsyncHooks.cpp

  static void startCopy(const Site *site, uint64_t iteration, uint64_t to,
                        uint64_t from, uint32_t sourceBytes);
  static void commitCopies();
  /// Finishes the copies of all but the newest `groups` groups.
  static void waitForCopies(const Site *site, uint32_t groups);
  /// Makes the thread's copies so far complete on an mbarrier.
  static void signalCopies(const Site *site, uint64_t address,
                           uint32_t arrivals);

  static void initMbarrier(const Site *site, uint64_t address, uint32_t count);
  static void invalidateMbarrier(const Site *site, uint64_t address);
  static void updateMbarrier(const Site *site, uint64_t address,
                             uint32_t arrivals, uint32_t expectedBytes);
  static void waitForMbarrier(const Site *site, uint64_t address,
                              uint32_t parity);

  static void loadTensor(const Site *site, uint64_t tile, uint64_t map,
                         uint32_t rank, const int32_t *corner,
                         uint64_t mbarrier);
  static void storeTensor(const Site *site, uint64_t tile, uint64_t map,
                          uint32_t rank, const int32_t *corner);
  static void commitTensorStores();
  static void waitForTensorStores(const Site *site, uint32_t groups,
                                  uint32_t onlyReads);
  static void fenceProxy(const Site *site);

private:
  struct Self;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_HOOKS_H
