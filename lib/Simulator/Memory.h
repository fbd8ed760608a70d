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
  Threads threads;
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
  Memory(llvm::ArrayRef<Range> global, uint64_t sharedBytes);

  /// Fills shared memory with NaN.
  void startBlock(int64_t block);
  void passBarrier() { ++epoch; }

  /// Checks an access for alignment, bounds and races, and remembers it. The
  /// caller moves the data. An access of no bytes need only be aligned.
  llvm::Expected<Place> admit(const Access &access);

private:
  struct Region : Range {
    explicit Region(const Range &range)
        : Range(range), shadow(range.writable ? range.bytes : 0) {}

    Shadow shadow;
  };

  struct BlockStart {
    uint32_t epoch;
    int64_t block;
  };

  Region *findGlobal(uint64_t address, uint64_t bytes);
  llvm::Error report(llvm::StringRef fault, const Access &access, bool isShared,
                     llvm::StringRef detail = "") const;
  llvm::Error reportRace(const Access &access, bool isShared,
                         const Conflict &conflict) const;

  std::vector<char> sharedData;
  Region shared;
  std::vector<Region> global;

  uint32_t epoch = 0;
  std::vector<BlockStart> blockStarts;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_MEMORY_H
