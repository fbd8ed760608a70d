//===- Site.cpp - The instructions that the simulator intercepts ----------===//

#include "Site.h"

using namespace llvm;
using namespace refold::sim;

StringRef Site::getFamily(Kind kind) {
  switch (kind) {
  case Load:
    return "load";
  case Store:
    return "store";
  case Copy:
    return "cp.async";
  case TensorCopy:
    return "tensor copy";
  case Mbarrier:
    return "mbarrier operation";
  case Shuffle:
    return "shuffle";
  case Elect:
    return "elect";
  case LoadMatrix:
    return "ldmatrix";
  case StoreMatrix:
    return "stmatrix";
  case Mma:
    return "mma";
  case Wgmma:
    return "wgmma";
  case WgmmaCommit:
    return "wgmma.commit_group";
  case GrowRegisters:
  case ShrinkRegisters:
    return "setmaxnreg";
  case WarpBarrier:
  case Barrier:
  case BarrierArrival:
    return "barrier";
  case CopyWait:
  case BulkWait:
  case MbarrierWait:
  case ProxyFence:
  case WgmmaFence:
  case WgmmaWait:
    return "wait";
  }
  llvm_unreachable("a site of no kind");
}

std::string Site::getName() const {
  return formatv("{0} {1}", getFamily(kind), number);
}

const Site *Sites::add(Site site) {
  hasPartialOrder |= is_contained({Site::TensorCopy, Site::Mbarrier,
                                   Site::WarpBarrier, Site::Wgmma},
                                  site.kind) ||
                     (site.kind == Site::Barrier && !site.isUniform);
  std::deque<Site> &family = families[Site::getFamily(site.kind)];
  site.number = family.size();
  return &family.emplace_back(site);
}

unsigned Sites::count(Site::Kind kind) const {
  auto found = families.find(Site::getFamily(kind));
  return found == families.end() ? 0 : found->second.size();
}
