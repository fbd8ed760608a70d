//===- Block.h - Runs the threads of a block --------------------*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_BLOCK_H
#define REFOLD_LIB_SIMULATOR_BLOCK_H

#include "Collectives.h"
#include "Counter.h"
#include "Fibers.h"
#include "Mbarrier.h"
#include "Memory.h"
#include "WgmmaQueue.h"
#include "refold/Simulator/Simulator.h"

#include <random>

namespace refold::sim {

/// Runs a kernel as one thread, given the address of each parameter.
using Entry = void (*)(void **arguments);

/// What the blocks of a launch have in common.
struct Launch {
  Entry entry;
  /// The registers of each thread when it starts.
  unsigned registers;
  void **arguments;
  const Options &options;
  std::mt19937_64 &random;
  Fibers &fibers;
  Ordering &ordering;
  Memory memory;
  Statistics statistics;
};

/// One thread block. Each thread runs until a collective or a wait, and yields.
/// The block performs a collective once all its threads have arrived.
class Block {
public:
  explicit Block(Launch &launch);

  /// Runs the block with this index. It can be called again unless it fails.
  llvm::Error run(int64_t blockIndex);

private:
  friend struct Hooks;

  struct Copy {
    const Site *site;
    uint64_t to;
    uint64_t from;
    uint32_t sourceBytes;
    uint32_t epoch;
  };

  struct Thread {
    /// Null once it has exited.
    const Site *waitsAt = nullptr;
    /// The address of the mbarrier that it last waited for.
    uint32_t mbarrier = 0;
    std::vector<Copy> pendingCopies;
    CommitGroups copies;
    /// Whether any of its `cp.async` has completed on an mbarrier.
    bool hasSignalledCopies = false;
    CommitGroups tensorStores;
  };

  struct Warp {
    unsigned firstThread;
    /// The last warp of a block may lack some.
    Lanes present;
    Counter counter;
    Lanes runnable = 0;
    /// The lanes that wait for an mbarrier.
    Lanes sleeping = 0;
    /// Where all its lanes wait for other warps.
    const Site *parkedAt = nullptr;
    WarpRegisters registers = {};
    std::array<unsigned, warpSize> order = {};
  };

  struct Warpgroup {
    WgmmaQueue queue;
    /// For each thread.
    unsigned registers = 0;
  };

  /// One of the barriers that `bar.sync` names.
  struct Barrier {
    unsigned expected = 0;
    unsigned arrived = 0;
    llvm::SmallVector<Warp *, 8> waiting;
    Signal signal;
  };

  void start();
  llvm::Error advance(Warp &warp);
  static void resume(Warp &warp);
  void wakeSleepers();

  Lanes getMembers(const Warp &warp, unsigned lane) const;
  Lanes getAbsent(const Warp &warp, unsigned lane) const;
  llvm::Error runCollectives(Warp &warp);
  llvm::Error runCollective(Warp &warp, const Site &site, Lanes lanes);
  llvm::Error shuffle(Warp &warp, const Site &site, Lanes lanes);
  llvm::Error moveMatrices(Warp &warp, const Site &site);

  // Barriers.cpp
  void synchronizeLanes(Warp &warp, Lanes lanes);
  llvm::Error arriveAtBarrier(Warp &warp, const Site &site);
  llvm::Error passBarrier(Barrier &barrier);

  // Warpgroups.cpp
  llvm::MutableArrayRef<Warp> getWarps(unsigned warpgroup);
  llvm::Error runWarpgroup(unsigned warpgroup, const Site &site);
  llvm::Error issueWgmma(unsigned warpgroup, const Site &site);
  void waitForWgmma(unsigned warpgroup, unsigned pendingGroups);
  llvm::Error setRegisters(unsigned warpgroup, const Site &site);

  // Stalls.cpp
  llvm::Error checkExited() const;
  std::optional<unsigned> findAbsentPeer(unsigned thread) const;
  llvm::Error reportStall(unsigned thread) const;
  llvm::Error reportDivergence(unsigned waiting, unsigned absent) const;

  /// The block that runs on this thread of the host.
  static thread_local Block *current;

  Launch &launch;
  int64_t index = 0;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  std::vector<Warpgroup> warpgroups;
  /// What `setmaxnreg` has given up, for one thread of a warpgroup.
  unsigned spareRegisters = 0;
  std::array<Barrier, 16> barriers;
  /// By their address in shared memory.
  std::map<uint32_t, Mbarrier> mbarriers;
  /// Why a fiber gave up.
  std::optional<llvm::Error> fault;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_BLOCK_H
