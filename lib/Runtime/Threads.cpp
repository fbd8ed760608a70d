//===- Threads.cpp - The process's pool of threads ------------------------===//

#include "refold/Runtime/Threads.h"

#include "refold/Runtime/Quota.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <pthread.h>
#include <sched.h>
#include <span>
#include <thread>
#include <vector>

using namespace refold;

/// Long enough to bridge the gap between two loops of a kernel, or between two
/// calls. Waking a sleeper costs tens of microseconds.
constexpr std::chrono::microseconds spinTime(200);

static void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

namespace {

/// The tasks of one `parallelFor`, from `first` up to `end`.
///
/// Each thread gets a share of them, in runs of consecutive tasks. So it reuses
/// the data that it cached in the last loop, and rarely touches another's
/// counter. Dealing in several rounds keeps the tasks roughly in order.
class Loop {
public:
  Loop(RefoldTask task, void *context, int64_t first, int64_t end,
       int64_t threads)
      : task(task), context(context), first(first), end(end),
        shares(std::min(threads, mostShares)),
        run(1 + (end - first - 1) / (shares * rounds)) {
    for (Counter &counter : std::span(counters).first(shares))
      counter.claimed = 0;
  }

  /// Works through the thread's share, and then what is left of the others.
  void drain(int64_t thread) {
    for (int64_t offset = 0; offset < shares; ++offset)
      for (int64_t index; (index = claim((thread + offset) % shares)) < end;)
        task(context, index, thread);
  }

private:
  static constexpr int64_t rounds = 4, mostShares = 64;

  int64_t claim(int64_t share) {
    auto indexOf = [&](int64_t claimed) {
      return first + (claimed / run * shares + share) * run + claimed % run;
    };
    // Load first, since a write to a finished share would move its cache line.
    std::atomic_ref claimed(counters[share].claimed);
    return indexOf(claimed.load(std::memory_order_relaxed)) < end
               ? indexOf(claimed.fetch_add(1, std::memory_order_relaxed))
               : end;
  }

  /// Only those in use are initialized, which matters to a short loop.
  struct alignas(64) Counter {
    int64_t claimed;
  };

  RefoldTask task;
  void *context;
  int64_t first, end, shares;
  /// The tasks that a share gets in one round.
  int64_t run;
  std::array<Counter, mostShares> counters;
};

/// A thread that helps with the loops to which it is invited. An invitation can
/// be withdrawn, so that a short loop never waits for a worker to wake up.
class alignas(64) Worker {
public:
  explicit Worker(int64_t thread) : thread(thread) {}

  /// Returns false if the system has no thread to spare.
  bool start() {
    auto main = [](void *self) -> void * {
      static_cast<Worker *>(self)->serve();
      return nullptr;
    };
    pthread_t handle;
    if (pthread_create(&handle, nullptr, main, this) != 0)
      return false;
    pthread_detach(handle);
    return true;
  }

  void invite(Loop &to) {
    loop = &to;
    announce(State::Invited);
  }

  /// Returns once this worker will not touch the loop again.
  void dismiss() {
    State invited = State::Invited;
    if (!state.compare_exchange_strong(invited, State::Idle))
      waitWhile(State::Working);
  }

  /// Makes `serve` return. The worker must have been dismissed.
  void retire() { announce(State::Retired); }

  void serve() {
    while (state != State::Retired) {
      waitWhile(State::Idle);
      State invited = State::Invited;
      if (!state.compare_exchange_strong(invited, State::Working))
        continue;
      loop->drain(thread);
      announce(State::Idle);
    }
  }

private:
  enum class State : int { Idle, Invited, Working, Retired };

  void announce(State next) {
    state = next;
    state.notify_all();
  }

  void waitWhile(State current) {
    using Clock = std::chrono::steady_clock;
    auto endsSoon = [&] {
      constexpr int spins = 32;
      for (int spin = 0; spin < spins && state == current; ++spin)
        relax();
      return state != current;
    };
    // Reading the clock takes as long as handing over a loop.
    if (endsSoon())
      return;
    for (auto bedtime = Clock::now() + spinTime; Clock::now() < bedtime;)
      if (endsSoon())
        return;
    state.wait(current);
  }

  std::atomic<State> state = State::Idle;
  Loop *loop = nullptr;
  int64_t thread;
};

using Workers = std::vector<std::unique_ptr<Worker>>;

} // namespace

/// Runs the tasks from `first` up to `end` on this thread and the `helpers`.
static void share(std::span<const std::unique_ptr<Worker>> helpers,
                  RefoldTask task, void *context, int64_t first, int64_t end) {
  Loop loop(task, context, first, end, helpers.size() + 1);
  for (const std::unique_ptr<Worker> &helper : helpers)
    helper->invite(loop);
  loop.drain(/*thread=*/0);
  for (const std::unique_ptr<Worker> &helper : helpers)
    helper->dismiss();
}

namespace {

class Pool {
public:
  /// A pool is never destroyed, since its workers outlive `main`.
  static Pool &get() { return *instance; }

  /// Runs the tasks from `first` up to `end` on up to `threads` threads, unless
  /// another loop has the workers.
  bool tryRun(RefoldTask task, void *context, int64_t first, int64_t end,
              int64_t threads) {
    if (taken.test_and_set(std::memory_order_acquire))
      return false;
    size_t helpers = hire(threads - 1);
    share(std::span(workers).first(helpers), task, context, first, end);
    taken.clear(std::memory_order_release);
    return true;
  }

private:
  /// Returns how many of the `wanted` workers could be had.
  size_t hire(size_t wanted) {
    while (workers.size() < wanted) {
      auto worker = std::make_unique<Worker>(workers.size() + 1);
      if (!worker->start())
        return workers.size();
      workers.push_back(std::move(worker));
    }
    return wanted;
  }

  static Pool *createFirst() {
    // A child has none of its parent's workers, and the fork may have caught
    // the pool in use.
    pthread_atfork(nullptr, nullptr, [] { instance = new Pool; });
    return new Pool;
  }

  static inline Pool *instance = createFirst();

  std::atomic_flag taken;
  Workers workers;
};

} // namespace

/// While the pool is taken, the caller runs a task and then tries again.
static void parallelFor(RefoldThreads *self, int64_t tasks, RefoldTask task,
                        void *context) {
  for (int64_t first = 0; first < tasks; ++first) {
    int64_t threads = std::min(self->count, tasks - first);
    if (threads > 1 && Pool::get().tryRun(task, context, first, tasks, threads))
      return;
    task(context, first, /*thread=*/0);
  }
}

RefoldThreads runtime::borrowThreads(int64_t count) {
  return {parallelFor, count};
}

/// Calls `body` with the number of each thread of a team, which may turn out
/// smaller than `count`. The caller is thread 0.
template <typename Body>
static void runTeam(runtime::OpenMp openMp, int64_t count, Body body) {
  auto member = [&] { body(openMp.getThread()); };
  openMp.parallel(
      [](void *data) { (*static_cast<decltype(member) *>(data))(); }, &member,
      count, /*flags=*/0);
}

struct runtime::OpenMpThreads::Team {
  Workers workers;
};

runtime::OpenMpThreads::OpenMpThreads(OpenMp openMp, int64_t count)
    : RefoldThreads{[](RefoldThreads *self, auto... loop) {
                      static_cast<OpenMpThreads *>(self)->runLoop(loop...);
                    },
                    count},
      openMp(openMp) {}

void runtime::OpenMpThreads::runLoop(int64_t tasks, RefoldTask task,
                                     void *context) {
  int64_t threads = std::min(tasks, count);
  if (threads <= 1)
    return ::parallelFor(this, tasks, task, context);
  ++sharedLoops;
  if (kept)
    return share(std::span(kept->workers).first(threads - 1), task, context,
                 /*first=*/0, tasks);
  // GNU's runtime would end the threads that a smaller team leaves out.
  Loop loop(task, context, /*first=*/0, tasks, count);
  runTeam(openMp, count, [&](int64_t thread) { loop.drain(thread); });
}

void runtime::OpenMpThreads::keepTeam(const std::function<void()> &body) {
  Team team;
  for (int64_t thread = 1; thread < count; ++thread)
    team.workers.push_back(std::make_unique<Worker>(thread));
  kept = &team;
  runTeam(openMp, count, [&](int64_t thread) {
    if (thread > 0)
      return team.workers[thread - 1]->serve();
    body();
    for (const std::unique_ptr<Worker> &worker : team.workers)
      worker->retire();
  });
  kept = nullptr;
}

int64_t runtime::countUsableCpus() {
  cpu_set_t allowed;
  int64_t count = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : std::thread::hardware_concurrency();
  return std::clamp<int64_t>(std::min(count, findCpuQuota()), 1, maxThreads);
}
