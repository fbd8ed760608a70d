//===- Counter.h - Counting memory traffic and bank conflicts ---*- C++ -*-===//
//
// Fibers run a warp's lanes one after another, but the hardware's costs depend
// on which lanes access memory together. Those are the lanes that reach the
// same site in the same iteration of every loop around it.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_SIMULATOR_COUNTER_H
#define REFOLD_LIB_SIMULATOR_COUNTER_H

#include "Memory.h"
#include "refold/Simulator/Statistics.h"

#include "llvm/ADT/DenseMap.h"

namespace refold::sim {

/// Global memory moves in sectors of this size.
constexpr unsigned sectorBytes = 32;

class Counter {
public:
  explicit Counter(Statistics &statistics) : statistics(statistics) {}

  /// Notes the part that one lane plays in an access. `iteration` stands for
  /// the iterations of all enclosing loops.
  void add(const Site &site, uint64_t iteration, unsigned lane,
           const Place &place, uint64_t bytes);

  /// Counts the accesses so far. No lane can join them afterwards.
  void flush();

private:
  /// A site, an iteration, and whether the memory is shared.
  using Key = std::tuple<const Site *, uint64_t, unsigned>;

  struct WarpAccess {
    Key key;
    Lanes lanes;
    int64_t bytes;
    std::array<uint64_t, warpSize> positions;
  };

  void addPiece(const Key &key, unsigned lane, uint64_t position,
                unsigned bytes);
  void count(const WarpAccess &access);

  Statistics &statistics;
  std::vector<WarpAccess> accesses;
  llvm::DenseMap<Key, unsigned> indices;
  /// The access after each lane's last, which is most often its next.
  std::array<unsigned, warpSize> guesses = {};
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_COUNTER_H
