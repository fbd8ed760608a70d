//===- Threads.h - The process's pool of threads ----------------*- C++ -*-===//

#ifndef REFOLD_RUNTIME_THREADS_H
#define REFOLD_RUNTIME_THREADS_H

#include "refold/Runtime/Abi.h"

namespace refold::runtime {

/// The most threads that a caller may ask for.
constexpr int64_t maxThreads = 1024;

/// How many CPUs this process may use, given its affinity and its CPU quota.
/// That is from 1 to `maxThreads`.
int64_t countUsableCpus();

/// Lends up to `count` threads: the caller's own, and workers from one pool
/// that the whole process shares. The pool serves one loop at a time, and a
/// caller that finds it taken works alone until it is free. A forked child
/// starts a pool of its own.
RefoldThreads borrowThreads(int64_t count);

/// Lends the threads of an OpenMP runtime that the process has already, so that
/// two pools do not compete for its CPUs.
struct OpenMpThreads : RefoldThreads {
  /// The runtime's `GOMP_parallel`, which LLVM's and Intel's have too.
  using Parallel = void (*)(void (*body)(void *), void *data, unsigned threads,
                            unsigned flags);

  OpenMpThreads(Parallel parallel, int64_t count);

  Parallel parallel;
};

} // namespace refold::runtime

#endif // REFOLD_RUNTIME_THREADS_H
