//===- Stalls.cpp - Says why a block cannot go on -------------------------===//

#include "Block.h"

#include <bit>

using namespace llvm;
using namespace refold::sim;

/// For a block in which no thread can run. One stall holds up others, so this
/// names the likeliest cause: divergence, then a wait, and last a barrier.
Error Block::checkExited() const {
  SmallVector<unsigned> waiting;
  for (auto [number, thread] : enumerate(threads))
    if (thread.waitsAt)
      waiting.push_back(number);
  if (waiting.empty())
    return Error::success();

  auto isAt = [&](unsigned thread, Site::Kind kind) {
    return thread < threads.size() && threads[thread].waitsAt &&
           threads[thread].waitsAt->kind == kind;
  };
  for (unsigned thread : waiting)
    if (std::optional<unsigned> absent = findAbsentPeer(thread);
        absent && !isAt(*absent, Site::MbarrierWait))
      return reportDivergence(thread, *absent);
  for (Site::Kind kind : {Site::GrowRegisters, Site::MbarrierWait})
    for (unsigned thread : waiting)
      if (isAt(thread, kind) && !findAbsentPeer(thread))
        return reportStall(thread);
  return reportStall(waiting.front());
}

/// A thread of the same warp or warpgroup that `thread` waits for.
std::optional<unsigned> Block::findAbsentPeer(unsigned thread) const {
  const Site *site = threads[thread].waitsAt;
  if (!site->isCollective())
    return std::nullopt;
  const Warp &warp = warps[thread / warpSize];
  if (Lanes absent = getAbsent(warp, thread % warpSize))
    return warp.firstThread + std::countr_zero(absent);
  if (site->needsWarpgroup()) {
    unsigned first = alignDown(thread, warpgroupSize);
    for (unsigned peer = first; peer < first + warpgroupSize; ++peer)
      if (peer >= threads.size() || threads[peer].waitsAt != site)
        return peer;
  }
  return std::nullopt;
}

Error Block::reportStall(unsigned thread) const {
  const Site &site = *threads[thread].waitsAt;
  const Registers &registers =
      warps[thread / warpSize].registers[thread % warpSize];
  std::string reason;
  if (site.kind == Site::MbarrierWait) {
    auto found = mbarriers.find(threads[thread].mbarrier);
    reason =
        formatv("the mbarrier at byte {0}, and {1}", threads[thread].mbarrier,
                found == mbarriers.end() ? "it has been invalidated"
                                         : found->second.describe());
  } else if (site.kind == Site::GrowRegisters) {
    reason =
        formatv("{0} registers, and the block can give it {1}", registers.count,
                warpgroups[thread / warpgroupSize].registers + spareRegisters);
  } else {
    for (auto [number, other] : enumerate(threads))
      if (site.isUniform && other.waitsAt != &site)
        return reportDivergence(thread, number);
    const Barrier &barrier = barriers[registers.barrier.name];
    reason = formatv("{0} threads, and {1} have arrived", barrier.expected,
                     barrier.arrived);
  }
  return complain("deadlock: in {0}, thread {1} waits for {2}", site.getName(),
                  thread, reason);
}

Error Block::reportDivergence(unsigned waiting, unsigned absent) const {
  const Site &site = *threads[waiting].waitsAt;
  std::string reason;
  if (absent >= threads.size())
    reason = "is not in the block";
  else if (const Site *other = threads[absent].waitsAt; other == &site)
    reason = "names other lanes there";
  else
    reason = other ? "waits at " + other->getName() : "has exited";
  return complain("divergent {0}: thread {1} waits at {2}, but thread {3} {4}",
                  site.kind == Site::Barrier ? "barrier"
                  : site.needsWarpgroup()    ? "warpgroup"
                                             : "warp",
                  waiting, site.getName(), absent, reason);
}
