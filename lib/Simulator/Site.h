//===- Site.h - The instructions that the simulator intercepts --*- C++ -*-===//

#ifndef REFOLD_LIB_SIMULATOR_SITE_H
#define REFOLD_LIB_SIMULATOR_SITE_H

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

#include <deque>
#include <map>

namespace refold::sim {

constexpr unsigned warpSize = 32;

/// A set of the lanes of a warp, with one bit for each.
using Lanes = uint32_t;
constexpr Lanes allLanes = ~Lanes(0);

/// NVPTX's address spaces.
enum class Space { Generic = 0, Global = 1, Shared = 3 };

/// The generic address of shared memory, which no host address can be. An
/// address in the shared space is its low 32 bits.
constexpr uint64_t sharedWindow = uint64_t(0x5a5a) << 48;

/// One memory access, barrier or collective in the kernel's code.
struct Site {
  enum Kind { Load, Store, Copy, Wait, Barrier, Shuffle, LoadMatrix, Mma };
  enum ShuffleMode { Up, Down, Butterfly, Index };
  enum MmaType { F16, BF16, TF32 };

  /// For example "barrier 2".
  std::string getName() const {
    constexpr const char *names[] = {"load",    "store",   "cp.async", "wait",
                                     "barrier", "shuffle", "ldmatrix", "mma"};
    return llvm::formatv("{0} {1}", names[kind], number);
  }

  Kind kind;
  /// Its place among the module's sites of this kind.
  unsigned number = 0;
  /// Whether a loop around it holds an `mma`.
  bool inMainLoop = false;

  Space space = Space::Generic;
  /// The bytes that a thread moves at once. A longer access takes several.
  unsigned width = 0;
  unsigned alignment = 0;

  ShuffleMode mode = Index;
  unsigned matrices = 0;
  bool transposed = false;
  MmaType type = F16;
};

/// Owns the sites of a module. The compiled code holds their addresses.
class Sites {
public:
  const Site *add(Site site) {
    std::deque<Site> &ofKind = sites[site.kind];
    site.number = ofKind.size();
    return &ofKind.emplace_back(site);
  }

  unsigned count(Site::Kind kind) const {
    auto found = sites.find(kind);
    return found == sites.end() ? 0 : found->second.size();
  }

private:
  std::map<Site::Kind, std::deque<Site>> sites;
};

template <typename... Args>
llvm::Error complain(const char *format, Args &&...args) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Args>(args)...).str());
}

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_SITE_H
