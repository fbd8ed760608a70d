//===- CodeCache.h - Compiled code on disk ----------------------*- C++ -*-===//

#ifndef REFOLD_LIB_ENGINE_CODECACHE_H
#define REFOLD_LIB_ENGINE_CODECACHE_H

#include "Compilation.h"
#include "refold/Support/CacheFile.h"

namespace refold::engine {

/// The place of one kernel in the cache.
class CacheEntry {
public:
  /// The source is not parsed. `machine` is that of `createHostMachine`.
  CacheEntry(const Source &source, const Options &options,
             const Layouts &layouts, const llvm::TargetMachine &machine);

  std::optional<Code> read() const;
  void write(const Code &code) const;

private:
  /// Empty if nothing is to be cached.
  std::optional<CacheFile> file;
};

} // namespace refold::engine

#endif // REFOLD_LIB_ENGINE_CODECACHE_H
