//===- DeadStoreElim.cpp - Stores that are overwritten unread -------------===//

#include "StoreTable.h"
#include "refold/Analysis/CountedLoop.h"
#include "refold/Analysis/Regions.h"

#define GEN_PASS_DEF_DEADSTOREELIMPASS
#include "refold/Passes/Passes.h"

using namespace refold;
using namespace refold::memory;

/// All that `loop` writes by making `write` in each iteration, if that is one
/// run of bytes.
static std::optional<Footprint> sweep(CountedLoop loop, Footprint write) {
  std::optional<int64_t> trips = loop.getTripCount();
  std::optional<int64_t> step = loop.getConstantStep();
  OpFoldResult lower = loop.getLowerBound().getSingle();
  if (!trips || !step || !lower || loop.isUnsigned() || *trips <= 0 ||
      !llvm::isInt<31>(*trips) || !llvm::isInt<31>(*step))
    return std::nullopt;
  if (!write.bytes.isExact || write.mask ||
      isDefinedInside(write.bytes.base, loop))
    return std::nullopt;
  Interval &bytes = write.bytes.intervals.front();
  Value counter = loop.getInductionVar();
  int64_t size = bytes.size->getConstant().value_or(0);
  std::optional<int64_t> slope = bytes.start.getSlope(
      counter, [&](Value value) { return isDefinedInside(value, loop); });
  if (size <= 0 || !slope || *slope < 0 || *slope > size / *step)
    return std::nullopt;
  bytes.start = bytes.start +
                (LinearIndex::of(lower) - LinearIndex::of(counter)) * *slope;
  bytes.size = LinearIndex(*slope * *step) * (*trips - 1) + size;
  write.elements = {};
  return write;
}

namespace {
/// Scans backwards, with the writes that are sure to come before any read.
class Eliminator {
public:
  void visitRegions(Operation *op, StoreTable &coming) {
    // The body of a loop is also followed by itself.
    if (!runsAtMostOnce(op))
      forgetObserved(op, coming);
    SmallVector<StoreTable, 2> atStart;
    for (Region &region : op->getRegions()) {
      if (region.hasOneBlock()) {
        atStart.push_back(runsInPlace(op) ? coming : StoreTable());
        visit(region.front(), atStart.back());
        continue;
      }
      atStart.emplace_back();
      for (Block &block : region) {
        StoreTable own;
        visit(block, own);
      }
    }

    if (runsAtMostOnce(op)) {
      forgetObserved(op, coming);
      for (const StoreTable::Entry *write : atStart[0].getEntriesInside(op))
        if (llvm::all_of(llvm::drop_begin(atStart), [&](StoreTable &arm) {
              return arm.covers(write->footprint);
            }))
          coming.insert(*write);
    } else if (std::optional<CountedLoop> loop = CountedLoop::match(op)) {
      for (const StoreTable::Entry *write : atStart[0].getEntriesInside(op))
        if (std::optional<Footprint> all = sweep(*loop, write->footprint))
          coming.insert({write->op, std::move(*all)});
      forgetObserved(op, coming);
    }
  }

private:
  void visit(Block &block, StoreTable &coming) {
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
      if (op.getNumRegions() && !isa<MemoryEffectOpInterface>(op))
        visitRegions(&op, coming);
      else
        visitLeaf(&op, coming);
    }
  }

  void visitLeaf(Operation *op, StoreTable &coming) {
    Effects effects(op);
    SmallVector<Footprint, 1> writes;
    bool isDead = !effects.isOrdered && op->use_empty();
    for (const Access &access : effects.accesses) {
      if (!access.writes())
        continue;
      writes.emplace_back(access);
      isDead = isDead && coming.covers(writes.back());
    }
    if (isDead && !writes.empty())
      return op->erase();
    if (isCertain(op, effects))
      for (Footprint &write : writes)
        if (write.elements.isExact || write.bytes.isExact)
          coming.insert({op, std::move(write)});
    forgetObserved(op, effects, coming);
  }

  /// What a region of `op` writes, it may write never.
  static bool isCertain(Operation *op, const Effects &effects) {
    return llvm::all_of(effects.accesses,
                        [&](const Access &access) { return access.op == op; });
  }

  void forgetObserved(Operation *op, StoreTable &coming) {
    if (!coming.empty())
      forgetObserved(op, Effects(op), coming);
  }

  void forgetObserved(Operation *op, const Effects &effects,
                      StoreTable &coming) {
    // Others may look now, or the later writes may never come.
    if (effects.isOrdered || effects.mayTrap)
      coming.eraseShared(op, privacy);
    for (const Access &access : effects.accesses)
      if (!access.writes())
        coming.eraseReached(access, op, privacy);
  }

  ThreadPrivacy privacy;
};

struct DeadStoreElim : refold::impl::DeadStoreElimPassBase<DeadStoreElim> {
  void runOnOperation() override {
    StoreTable coming;
    Eliminator().visitRegions(getOperation(), coming);
  }
};
} // namespace
