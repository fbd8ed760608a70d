//===- Cse.cpp - refold-cse -----------------------------------------------===//

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/RegionKindInterface.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Transforms/RegionUtils.h"
#include "refold/Analysis/Aliases.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/ScopedHashTable.h"
#include "llvm/Support/SaveAndRestore.h"
#include <deque>

#define GEN_PASS_DEF_CSEPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// The most writes that a read is compared with, which keeps time linear.
constexpr size_t maxWritesBetween = 64;

/// Upstream leaves regions out, so all branches on one condition would collide.
static llvm::hash_code hashOp(Operation *op) {
  llvm::hash_code hash = OperationEquivalence::computeHash(
      op, OperationEquivalence::directHashValue,
      OperationEquivalence::ignoreHashValue,
      OperationEquivalence::IgnoreLocations);
  // A sum does not see the order of commuted operands.
  size_t captured = 0;
  visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) {
    captured += hash_value(use->get());
  });
  return llvm::hash_combine(hash, captured);
}

namespace {
struct SameOp : DenseMapInfo<Operation *> {
  static unsigned getHashValue(const Operation *op) {
    return hashOp(const_cast<Operation *>(op));
  }
  static bool isEqual(const Operation *a, const Operation *b) {
    auto isOp = [](const Operation *op) {
      return op != getEmptyKey() && op != getTombstoneKey();
    };
    return a == b ||
           (isOp(a) && isOp(b) &&
            OperationEquivalence::isEquivalentTo(
                const_cast<Operation *>(a), const_cast<Operation *>(b),
                OperationEquivalence::IgnoreLocations));
  }
};

/// Visits each op after those that dominate it.
class Merger {
public:
  Merger(DominanceInfo &dominance, SmallVectorImpl<Operation *> &dead)
      : dominance(dominance), dead(dead) {}

  void run(Operation *root) {
    for (Region &region : root->getRegions())
      visit(region);
  }

private:
  struct Known {
    Operation *op = nullptr;
    /// How many writers came before it.
    size_t time = 0;
    unsigned stretch = 0;
  };
  using Table = llvm::ScopedHashTable<Operation *, Known, SameOp>;

  void visit(Region &region) {
    if (region.empty())
      return;
    if (region.hasOneBlock()) {
      Table::ScopeTy scope(table);
      return visit(region.front());
    }
    // A chain of blocks may be too long for recursion.
    std::deque<Table::ScopeTy> scopes;
    for (auto *node : llvm::depth_first(dominance.getRootNode(&region))) {
      while (scopes.size() > node->getLevel())
        scopes.pop_back();
      scopes.emplace_back(table);
      // The paths that lead here may have written anything.
      llvm::SaveAndRestore own(stretch, ++stretches);
      visit(*node->getBlock());
    }
    while (!scopes.empty())
      scopes.pop_back();
  }

  void visit(Block &block) {
    if (mayBeGraphRegion(*block.getParent())) {
      for (Operation &op : block)
        if (op.getNumRegions() > 0)
          Merger(dominance, dead).run(&op);
      return;
    }
    for (Operation &op : block) {
      if (isDead(&op)) {
        dead.push_back(&op);
        continue;
      }
      if (op.getNumRegions() > 0)
        visitRegions(&op);
      else if (Effects(&op).writes())
        writers.push_back(&op);
      if (op.getNumResults() > 0 && !op.hasTrait<OpTrait::IsTerminator>())
        merge(&op);
    }
  }

  static bool isDead(Operation *op) {
    return op->use_empty() && isRemovable(op) &&
           !op->getParentOp()->hasTrait<OpTrait::IsTerminator>();
  }

  void visitRegions(Operation *op) {
    // A loop's writes come before the reads of its next trip, too.
    writers.push_back(op);
    if (op->mightHaveTrait<OpTrait::IsIsolatedFromAbove>())
      return Merger(dominance, dead).run(op);
    // Other regions may run later, or on other threads.
    bool runsHere = !startsThreads(op) &&
                    isa<RegionBranchOpInterface, LoopLikeOpInterface>(op);
    llvm::SaveAndRestore own(stretch, runsHere ? stretch : ++stretches);
    for (Region &region : op->getRegions())
      visit(region);
  }

  void merge(Operation *op) {
    Known earlier = table.lookup(op);
    if (!earlier.op || !givesSameValue(op, earlier))
      return table.insert(op, {op, writers.size(), stretch});
    op->replaceAllUsesWith(earlier.op);
    dead.push_back(op);
  }

  bool givesSameValue(Operation *op, const Known &earlier) {
    Effects effects(op);
    return !effects.writes() && !effects.allocates && !effects.isOrdered &&
           !asksForSubgroup(op) && !namesOtherThread(op, earlier.op) &&
           (effects.accesses.empty() ||
            !mayHaveChanged(effects.accesses, earlier));
  }

  static bool namesOtherThread(Operation *op, Operation *earlier) {
    return isa_and_present<gpu::GPUDialect>(op->getDialect()) &&
           op->getParentOfType<gpu::LaunchOp>() !=
               earlier->getParentOfType<gpu::LaunchOp>();
  }

  bool mayHaveChanged(ArrayRef<Access> reads, const Known &earlier) {
    if (earlier.stretch != stretch)
      return true;
    size_t asked = 0;
    for (Operation *writer : llvm::drop_begin(writers, earlier.time)) {
      ArrayRef<Access> writes = getWrites(writer);
      asked += std::max<size_t>(writes.size() * reads.size(), 1);
      if (asked > maxWritesBetween)
        return true;
      for (const Access &write : writes)
        for (const Access &read : reads)
          if (mayOverlap(read, write))
            return true;
    }
    return false;
  }

  /// Most ops are never asked about, and those with regions are costly.
  ArrayRef<Access> getWrites(Operation *writer) {
    auto [entry, isNew] = knownWrites.try_emplace(writer);
    if (!isNew)
      return entry->second;
    Effects effects(writer);
    for (const Access &access : effects.accesses)
      if (access.writes())
        entry->second.push_back(access);
    // An atomic may be how this thread learns of another's writes.
    if (effects.isOrdered && effects.writes())
      entry->second.push_back({writer, Value(), Access::Kind::Write});
    return entry->second;
  }

  DominanceInfo &dominance;
  /// They must stay until the end, because accesses may name their results.
  SmallVectorImpl<Operation *> &dead;
  Table table;
  /// The ops so far that may write.
  SmallVector<Operation *> writers;
  DenseMap<Operation *, SmallVector<Access, 1>> knownWrites;
  /// Numbers the code in which `writers` has all that may run between two ops.
  unsigned stretch = 0, stretches = 0;
};

struct Cse : refold::impl::CsePassBase<Cse> {
  void runOnOperation() override {
    SmallVector<Operation *> dead;
    Merger(getAnalysis<DominanceInfo>(), dead).run(getOperation());
    for (Operation *op : dead)
      op->erase();
  }
};
} // namespace
