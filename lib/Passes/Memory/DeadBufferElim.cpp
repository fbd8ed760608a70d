//===- DeadBufferElim.cpp - Buffers that reach no output ------------------===//

#include "PrivateGlobals.h"
#include "refold/Analysis/Aliases.h"
#include "refold/Analysis/Regions.h"

#define GEN_PASS_DEF_DEADBUFFERELIMPASS
#include "refold/Passes/Passes.h"

using namespace refold;
using namespace refold::memory;

/// Whether `op` matters only through what it holds and what it returns.
static bool isStructured(Operation *op) {
  return isStructuredBranch(op) ||
         isa<scf::ForOp, scf::ParallelOp, affine::AffineForOp,
             affine::AffineParallelOp>(op);
}

namespace {
/// Takes every op to be dead until an output needs it. So buffers that only
/// feed each other, or themselves, are dead too.
class Liveness {
public:
  explicit Liveness(Operation *root)
      : root(root), globals(findPrivateGlobals(root, symbols)) {
    root->walk([&](Operation *op) {
      if (isa<memref::AllocOp, memref::AllocaOp>(op) &&
          !mayEscape(op->getResult(0)))
        buffers.insert(op);
      else if (auto get = dyn_cast<memref::GetGlobalOp>(op))
        references[findGlobal(get, symbols)].push_back(op);
    });
    buffers.insert_range(globals);
    if (buffers.empty())
      return;
    root->walk([&](Operation *op) {
      if (op == root || !defer(op))
        markLive(op);
    });
    while (!pending.empty())
      propagate(pending.pop_back_val());
  }

  /// The ops that make, write or free dead buffers, and all that uses them.
  SetVector<Operation *> findDead() {
    SetVector<Operation *> dead;
    auto addIfDead = [&](ArrayRef<Operation *> ops) {
      for (Operation *op : ops)
        if (!live.contains(op))
          dead.insert(op);
    };
    for (Operation *buffer : buffers) {
      addIfDead(buffer);
      addIfDead(writers[buffer]);
      addIfDead(references[buffer]);
    }
    for (size_t i = 0; i < dead.size(); ++i) {
      if (dead[i]->hasTrait<OpTrait::IsTerminator>())
        dead.insert(dead[i]->getParentOp());
      dead.insert_range(dead[i]->getUsers());
    }
    return dead;
  }

private:
  /// The op that declares the memory of `origin`, if all its uses are known.
  Operation *findBuffer(Value origin) {
    Operation *op = origin.getDefiningOp();
    if (memref::GlobalOp global = findGlobal(origin, symbols))
      op = global;
    return buffers.contains(op) ? op : nullptr;
  }

  /// Whether `op` is needed only if something else is. Records what that is.
  bool defer(Operation *op) {
    if (op->hasTrait<OpTrait::IsTerminator>() || isStructured(op) ||
        globals.contains(op))
      return true;
    if (op->getNumRegions() && !isa<MemoryEffectOpInterface>(op))
      return false;
    Effects effects(op);
    if (!effects.writes())
      return op->getNumResults() && isRemovable(op);
    if (effects.isOrdered)
      return false;
    for (const Access &access : effects.accesses) {
      if (!access.writes())
        continue;
      if (!access.buffer)
        return false;
      for (Value origin : getOrigins(access.buffer)) {
        Operation *buffer = findBuffer(origin);
        if (!buffer)
          return false;
        // A buffer that stays for its shape alone is still freed.
        (access.kind == Access::Kind::Free ? followers : writers)[buffer]
            .push_back(op);
      }
    }
    return true;
  }

  void markLive(Operation *op) {
    if (live.insert(op).second)
      pending.push_back(op);
  }

  void propagate(Operation *op) {
    if (op != root)
      markLive(op->getParentOp());
    for (Value operand : op->getOperands())
      if (Operation *producer = operand.getDefiningOp(); producer && op != root)
        markLive(producer);
    for (Region &region : op->getRegions())
      for (Block &block : region)
        if (block.mightHaveTerminator())
          markLive(&block.back());
    for (Operation *follower : followers.lookup(op))
      markLive(follower);
    if (auto get = dyn_cast<memref::GetGlobalOp>(op))
      if (Operation *global = findBuffer(get))
        markLive(global);
    if (op->getNumRegions() && !isa<MemoryEffectOpInterface>(op))
      return;
    for (const Access &access : Effects(op).accesses)
      if (!access.writes() && access.buffer)
        for (Value origin : getOrigins(access.buffer))
          if (Operation *buffer = findBuffer(origin))
            for (Operation *writer : std::exchange(writers[buffer], {}))
              markLive(writer);
  }

  using OpsOfBuffer = DenseMap<Operation *, SmallVector<Operation *>>;

  Operation *root;
  SymbolTableCollection symbols;
  SetVector<Operation *> globals, buffers;
  OpsOfBuffer references, writers, followers;
  DenseSet<Operation *> live;
  SmallVector<Operation *> pending;
};

struct DeadBufferElim : refold::impl::DeadBufferElimPassBase<DeadBufferElim> {
  void runOnOperation() override {
    SetVector<Operation *> dead = Liveness(getOperation()).findDead();
    if (dead.empty())
      return markAllAnalysesPreserved();
    getOperation()->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!dead.contains(op))
        return WalkResult::advance();
      op->dropAllUses();
      op->erase();
      return WalkResult::skip();
    });
  }
};
} // namespace
