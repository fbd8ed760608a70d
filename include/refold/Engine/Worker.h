//===- Worker.h - Compiling in a process of its own -------------*- C++ -*-===//
//
// MLIR and LLVM end their process on some inputs, and cannot be interrupted. So
// a host can have the engine parse and compile in workers, which are processes
// of `refold-worker`. A crash is then an error, and the host needs no handlers.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_ENGINE_WORKER_H
#define REFOLD_ENGINE_WORKER_H

#include <string>

namespace refold::engine {

/// From now on, each compilation runs in the program at `path`. A thread that
/// waits for one calls `isInterrupted` now and then, and on true ends it. This
/// must come before any compilation.
void useWorkers(std::string path, bool (*isInterrupted)());

/// All that `refold-worker` does.
[[noreturn]] void serveAsWorker();

} // namespace refold::engine

#endif // REFOLD_ENGINE_WORKER_H
