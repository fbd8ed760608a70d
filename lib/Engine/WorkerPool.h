//===- WorkerPool.h - Starting workers, and talking to them -----*- C++ -*-===//
//
// A worker's standard input is a socket, on which it takes requests and gives
// replies. A worker that has failed may be damaged, so it gets no other job.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_ENGINE_WORKERPOOL_H
#define REFOLD_LIB_ENGINE_WORKERPOOL_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <optional>

namespace refold::engine {

/// How a reply starts, and what follows.
enum class Outcome : char {
  /// The job's packed result.
  Result,
  /// The kind of a `Failure`, and its text.
  Failure,
  /// What is known of the crash, as text.
  Crash,
};

bool hasWorkers();

/// Returns the packed result of `request`, which is about the source
/// `filename`. With `isPrivate`, the worker is started for this request and
/// serves no other.
llvm::Expected<std::string> askWorker(llvm::StringRef request,
                                      llvm::StringRef filename, bool isPrivate);

/// These fail if the other side has gone, or if `givesUp`, which they ask
/// whenever they have waited for a moment.
bool sendMessage(int socket, llvm::StringRef message,
                 llvm::function_ref<bool()> givesUp);
std::optional<std::string> receiveMessage(int socket,
                                          llvm::function_ref<bool()> givesUp);

} // namespace refold::engine

#endif // REFOLD_LIB_ENGINE_WORKERPOOL_H
