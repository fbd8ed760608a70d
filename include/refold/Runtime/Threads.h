//===- Threads.h - The process's pool of threads ----------------*- C++ -*-===//

#ifndef REFOLD_RUNTIME_THREADS_H
#define REFOLD_RUNTIME_THREADS_H

#include "refold/Runtime/Abi.h"

#include <functional>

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

/// Two functions of GNU's OpenMP runtime, which LLVM's and Intel's have too.
struct OpenMp {
  /// `GOMP_parallel`
  void (*parallel)(void (*body)(void *), void *data, unsigned threads,
                   unsigned flags);
  /// `omp_get_thread_num`
  int (*getThread)();
};

/// Lends the threads of an OpenMP runtime that the process has already, so that
/// two pools do not compete for its CPUs.
class OpenMpThreads : public RefoldThreads {
public:
  OpenMpThreads(OpenMp openMp, int64_t count);

  /// Runs `body` on this thread, with one team for all the loops that it
  /// starts. Handing a loop to threads that wait for it costs a fraction of
  /// starting a team.
  void keepTeam(const std::function<void()> &body);

  /// How many loops have had work for several threads.
  int64_t getSharedLoops() const { return sharedLoops; }

private:
  struct Team;

  void runLoop(int64_t tasks, RefoldTask task, void *context);

  OpenMp openMp;
  Team *kept = nullptr;
  int64_t sharedLoops = 0;
};

} // namespace refold::runtime

#endif // REFOLD_RUNTIME_THREADS_H
