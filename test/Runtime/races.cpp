//===- races.cpp - The runtime under several callers, for TSan ------------===//

#include "refold/Runtime/Memory.h"
#include "refold/Runtime/Threads.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <thread>
#include <vector>

using namespace refold::runtime;

namespace {
/// Like a kernel's, the tasks write a result and their thread's scratch.
struct Work {
  int64_t *result, *scratch;
};
} // namespace

static void require(bool holds) {
  if (!holds)
    std::abort();
}

static thread_local int member = 0;

/// Stands for an OpenMP runtime, which TSan could not see into.
static void runTeam(void (*body)(void *), void *data, unsigned threads,
                    unsigned) {
  std::vector<std::jthread> team;
  team.reserve(threads);
  for (unsigned number = 1; number < threads; ++number)
    team.emplace_back([=] {
      member = static_cast<int>(number);
      body(data);
    });
  body(data);
}

static void call(int64_t tasks, RefoldThreads &threads) {
  int64_t count = threads.count;
  // Large enough to be handed from one thread to the next when it is freed.
  Buffer result = Buffer::allocate(size_t{1} << 17);
  Work work{static_cast<int64_t *>(result.data()),
            static_cast<int64_t *>(getScratch(count * sizeof(int64_t)))};
  std::fill_n(work.scratch, count, 0);
  std::fill_n(work.result, tasks, 0);
  threads.parallelFor(
      &threads, tasks,
      [](void *context, int64_t task, int64_t thread) {
        ++static_cast<Work *>(context)->result[task];
        ++static_cast<Work *>(context)->scratch[thread];
      },
      &work);
  for (int64_t task = 0; task < tasks; ++task)
    require(work.result[task] == 1);
  for (int64_t thread = 0; thread < count; ++thread)
    tasks -= work.scratch[thread];
  require(tasks == 0);
}

static void call(int64_t tasks, RefoldThreads &&threads) {
  call(tasks, threads);
}

int main() {
  std::vector<std::jthread> callers;
  for (int64_t count : {1, 2, 3, 7})
    callers.emplace_back([count] {
      for (int64_t tasks = 0; tasks < 3000; ++tasks)
        call(tasks, borrowThreads(count));
    });
  callers.clear();
  // So many threads have shares in common.
  for (int64_t tasks : {69, 70, 71, 1000})
    call(tasks, borrowThreads(70));
  OpenMp openMp{runTeam, [] { return member; }};
  for (int64_t tasks = 0; tasks < 100; ++tasks)
    call(tasks, OpenMpThreads(openMp, 3));
  for (int64_t count : {1, 2, 5}) {
    OpenMpThreads threads(openMp, count);
    threads.keepTeam([&] {
      for (int64_t tasks = 0; tasks < 100; ++tasks)
        call(tasks, threads);
    });
  }
}
