//===- Barriers.cpp - The barriers at which lanes and warps meet ----------===//

#include "Block.h"

#include <bit>

using namespace llvm;
using namespace refold::sim;

/// Calls `action` with the thread of each of these lanes.
template <typename Action>
static void forEachThread(unsigned firstThread, Lanes lanes, Action action) {
  for (; lanes; lanes &= lanes - 1)
    action(Actor(firstThread + std::countr_zero(lanes)));
}

void Block::synchronizeLanes(Warp &warp, Lanes lanes) {
  Signal signal;
  forEachThread(warp.firstThread, lanes,
                [&](Actor thread) { launch.ordering.release(thread, signal); });
  SharedClock clock = signal.publish();
  forEachThread(warp.firstThread, lanes,
                [&](Actor thread) { launch.ordering.adopt(thread, clock); });
}

/// A barrier counts whole warps, even where the last one lacks lanes.
Error Block::arriveAtBarrier(Warp &warp, const Site &site) {
  auto [name, expected] = warp.registers[0].barrier;
  auto refuse = [&](const Twine &reason) {
    return complain("bad barrier: in {0}, thread {1} {2}", site.getName(),
                    warp.firstThread, reason.str());
  };
  if (name >= barriers.size())
    return refuse("gives the name " + Twine(name) +
                  ", and the range is 0 to 15");
  if (expected == 0 || expected % warpSize ||
      expected > warps.size() * warpSize)
    return refuse("counts " + Twine(expected) +
                  " threads, which are not whole warps of the block");
  Barrier &barrier = barriers[name];
  if (barrier.arrived && barrier.expected != expected)
    return refuse("counts " + Twine(expected) +
                  " threads, and an earlier one " + Twine(barrier.expected));

  barrier.expected = expected;
  barrier.arrived += warpSize;
  forEachThread(warp.firstThread, warp.present, [&](Actor thread) {
    launch.ordering.release(thread, barrier.signal);
  });
  if (site.kind == Site::BarrierArrival) {
    resume(warp);
  } else {
    warp.parkedAt = &site;
    barrier.waiting.push_back(&warp);
  }
  return barrier.arrived == expected ? passBarrier(barrier) : Error::success();
}

Error Block::passBarrier(Barrier &barrier) {
  llvm::sort(barrier.waiting);
  for (Warp *warp : barrier.waiting) {
    const Warp *first = barrier.waiting.front();
    if (warp->parkedAt != first->parkedAt && warp->parkedAt->isUniform)
      return reportDivergence(first->firstThread, warp->firstThread);
  }
  SharedClock clock = barrier.signal.publish();
  for (Warp *warp : barrier.waiting) {
    forEachThread(warp->firstThread, warp->present,
                  [&](Actor thread) { launch.ordering.adopt(thread, clock); });
    resume(*warp);
  }
  barrier = {};
  ++launch.statistics.barriers;
  return Error::success();
}
