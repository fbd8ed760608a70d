//===- Site.h - The instructions that the simulator intercepts --*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_SITE_H
#define REFOLD_LIB_SIMULATOR_SITE_H

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

#include <deque>
#include <map>

namespace refold::sim {

constexpr unsigned warpSize = 32;
constexpr unsigned warpgroupSize = 4 * warpSize;

/// A set of the lanes of a warp, with one bit for each.
using Lanes = uint32_t;
constexpr Lanes allLanes = ~Lanes(0);

/// NVPTX's address spaces.
enum class Space { Generic = 0, Global = 1, Shared = 3, Cluster = 7 };

/// The generic address of shared memory, which no host address can be. An
/// address in the shared space is its low 32 bits.
constexpr uint64_t sharedWindow = uint64_t(0x5a5a) << 48;

/// One memory access, barrier or collective in the kernel's code.
struct Site {
  enum Kind {
    // A thread runs these by itself.
    Load,
    Store,
    Copy,
    CopyWait,
    TensorCopy,
    BulkWait,
    Mbarrier,
    MbarrierWait,
    ProxyFence,
    // Lanes of a warp run these together.
    Shuffle,
    Elect,
    LoadMatrix,
    StoreMatrix,
    Mma,
    WarpBarrier,
    Barrier,
    BarrierArrival,
    // A warpgroup runs these together.
    Wgmma,
    WgmmaFence,
    WgmmaCommit,
    WgmmaWait,
    GrowRegisters,
    ShrinkRegisters,
  };
  enum ShuffleMode { Up, Down, Butterfly, Index };
  enum MmaType { F16, BF16, TF32 };

  /// An operand of `wgmma`.
  struct Factor {
    bool inRegisters = false;
    bool transposed = false;
    bool negated = false;
  };

  /// Kinds with one family name are numbered together.
  static llvm::StringRef getFamily(Kind kind);
  /// For example "barrier 2".
  std::string getName() const;

  bool isInFamilyOf(Kind other) const {
    return getFamily(kind) == getFamily(other);
  }
  bool isCollective() const { return kind >= Shuffle; }
  bool takesMask() const {
    return kind == Shuffle || kind == Elect || kind == WarpBarrier;
  }
  bool isBlockBarrier() const {
    return kind == Barrier || kind == BarrierArrival;
  }
  bool needsWarpgroup() const { return kind >= Wgmma; }

  Kind kind;
  /// Its place among the module's sites of its family.
  unsigned number = 0;
  /// Whether a loop around it holds an `mma` or a `wgmma`.
  bool inMainLoop = false;

  Space space = Space::Generic;
  /// The bytes that a thread moves at once. A longer access takes several.
  unsigned width = 0;
  unsigned alignment = 0;

  ShuffleMode mode = Index;
  unsigned matrices = 0;
  bool transposed = false;
  MmaType type = F16;
  /// The N of a `wgmma`.
  unsigned columns = 0;
  Factor a = {};
  Factor b = {};

  /// Whether all threads of the block must meet at this very barrier.
  bool isUniform = false;
};

/// Owns the sites of a module. The compiled code holds their addresses.
class Sites {
public:
  const Site *add(Site site);

  /// The size of the family of `kind`.
  unsigned count(Site::Kind kind) const;

  /// Whether anything but a barrier for the whole block can order accesses.
  bool hasPartialOrder = false;

private:
  std::map<llvm::StringRef, std::deque<Site>> families;
};

template <typename... Args>
llvm::Error complain(const char *format, Args &&...args) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Args>(args)...).str());
}

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_SITE_H
