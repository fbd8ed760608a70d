//===- Files.cpp - Writing so that a failure loses nothing ----------------===//

#include "refold/Support/Files.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

#include <filesystem>

using namespace llvm;

static std::error_code writeAll(int descriptor, StringRef bytes, bool closes) {
  raw_fd_ostream os(descriptor, closes, /*unbuffered=*/true);
  os << bytes;
  // A stream never closes the standard descriptors.
  if (closes && descriptor > 2)
    os.close();
  std::error_code error = os.error();
  os.clear_error();
  return error;
}

std::error_code refold::replaceFile(StringRef path, StringRef bytes) {
  // A cache prunes files with this prefix, and so a draft that a crash left.
  SmallString<128> draft = sys::path::parent_path(path), name;
  sys::fs::createUniquePath("llvmcache-draft-%%%%%%%%%%%%%%%%", name,
                            /*MakeAbsolute=*/false);
  sys::path::append(draft, name);
  int descriptor;
  if (std::error_code error =
          sys::fs::openFileForWrite(draft, descriptor, sys::fs::CD_CreateNew))
    return error;
  std::error_code error = writeAll(descriptor, bytes, /*closes=*/true);
  if (auto mode = sys::fs::getPermissions(path); mode && !error)
    error = sys::fs::setPermissions(draft, *mode);
  if (!error)
    error = sys::fs::rename(draft, path);
  if (error)
    std::ignore = sys::fs::remove(draft);
  return error;
}

std::error_code refold::writeOutput(StringRef path, StringRef bytes) {
  constexpr int mostLinks = 40;
  std::filesystem::path file = path.str();
  std::error_code error;
  int descriptor;
  for (int links = 0; is_symlink(file, error); ++links) {
    if (links == mostLinks)
      return std::make_error_code(std::errc::too_many_symbolic_link_levels);
    if (equivalent(file.parent_path(), "/proc/self/fd", error) &&
        !StringRef(file.filename().native()).getAsInteger(10, descriptor))
      return writeAll(descriptor, bytes, /*closes=*/false);
    file = file.parent_path() / read_symlink(file, error);
  }
  if (!exists(file, error) || is_regular_file(file, error))
    return replaceFile(file.native(), bytes);
  error = sys::fs::openFileForWrite(path, descriptor, sys::fs::CD_OpenExisting);
  return error ? error : writeAll(descriptor, bytes, /*closes=*/true);
}
