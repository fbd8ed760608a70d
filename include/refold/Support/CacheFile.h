//===- CacheFile.h - Bytes that are kept on disk under a key ----*- C++ -*-===//

#ifndef REFOLD_SUPPORT_CACHEFILE_H
#define REFOLD_SUPPORT_CACHEFILE_H

#include "llvm/Support/Error.h"

#include <optional>
#include <string>

namespace refold {

/// One entry of the disk cache, which processes may share. A damaged entry is a
/// miss.
class CacheFile {
public:
  /// Entries of one `kind` share a folder in `$REFOLD_CACHE_DIR`, or else in
  /// the user's cache. Each build of the compiler has entries of its own.
  CacheFile(llvm::StringRef kind, llvm::StringRef key);

  std::optional<std::string> read() const;
  llvm::Error write(llvm::StringRef bytes) const;

private:
  /// Empty if there is no folder for the cache.
  std::string path;
};

/// Changes whenever the file does.
std::string describeFile(llvm::StringRef path);

} // namespace refold

#endif // REFOLD_SUPPORT_CACHEFILE_H
