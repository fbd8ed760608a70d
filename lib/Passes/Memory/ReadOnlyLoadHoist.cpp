//===- ReadOnlyLoadHoist.cpp - Loads that every arm makes -----------------===//

#include "LoadOrStore.h"
#include "mlir/IR/Iterators.h"
#include "refold/Analysis/Aliases.h"
#include "refold/Passes/ControlFlow.h"

#define GEN_PASS_DEF_READONLYLOADHOISTPASS
#include "refold/Passes/Passes.h"

using namespace refold;
using namespace refold::memory;

/// How many accesses of an arm are looked at.
constexpr size_t maxAccesses = 256;

namespace {
struct Load {
  bool readsSameAs(const Load &other) const {
    return access.hasSameLanes(other.access) &&
           footprint.covers(other.footprint) &&
           other.footprint.covers(footprint);
  }

  LoadOrStore access;
  Footprint footprint;
};
} // namespace

/// The loads that `arm` is sure to make, of elements that it has not written.
static std::vector<Load> findLeadingLoads(Block &arm) {
  std::vector<Load> loads;
  std::vector<Footprint> written;
  for (Operation &op : arm) {
    Effects effects(&op);
    if (effects.isOrdered || (effects.mayTrap && op.getNumRegions()) ||
        loads.size() + written.size() > maxAccesses)
      break;
    for (const Access &access : effects.accesses)
      if (access.writes())
        written.emplace_back(access);
    std::optional<LoadOrStore> load = LoadOrStore::match(&op);
    if (!load || load->isStore)
      continue;
    Footprint read(load->getAccess());
    if (llvm::none_of(written, [&](const Footprint &write) {
          return write.mayOverlap(read);
        }))
      loads.push_back({*load, std::move(read)});
  }
  return loads;
}

/// Moves `load` before `branch`, with the free ops of its arm that it needs.
static LogicalResult hoist(Operation *load, Operation *branch) {
  auto needed = findFreeSlice(load->getOperands(), *load->getBlock());
  if (!needed)
    return failure();
  for (Operation *op : *needed)
    op->moveBefore(branch);
  load->moveBefore(branch);
  return success();
}

/// if c { x = m[i]; A } else { y = m[i]; B }
///   ->  x = m[i]; if c { A } else { B }
static bool hoistCommonLoads(Operation *branch, ArrayRef<Block *> arms) {
  auto loads = llvm::map_to_vector<2>(
      arms, [](Block *arm) { return findLeadingLoads(*arm); });
  SetVector<Operation *> replaced;
  for (const Load &load : loads.front()) {
    SmallVector<Operation *> twins;
    for (const std::vector<Load> &others : llvm::drop_begin(loads)) {
      auto twin = llvm::find_if(others, [&](const Load &other) {
        return !replaced.contains(other.access.op) && load.readsSameAs(other);
      });
      if (twin != others.end())
        twins.push_back(twin->access.op);
    }
    if (twins.size() + 1 != arms.size() ||
        failed(hoist(load.access.op, branch)))
      continue;
    for (Operation *twin : twins)
      twin->replaceAllUsesWith(load.access.op);
    replaced.insert_range(twins);
  }
  for (Operation *twin : replaced)
    twin->erase();
  return !replaced.empty();
}

namespace {
struct ReadOnlyLoadHoist
    : refold::impl::ReadOnlyLoadHoistPassBase<ReadOnlyLoadHoist> {
  void runOnOperation() override {
    // Inner branches come first, so that a load climbs through a nest.
    SmallVector<Operation *> branches;
    getOperation()->walk<WalkOrder::PostOrder, ReverseIterator>(
        [&](Operation *op) {
          if (getArmsOrSuccessors(op).size() > 1)
            branches.push_back(op);
        });
    // A hoisted load may be the index of the next.
    for (Operation *branch : branches)
      while (hoistCommonLoads(branch, getArmsOrSuccessors(branch)))
        ;
  }
};
} // namespace
