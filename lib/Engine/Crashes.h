//===- Crashes.h - The last words of a tool of ours -------------*- C++ -*-===//

#ifndef REFOLD_LIB_ENGINE_CRASHES_H
#define REFOLD_LIB_ENGINE_CRASHES_H

#include <string>

namespace refold::engine {

struct Crash {
  /// What follows "error: ". Further lines say what was being done.
  std::string text;
  /// MLIR's parsers of some of its own ops crash on malformed text.
  bool isTypo;
};

/// Calls `report` on a fatal signal, a fatal error of LLVM's or a lack of
/// memory. If it returns, the process ends as it would have. This takes over
/// the handlers of the whole process, so only a tool may call it.
void reportCrashes(void (*report)(const Crash &));

} // namespace refold::engine

#endif // REFOLD_LIB_ENGINE_CRASHES_H
