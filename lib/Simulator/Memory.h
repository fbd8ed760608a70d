//===- Memory.h - Global and shared memory during a launch ------*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_MEMORY_H
#define REFOLD_LIB_SIMULATOR_MEMORY_H

#include "Shadow.h"
#include "Site.h"

namespace refold::sim {

/// Bytes of the host that kernels may use.
struct Range {
  char *begin;
  uint64_t bytes;
  bool writable;
  std::string name;
};

struct Access {
  const Site &site;
  const Viewpoint &viewpoint;
  Effect effect;
  Space space;
  uint64_t address;
  uint64_t bytes;
};

/// Where an access went.
struct Place {
  char *data;
  bool isShared;
  /// An address that is the same in every run: each range starts at a multiple
  /// of a large power of two, and shared memory at 0.
  uint64_t position;
};

class Memory {
public:
  Memory(llvm::ArrayRef<Range> global, uint64_t sharedBytes,
         const Ordering &ordering, bool hasPartialOrder,
         bool allowsEqualStores);

  /// Fills shared memory with NaN. The block's first epoch must have begun.
  void startBlock(int64_t block);

  /// Checks an access for alignment, bounds and races, and remembers it. The
  /// caller moves the data. An access of no bytes need only be aligned.
  llvm::Expected<Place> admit(const Access &access);

  /// Fails if the last access raced with a write of another value. `admit`
  /// cannot tell, since it does not see the value.
  llvm::Error checkLastStore();

  /// The C string at a global address, as far as its range holds it.
  llvm::StringRef getString(uint64_t address);

private:
  struct Region : Range {
    Region(const Range &range, Shadow::Rules rules)
        : Range(range), shadow(range.writable ? range.bytes : 0, rules) {}

    Shadow shadow;
  };

  struct BlockStart {
    uint32_t epoch;
    int64_t block;
  };

  /// A store that is a race unless it leaves its bytes as they were.
  struct RacingStore {
    llvm::StringRef bytes;
    std::string before;
    std::string report;
  };

  llvm::Error track(const Access &access, Region &region, uint64_t offset);
  Region *findGlobal(uint64_t address, uint64_t bytes);
  llvm::Error report(llvm::StringRef fault, const Access &access, bool isShared,
                     llvm::StringRef detail = "",
                     std::optional<Actor> thread = std::nullopt) const;
  llvm::Error reportRace(const Access &access, bool isShared,
                         const Conflict &conflict) const;

  std::vector<char> sharedData;
  Region shared;
  std::vector<Region> global;

  bool allowsEqualStores;
  std::optional<RacingStore> lastStore;

  const Ordering &ordering;
  std::vector<BlockStart> blockStarts;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_MEMORY_H
