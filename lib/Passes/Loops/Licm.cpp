//===- Licm.cpp - refold-loop-licm ----------------------------------------===//

#include "refold/Analysis/Aliases.h"
#include "refold/Analysis/Dependences.h"
#include "refold/Analysis/Regions.h"

#define GEN_PASS_DEF_LOOPLICMPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// The writes to its own buffer that a load is compared with, at most.
static constexpr size_t maxRivals = 16;

namespace {
/// Hoists from one loop. Most invariant ops are free, so it only looks at the
/// loop's effects and bounds when one is not.
class Hoister {
public:
  explicit Hoister(LoopLikeOpInterface loop)
      : loop(loop), counted(CountedLoop::match(loop)) {}

  void hoistFrom(Block &body) {
    for (Operation &op : llvm::make_early_inc_range(body.without_terminator()))
      if (isInvariant(&op) && (isObservablyFree(&op) || mayRunEarly(&op)))
        loop.moveOutOfLoop(&op);
      else
        unchecked.push_back(&op);
  }

private:
  bool isInvariant(Operation *op) {
    return !anyOp(op, [&](Operation *user) {
      return llvm::any_of(user->getOperands(), [&](Value value) {
        return isDefinedInside(value, loop) && !isDefinedInside(value, op);
      });
    });
  }

  /// Whether an op that reads or may trap can run once, before the loop.
  bool mayRunEarly(Operation *op) {
    Effects own(op);
    return !own.isOrdered && !own.allocates && !own.writes() &&
           !asksForSubgroup(op) &&
           llvm::none_of(own.accesses,
                         [&](const Access &read) { return mayChange(read); }) &&
           (refold::isSpeculatable(op) || isSurelyReached());
  }

  /// Whether the program gets to the current op once it gets to the loop.
  bool isSurelyReached() {
    if (!reaches)
      reaches = counted && counted->alwaysRuns();
    while (*reaches && !unchecked.empty()) {
      Effects earlier(unchecked.pop_back_val());
      reaches = !earlier.mayTrap && !earlier.isOrdered;
    }
    return *reaches;
  }

  bool mayChange(const Access &read) {
    if (!effects)
      effects.emplace(loop);
    auto [entry, isNew] = rivals.try_emplace(read.buffer);
    if (isNew)
      for (const Access &other : effects->accesses)
        if (other.writes() && mayAlias(read.buffer, other.buffer))
          entry->second.push_back(other);
    return entry->second.size() > maxRivals ||
           llvm::any_of(entry->second, [&](const Access &write) {
             return counted ? findDirections(*counted, write, read).any()
                            : mayOverlap(write, read, loop);
           });
  }

  LoopLikeOpInterface loop;
  std::optional<CountedLoop> counted;
  std::optional<Effects> effects;
  /// For each buffer, the writes of the loop that may alias it.
  DenseMap<Value, SmallVector<Access>> rivals;
  std::optional<bool> reaches;
  /// The ops that stay, and that `reaches` does not yet account for.
  SmallVector<Operation *> unchecked;
};

struct LoopLicm : refold::impl::LoopLicmPassBase<LoopLicm> {
  void runOnOperation() override {
    getOperation()->walk([](LoopLikeOpInterface loop) {
      Hoister hoister(loop);
      for (Region *region : loop.getLoopRegions())
        if (region->hasOneBlock())
          hoister.hoistFrom(region->front());
    });
  }
};
} // namespace
