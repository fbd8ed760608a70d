//===- Dce.cpp - refold-dce -----------------------------------------------===//

#include "mlir/Transforms/RegionUtils.h"
#include "refold/Passes/ControlFlow.h"

#define GEN_PASS_DEF_DCEPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// Whether each result of `op` comes from the same position of its yields.
static bool forwardsYields(Operation *op) {
  return isStructuredBranch(op) || isa<scf::ForOp, affine::AffineForOp>(op);
}

/// The operands of `op` that it only hands to its results and carried values.
static OperandRange getInits(Operation *op) {
  bool isLoop = isa<scf::ForOp, affine::AffineForOp>(op);
  return op->getOperands().take_back(isLoop ? op->getNumResults() : 0);
}

namespace {
/// Everything is dead until an op that has to stay needs it. So a value that
/// only feeds its own next trip is dead too.
class Liveness {
public:
  explicit Liveness(Operation *root) {
    markRoots(root);
    while (!pendingOps.empty() || !pendingValues.empty()) {
      if (!pendingOps.empty())
        propagate(pendingOps.pop_back_val());
      else
        propagate(pendingValues.pop_back_val());
    }
  }

  bool isLive(Operation *op) const { return ops.contains(op); }
  bool isLive(Value value) const { return values.contains(value); }

private:
  void mark(Operation *op) {
    if (ops.insert(op).second)
      pendingOps.push_back(op);
  }

  void mark(Value value) {
    if (values.insert(value).second)
      pendingValues.push_back(value);
  }

  /// The ops inside a terminator, such as parallel inserts, are part of it.
  void markRoots(Operation *owner) {
    for (Region &region : owner->getRegions())
      for (Operation &op : region.getOps())
        if (owner->hasTrait<OpTrait::IsTerminator>() || !isRemovable(&op))
          mark(&op);
  }

  void propagate(Operation *op) {
    markRoots(op);
    if (op->hasTrait<OpTrait::IsTerminator>() &&
        forwardsYields(op->getParentOp()))
      return;
    for (Value operand : op->getOperands().drop_back(getInits(op).size()))
      mark(operand);
  }

  void propagate(Value value) {
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      Operation *loop = argument.getOwner()->getParentOp();
      if (forwardsYields(loop) && argument.getArgNumber() > 0)
        mark(loop->getResult(argument.getArgNumber() - 1));
      return;
    }
    Operation *op = value.getDefiningOp();
    mark(op);
    if (!forwardsYields(op))
      return;
    unsigned number = cast<OpResult>(value).getResultNumber();
    for (Region &region : op->getRegions())
      mark(region.front().getTerminator()->getOperand(number));
    if (OperandRange inits = getInits(op); !inits.empty())
      mark(inits[number]);
  }

  DenseSet<Operation *> ops;
  DenseSet<Value> values;
  SmallVector<Operation *> pendingOps;
  SmallVector<Value> pendingValues;
};
} // namespace

namespace {
struct Dce : refold::impl::DcePassBase<Dce> {
  void runOnOperation() override {
    Operation *root = getOperation();
    IRRewriter rewriter(&getContext());
    (void)eraseUnreachableBlocks(rewriter, root->getRegions());

    Liveness liveness(root);
    SmallVector<Operation *> erased;
    SmallVector<std::pair<Operation *, BitVector>> shrunk;
    root->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (op != root && !liveness.isLive(op)) {
        op->dropAllReferences();
        erased.push_back(op);
        return WalkResult::skip();
      }
      if (!forwardsYields(op))
        return WalkResult::advance();
      BitVector dead;
      for (Value result : op->getResults())
        dead.push_back(!liveness.isLive(result));
      if (dead.any()) {
        dropSources(op, dead);
        shrunk.emplace_back(op, dead);
      }
      return WalkResult::advance();
    });
    // Dead values may use each other in a cycle, so all uses went first.
    for (Operation *op : erased)
      op->erase();
    for (auto &[op, dead] : shrunk)
      dropResults(rewriter, op, dead);
  }
};
} // namespace
