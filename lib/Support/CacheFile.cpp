//===- CacheFile.cpp - Bytes that are kept on disk under a key ------------===//
//
// A file is a line with a digest of the bytes, and then the bytes.
//
//===----------------------------------------------------------------------===//

#include "refold/Support/CacheFile.h"

#include "refold/Support/Files.h"

#include "mlir/IR/MLIRContext.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <dlfcn.h>

using namespace llvm;
using namespace refold;

constexpr uint64_t mostBytes = uint64_t{4} << 30;

static std::string digestOf(StringRef bytes) {
  return toHex(BLAKE3::hash(arrayRefFromStringRef(bytes)), /*LowerCase=*/true);
}

std::string refold::describeFile(StringRef path) {
  sys::fs::file_status status;
  if (sys::fs::status(path, status))
    return path.str();
  return formatv("{0} {1} {2}", path, status.getSize(),
                 status.getLastModificationTime().time_since_epoch().count());
}

/// Refold's version would not tell two builds apart. These are the files that
/// hold this code, MLIR's and LLVM's.
static std::string describeCompiler() {
  std::string files;
  for (void *address :
       {reinterpret_cast<void *>(&describeCompiler),
        reinterpret_cast<void *>(&mlir::registerMLIRContextCLOptions),
        reinterpret_cast<void *>(&parseCachePruningPolicy)})
    if (Dl_info info; dladdr(address, &info))
      files += describeFile(info.dli_fname);
  return files;
}

/// Taken as this code is loaded, since an upgrade may replace its files later.
static const std::string compiler = describeCompiler();

CacheFile::CacheFile(StringRef kind, StringRef key) {
  SmallString<128> file(sys::Process::GetEnv("REFOLD_CACHE_DIR").value_or(""));
  if (file.empty()) {
    if (!sys::path::cache_directory(file))
      return;
    sys::path::append(file, "refold");
  }
  // Pruning touches only files with this prefix.
  sys::path::append(file, kind,
                    "llvmcache-" + digestOf(compiler + digestOf(key)));
  path = file.str();
}

std::optional<std::string> CacheFile::read() const {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false,
                                    /*IsVolatile=*/true);
  if (!file)
    return std::nullopt;
  auto [digest, bytes] = (*file)->getBuffer().split('\n');
  if (digest != digestOf(bytes))
    return std::nullopt;
  return bytes.str();
}

Error CacheFile::write(StringRef bytes) const {
  if (path.empty())
    return createStringError("there is no folder for caches");
  StringRef folder = sys::path::parent_path(path);
  if (std::error_code code = sys::fs::create_directories(folder))
    return createFileError(folder, code);
  if (std::error_code code =
          replaceFile(path, digestOf(bytes) + '\n' + bytes.str()))
    return errorCodeToError(code);
  pruneCache(folder,
             {.Expiration = std::chrono::days(30), .MaxSizeBytes = mostBytes});
  return Error::success();
}
