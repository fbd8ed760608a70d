//===- Statistics.h - What a simulated launch did ---------------*- C++ -*-===//

#ifndef REFOLD_SIMULATOR_STATISTICS_H
#define REFOLD_SIMULATOR_STATISTICS_H

#include "llvm/Support/JSON.h"

#include <array>

namespace refold::sim {

/// The traffic with global memory in one direction.
struct Traffic {
  /// 32 bytes for each sector that each access of a warp touches.
  int64_t bytes = 0;
  /// The bytes that threads asked for.
  int64_t requestedBytes = 0;
  /// Accesses of 1, 2, 4, 8 and 16 bytes a thread. A tensor copy is none.
  std::array<int64_t, 5> accesses = {};
};

/// An instruction counts once for each warp in which any lane runs it. A
/// barrier, `wgmma` or tensor copy counts once for all who take part in it.
struct Statistics {
  std::string kernel;
  int64_t blocks = 0;
  int64_t threads = 0;
  int64_t sharedBytes = 0;

  /// These include `cp.async` and tensor copies.
  Traffic globalReads;
  Traffic globalWrites;

  /// Loads, stores, `ldmatrix`, `stmatrix` and `cp.async`.
  int64_t sharedAccesses = 0;
  /// The passes over the banks, beyond one for each phase of an access.
  int64_t bankConflicts = 0;
  /// Those of them that are inside a loop that holds an `mma` or a `wgmma`.
  int64_t mainLoopBankConflicts = 0;

  int64_t mma = 0;
  int64_t wgmma = 0;
  int64_t ldmatrix = 0;
  int64_t stmatrix = 0;
  int64_t asyncCopies = 0;
  int64_t tensorLoads = 0;
  int64_t tensorStores = 0;
  int64_t shuffles = 0;
  int64_t barriers = 0;
};

/// The keys are the members' names in snake case.
llvm::json::Value toJSON(const Traffic &traffic);
llvm::json::Value toJSON(const Statistics &statistics);

} // namespace refold::sim

#endif // REFOLD_SIMULATOR_STATISTICS_H
