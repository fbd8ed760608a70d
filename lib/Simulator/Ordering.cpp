//===- Ordering.cpp - Which accesses happen before which ------------------===//

#include "Ordering.h"

using namespace llvm;
using namespace refold::sim;

static Clock::Entry getLater(Clock::Entry a, Clock::Entry b) {
  return {std::max(a.seen, b.seen), std::max(a.fenced, b.fenced)};
}

void Clock::raise(Actor actor, Entry entry) {
  if (actor >= entries.size())
    entries.resize(actor + 1);
  entries[actor] = getLater(entries[actor], entry);
}

void Clock::join(const Clock &other) {
  entries.resize(std::max(entries.size(), other.entries.size()));
  for (auto [mine, theirs] : zip(entries, other.entries))
    mine = getLater(mine, theirs);
}

void Clock::meet(const Clock &other) {
  entries.resize(std::min(entries.size(), other.entries.size()));
  for (auto [mine, theirs] : zip(entries, other.entries))
    mine = {std::min(mine.seen, theirs.seen),
            std::min(mine.fenced, theirs.fenced)};
}

void Clock::fence() {
  for (Entry &entry : entries)
    entry.fenced = entry.seen;
}

void Ordering::startBlock(unsigned numThreads) {
  tick();
  threads.assign(numThreads, {std::make_shared<Clock>()});
  agents.clear();
  actors.clear();
}

Actor Ordering::getActor(Agent agent) {
  auto [found, isNew] =
      actors.try_emplace(agent, threads.size() + agents.size());
  if (isNew)
    agents.push_back({agent});
  return found->second;
}

Viewpoint Ordering::issue(Agent agent, Actor first, unsigned count) {
  issuersPast = *threads[first].clock;
  if (count == 1)
    issuersPast.raise(first, {epoch, threads[first].lastFence});
  for (unsigned thread = first + 1; thread < first + count; ++thread)
    if (threads[thread].clock != threads[thread - 1].clock)
      issuersPast.meet(*threads[thread].clock);

  Actor actor = getActor(agent);
  agents[actor - threads.size()].lastIssue = epoch;
  return {{epoch, Actors::only(actor)},
          Actors::only(first),
          &issuersPast,
          &issuersPast,
          /*isAsync=*/true};
}

void Ordering::release(Actor thread, Signal &signal) {
  const auto &[clock, lastFence] = threads[thread];
  if (signal.lastJoined != clock) {
    signal.clock.join(*clock);
    signal.lastJoined = clock;
  }
  signal.clock.raise(thread, {epoch, lastFence});
  tick();
}

void Ordering::acquire(Actor thread, const SharedClock &clock) {
  SharedClock &own = threads[thread].clock;
  if (acquired.from != own || acquired.with != clock) {
    auto result = std::make_shared<Clock>(*own);
    result->join(*clock);
    acquired = {own, clock, result};
  }
  own = acquired.result;
}

SharedClock Ordering::getCompletion(Agent agent, uint32_t last) {
  auto clock = std::make_shared<Clock>();
  clock->raise(getActor(agent), {last});
  return clock;
}

void Ordering::fenceProxy(Actor thread) {
  auto &[own, lastFence] = threads[thread];
  if (fenced.from != own) {
    auto result = std::make_shared<Clock>(*own);
    result->fence();
    fenced = {own, nullptr, result};
  }
  own = fenced.result;
  lastFence = epoch;
  tick();
}

Error Ordering::checkIdle() const {
  for (auto [agent, actor] : actors) {
    uint32_t last = agents[actor - threads.size()].lastIssue;
    if (none_of(threads, [&](const Thread &thread) {
          return thread.clock->get(actor).seen >= last;
        }))
      return complain("exit with work in flight: no thread has waited for {0}",
                      describe(actor));
  }
  return Error::success();
}

std::string Ordering::describe(Actor actor) const {
  if (isThread(actor))
    return formatv("thread {0}", actor);
  auto [kind, owner] = agents[actor - threads.size()].agent;
  switch (kind) {
  case Agent::TensorCores:
    return formatv("a wgmma of warpgroup {0}", owner);
  case Agent::TensorLoads:
    return formatv("a tensor load on the mbarrier at byte {0}", owner);
  case Agent::TensorStoreReads:
  case Agent::TensorStoreWrites:
    return formatv("a tensor store of thread {0}", owner);
  case Agent::Copies:
    return formatv("a cp.async of thread {0}", owner);
  }
  llvm_unreachable("an agent of no kind");
}
