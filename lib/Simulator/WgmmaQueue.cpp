//===- WgmmaQueue.cpp - A warpgroup's products in flight ------------------===//

#include "WgmmaQueue.h"

using namespace llvm;
using namespace refold::sim;

void WgmmaQueue::fence(uint32_t epoch) {
  lastFence = epoch;
  readSinceFence.clear();
}

void WgmmaQueue::noteOperand(uint32_t written, uint32_t producer) {
  needsFence |=
      written >= lastFence || (producer && readSinceFence.contains(producer));
}

Error WgmmaQueue::issue(const Site &site, uint32_t epoch) {
  if (!lastFence)
    return complain("missing wgmma.fence: none comes before {0}",
                    site.getName());
  if (needsFence)
    return complain(
        "missing wgmma.fence: a register of {0} was touched after the last one",
        site.getName());
  groups.add(epoch);
  inFlight[epoch] = &site;
  return Error::success();
}

uint32_t WgmmaQueue::wait(uint32_t pendingGroups) {
  uint32_t covered = groups.getCovered(pendingGroups);
  inFlight.erase(inFlight.begin(), inFlight.upper_bound(covered));
  return covered;
}

const Site *WgmmaQueue::findInFlight(uint32_t wgmma) const {
  auto found = inFlight.find(wgmma);
  return found == inFlight.end() ? nullptr : found->second;
}
