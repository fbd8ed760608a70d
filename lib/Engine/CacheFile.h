//===- CacheFile.h - Bytes that are kept on disk under a key ----*- C++ -*-===//

#ifndef REFOLD_LIB_ENGINE_CACHEFILE_H
#define REFOLD_LIB_ENGINE_CACHEFILE_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace refold::engine {

/// One entry of the disk cache, which processes may share. A damaged entry is a
/// miss, and one that cannot be written is not kept.
class CacheFile {
public:
  /// Each build of the compiler has entries of its own.
  explicit CacheFile(llvm::StringRef key);

  std::optional<std::string> read() const;
  void write(llvm::StringRef bytes) const;

private:
  /// Empty if there is no folder for the cache.
  std::string path;
};

/// Changes whenever the file does.
std::string describeFile(llvm::StringRef path);

} // namespace refold::engine

#endif // REFOLD_LIB_ENGINE_CACHEFILE_H
