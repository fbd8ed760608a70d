//===- Warpgroups.cpp - The instructions that four warps run together -----===//

#include "Block.h"
#include "Wgmma.h"

using namespace llvm;
using namespace refold::sim;

constexpr unsigned warpsPerGroup = warpgroupSize / warpSize;

MutableArrayRef<Block::Warp> Block::getWarps(unsigned warpgroup) {
  return MutableArrayRef(warps)
      .drop_front(warpgroup * warpsPerGroup)
      .take_front(warpsPerGroup);
}

/// Runs `site` if all warps of the group have arrived. That orders none of
/// their accesses to memory.
Error Block::runWarpgroup(unsigned warpgroup, const Site &site) {
  MutableArrayRef<Warp> members = getWarps(warpgroup);
  if (count_if(members, [&](const Warp &warp) {
        return warp.parkedAt == &site;
      }) != warpsPerGroup)
    return Error::success();
  if (site.kind == Site::GrowRegisters || site.kind == Site::ShrinkRegisters)
    return setRegisters(warpgroup, site);

  for_each(members, resume);
  if (site.kind == Site::Wgmma)
    return issueWgmma(warpgroup, site);
  if (site.kind == Site::WgmmaFence)
    warpgroups[warpgroup].queue.fence(launch.ordering.tick());
  else if (site.kind == Site::WgmmaCommit)
    warpgroups[warpgroup].queue.commit();
  else
    waitForWgmma(warpgroup, members.front().registers[0].count);
  return Error::success();
}

Error Block::issueWgmma(unsigned warpgroup, const Site &site) {
  if (Error error =
          warpgroups[warpgroup].queue.issue(site, launch.ordering.tick()))
    return error;
  SmallVector<const WgmmaOperands *, warpgroupSize> operands;
  for (const Warp &warp : getWarps(warpgroup))
    for (const Registers &registers : warp.registers)
      operands.push_back(registers.wgmma);
  ++launch.statistics.wgmma;
  return multiplyTiles(site, operands, launch.memory,
                       launch.ordering.issue({Agent::TensorCores, warpgroup},
                                             warpgroup * warpgroupSize,
                                             warpgroupSize));
}

void Block::waitForWgmma(unsigned warpgroup, unsigned pendingGroups) {
  SharedClock clock = launch.ordering.getCompletion(
      {Agent::TensorCores, warpgroup},
      warpgroups[warpgroup].queue.wait(pendingGroups));
  for (unsigned thread = 0; thread < warpgroupSize; ++thread)
    launch.ordering.acquire(warpgroup * warpgroupSize + thread, clock);
}

/// A warpgroup that asks for more than the others have given up stays parked.
Error Block::setRegisters(unsigned warpgroup, const Site &site) {
  unsigned wanted = getWarps(warpgroup).front().registers[0].count;
  unsigned &held = warpgroups[warpgroup].registers;
  bool grows = site.kind == Site::GrowRegisters;
  if (wanted < 24 || wanted > 256 || wanted % 8)
    return complain("bad register count: {0} asks for {1}, which is not a "
                    "multiple of 8 from 24 to 256",
                    site.getName(), wanted);
  if (grows ? wanted < held : wanted > held)
    return complain("bad register count: {0} {1} from {2} to {3}",
                    site.getName(), grows ? "rises" : "falls", held, wanted);
  if (wanted > held + spareRegisters)
    return Error::success();

  spareRegisters = spareRegisters + held - wanted;
  held = wanted;
  for_each(getWarps(warpgroup), resume);
  for (unsigned other = 0; !grows && other < warpgroups.size(); ++other)
    if (const Site *parkedAt = getWarps(other).front().parkedAt;
        parkedAt && parkedAt->kind == Site::GrowRegisters)
      if (Error error = runWarpgroup(other, *parkedAt))
        return error;
  return Error::success();
}
