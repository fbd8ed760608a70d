//===- Files.h - Writing so that a failure loses nothing --------*- C++ -*-===//

#ifndef REFOLD_SUPPORT_FILES_H
#define REFOLD_SUPPORT_FILES_H

#include "llvm/ADT/StringRef.h"

#include <system_error>

namespace refold {

/// Writes a draft beside `path` and renames it, so that a reader finds the old
/// bytes or the new ones. The file keeps its mode.
///
/// LLVM's `writeToOutput` would install signal handlers for the whole process,
/// and end it if the disk is full.
std::error_code replaceFile(llvm::StringRef path, llvm::StringRef bytes);

/// Writes to a path that the user gave. A link stays a link, and a pipe a pipe.
/// A name for an open descriptor, such as /dev/stdout, continues where that
/// descriptor stands.
std::error_code writeOutput(llvm::StringRef path, llvm::StringRef bytes);

} // namespace refold

#endif // REFOLD_SUPPORT_FILES_H
