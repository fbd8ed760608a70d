//===- Block.h - Runs the threads of a block --------------------*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_BLOCK_H
#define REFOLD_LIB_SIMULATOR_BLOCK_H

#include "Collectives.h"
#include "Counter.h"
#include "Fibers.h"
#include "Memory.h"
#include "refold/Simulator/Simulator.h"

#include <random>

namespace refold::sim {

/// Runs a kernel as one thread, given the address of each parameter.
using Entry = void (*)(void **arguments);

/// What the blocks of a launch have in common.
struct Launch {
  Entry entry;
  void **arguments;
  const Options &options;
  std::mt19937_64 &random;
  Fibers &fibers;
  Memory memory;
  Statistics statistics;
};

/// One thread block. Each thread runs until a barrier or a collective, and
/// yields. The block performs the operation once all its threads have arrived.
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
    /// How many groups the thread had committed before.
    uint64_t group;
  };

  struct Thread {
    /// Null once it has exited.
    const Site *waitsAt = nullptr;
    std::vector<Copy> pendingCopies;
    uint64_t committedGroups = 0;
  };

  struct Warp {
    unsigned firstThread;
    /// The last warp of a block may lack some.
    Lanes present;
    Counter counter;
    Lanes runnable = 0;
    WarpRegisters registers = {};
    std::array<unsigned, warpSize> order = {};
  };

  llvm::Error advance(Warp &warp);
  llvm::Error runCollectives(Warp &warp);
  llvm::Error runCollective(Warp &warp, const Site &site, Lanes lanes);
  llvm::Error shuffle(Warp &warp, const Site &site, Lanes lanes);
  llvm::Error loadMatrices(Warp &warp, const Site &site);
  llvm::Error passBarrier();
  llvm::Error reportDivergence(unsigned waiting, unsigned absent) const;

  /// The block that runs on this thread of the host.
  static thread_local Block *current;

  Launch &launch;
  int64_t index = 0;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  /// Why a fiber gave up.
  std::optional<llvm::Error> fault;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_BLOCK_H
