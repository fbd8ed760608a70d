//===- Ordering.h - Which accesses happen before which ----------*- C++ -*-===//
//
// Vector clocks (Fidge, Mattern). An actor is a thread, or an agent that works
// asynchronously, such as the tensor cores of a warpgroup. Each access is
// stamped with its actor and the epoch, a counter that only rises. A thread's
// clock holds, for each actor, the last epoch that is known to lie in the
// thread's past:
//
//   thread 3 stores in epoch 7, and arrives at an mbarrier
//   thread 9 waits for that phase, and now has seen[3] = 7
//   thread 9 loads: the store's epoch is at most seen[3], so there is no race
//
// So a race is found whatever order the simulator ran the threads in.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_SIMULATOR_ORDERING_H
#define REFOLD_LIB_SIMULATOR_ORDERING_H

#include "Site.h"

#include <memory>
#include <vector>

namespace refold::sim {

/// The number of a thread, or a higher number for an agent.
using Actor = uint16_t;

/// One actor, given twice, or two of the several threads that make an access.
struct Actors {
  static Actors only(Actor actor) { return {actor, actor}; }
  bool operator==(const Actors &) const = default;

  Actor first = 0;
  Actor second = 0;
};

/// Who made an access, and when. Epoch 0 means that nobody has.
struct Stamp {
  uint32_t epoch = 0;
  Actors actors;
};

/// An agent finishes its operations in the order of their epochs.
struct Agent {
  enum Kind {
    /// `owner` is a warpgroup.
    TensorCores,
    /// `owner` is the address of the mbarrier on which they complete.
    TensorLoads,
    /// For the rest, `owner` is a thread.
    TensorStoreReads,
    TensorStoreWrites,
    /// The `cp.async` that complete on an mbarrier.
    Copies,
  };
  auto operator<=>(const Agent &) const = default;

  Kind kind;
  unsigned owner;
};

class Clock {
public:
  struct Entry {
    uint32_t seen = 0;
    /// The last epoch that a `fence.proxy.async` in the past has followed.
    uint32_t fenced = 0;
  };

  Entry get(Actor actor) const {
    return actor < entries.size() ? entries[actor] : Entry();
  }
  void raise(Actor actor, Entry entry);

  /// Keeps what either clock knows.
  void join(const Clock &other);
  /// Keeps what both clocks know.
  void meet(const Clock &other);
  /// Counts all that has been seen as fenced.
  void fence();

private:
  std::vector<Entry> entries;
};

/// Threads that have passed the same barriers share one clock.
using SharedClock = std::shared_ptr<const Clock>;

/// The past of all who have arrived at a barrier.
struct Signal {
  SharedClock publish() const { return std::make_shared<Clock>(clock); }

  Clock clock;
  SharedClock lastJoined;
};

/// The maker of an access, and what lies in its past.
struct Viewpoint {
  /// Whether an access of this block lies in the past.
  bool sees(Stamp earlier) const {
    return sees(earlier, threads.first, *firstClock) &&
           (threads.second == threads.first ||
            sees(earlier, threads.second, *secondClock));
  }
  bool seesFenceAfter(Stamp earlier) const {
    return firstClock->get(earlier.actors.first).fenced >= earlier.epoch &&
           firstClock->get(earlier.actors.second).fenced >= earlier.epoch;
  }
  bool sees(Stamp earlier, Actor thread, const Clock &clock) const {
    auto knows = [&](Actor actor) {
      return (actor == thread && !isAsync) ||
             clock.get(actor).seen >= earlier.epoch;
    };
    return knows(earlier.actors.first) && knows(earlier.actors.second);
  }

  Stamp stamp;
  /// The threads that run the instruction, and their clocks.
  Actors threads;
  const Clock *firstClock;
  const Clock *secondClock;
  /// Whether the access goes through the asynchronous proxy.
  bool isAsync = false;
};

/// The commit groups of asynchronous operations, which are known by epoch.
class CommitGroups {
public:
  void add(uint32_t epoch) { last = epoch; }
  void commit() { ends.push_back(last); }

  /// The last operation of all but the newest `pending` groups, or 0.
  uint32_t getCovered(uint32_t pending) const {
    return pending < ends.size() ? ends[ends.size() - pending - 1] : 0;
  }
  uint32_t getLast() const { return last; }

private:
  uint32_t last = 0;
  std::vector<uint32_t> ends;
};

class Ordering {
public:
  void startBlock(unsigned numThreads);

  uint32_t getEpoch() const { return epoch; }
  /// Starts an epoch, and returns it.
  uint32_t tick() { return ++epoch; }

  /// For an ordinary access.
  Viewpoint getViewpoint(Actors makers) const {
    return {{epoch, makers},
            makers,
            threads[makers.first].clock.get(),
            threads[makers.second].clock.get()};
  }
  /// For an operation that `count` threads from `first` on hand to `agent` in
  /// this epoch. It is valid until the next call.
  Viewpoint issue(Agent agent, Actor first, unsigned count = 1);
  Actor getActor(Agent agent);

  /// Adds the past of a thread to `signal`.
  void release(Actor thread, Signal &signal);
  /// Adds `clock` to the past of a thread.
  void acquire(Actor thread, const SharedClock &clock);
  /// The same, for a clock that holds all of the thread's past.
  void adopt(Actor thread, const SharedClock &clock) {
    threads[thread].clock = clock;
  }
  /// What a wait for the operations of `agent` up to `last` acquires.
  SharedClock getCompletion(Agent agent, uint32_t last);
  void fenceProxy(Actor thread);

  /// Fails if an agent may still use shared memory when the block has exited.
  llvm::Error checkIdle() const;

  bool isThread(Actor actor) const { return actor < threads.size(); }
  /// For example "thread 3", or "a wgmma of warpgroup 1".
  std::string describe(Actor actor) const;

private:
  struct Thread {
    SharedClock clock;
    uint32_t lastFence = 0;
  };

  struct AgentState {
    Agent agent;
    /// The last operation that `issue` has handed to it.
    uint32_t lastIssue = 0;
  };

  /// The last clock that was derived. The next lane most often needs the same.
  struct Derivation {
    SharedClock from;
    SharedClock with;
    SharedClock result;
  };

  uint32_t epoch = 0;
  std::vector<Thread> threads;
  std::vector<AgentState> agents;
  std::map<Agent, Actor> actors;
  Derivation acquired;
  Derivation fenced;
  Clock issuersPast;
};

} // namespace refold::sim

#endif // REFOLD_LIB_SIMULATOR_ORDERING_H
