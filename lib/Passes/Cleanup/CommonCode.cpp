//===- CommonCode.cpp - Moving what all arms do out of a branch -----------===//

#include "mlir/IR/IRMapping.h"
#include "refold/Passes/ControlFlow.h"

#define GEN_PASS_DEF_BRANCHVALUEHOISTPASS
#define GEN_PASS_DEF_TAILDUPLICATIONPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// The op would still run once on each path, and in the same order. But threads
/// that took different arms would come to run it together, which a pinned op
/// or a query of the subgroup may notice.
static bool mayLeaveArm(Operation *op) {
  return !op->mightHaveTrait<OpTrait::IsTerminator>() &&
         !Effects(op).isOrdered && !asksForSubgroup(op);
}

/// if c { P; A } else { P; B }  ->  P; if c { A } else { B }
static void hoistPrefix(RewriterBase &rewriter, Operation *branch,
                        ArrayRef<Block *> arms) {
  while (true) {
    Operation *first = &arms.front()->front();
    auto startsAlike = [&](Block *arm) {
      return OperationEquivalence::isEquivalentTo(
          first, &arm->front(), OperationEquivalence::IgnoreLocations);
    };
    if (!llvm::all_of(arms.drop_front(), startsAlike) || !mayLeaveArm(first))
      return;
    rewriter.moveOpBefore(first, branch);
    for (Block *arm : arms.drop_front())
      rewriter.replaceOp(&arm->front(), first);
  }
}

/// Whether the arms of `a` and `b` hand on their results at the same positions,
/// and other blocks see them in no other way.
static bool leavesAlike(Operation *a, Operation *b) {
  Operation *otherExit = b->getBlock()->getTerminator();
  for (OpOperand &use : a->getUses()) {
    Operation *user = a->getBlock()->findAncestorOpInBlock(*use.getOwner());
    unsigned number = cast<OpResult>(use.get()).getResultNumber();
    if (!user ||
        (!user->getNextNode() &&
         otherExit->getOperand(use.getOperandNumber()) != b->getResult(number)))
      return false;
  }
  return true;
}

/// Whether two ops do the same. `twins` pairs the values of two tails so far,
/// and gains those of the ops.
static bool areTwins(Operation *a, Operation *b, IRMapping &twins) {
  return OperationEquivalence::isEquivalentTo(
             a, b,
             [&](Value x, Value y) {
               return success(twins.lookupOrDefault(x) == y);
             },
             [&](Value x, Value y) { twins.map(x, y); },
             OperationEquivalence::IgnoreLocations) &&
         leavesAlike(a, b) && leavesAlike(b, a);
}

/// The last `count` ops before the terminator.
static auto getTail(Block *arm, size_t count) {
  auto end = arm->getTerminator()->getIterator();
  return llvm::make_range(std::prev(end, count), end);
}

/// The length of the tail that all arms share. It uses nothing else of its arm.
static size_t measureTail(ArrayRef<Block *> arms) {
  size_t length = SIZE_MAX;
  for (Block *arm : arms)
    length = std::min(length, arm->getOperations().size() - 1);
  // An arm that shortens the tail may take an operand away from what is left.
  for (size_t before = 0; length != before;) {
    before = length;
    for (Block *arm : arms.drop_front()) {
      IRMapping twins;
      size_t left = length;
      for (auto [a, b] :
           llvm::zip_equal(getTail(arms.front(), left), getTail(arm, left))) {
        --left;
        if (!areTwins(&a, &b, twins) || !mayLeaveArm(&a)) {
          length = left;
          twins.clear();
        }
      }
    }
  }
  return length;
}

/// if c { A; T } else { B; T }  ->  if c { A } else { B }; T
///
/// `outputs` receive what the arms hand on. Returns those that T replaces.
static BitVector sinkTail(RewriterBase &rewriter, ArrayRef<Block *> arms,
                          ValueRange outputs, Operation *next) {
  size_t length = measureTail(arms);
  llvm::SmallPtrSet<Operation *, 8> moved;
  for (Operation &op : llvm::make_early_inc_range(getTail(arms[0], length))) {
    rewriter.moveOpBefore(&op, next);
    moved.insert(&op);
  }
  BitVector replaced(outputs.size());
  for (OpOperand &given : arms[0]->getTerminator()->getOpOperands()) {
    if (!moved.contains(given.get().getDefiningOp()))
      continue;
    rewriter.replaceAllUsesWith(outputs[given.getOperandNumber()], given.get());
    replaced.set(given.getOperandNumber());
  }
  for (Block *arm : arms)
    arm->getTerminator()->eraseOperands(replaced);
  for (Block *arm : arms.drop_front())
    for (size_t count = 0; count < length; ++count)
      rewriter.eraseOp(arm->getTerminator()->getPrevNode());
  return replaced;
}

/// The predecessors of `join`, if they go nowhere else.
static SmallVector<Block *> getOwnPredecessors(Block *join) {
  SmallVector<Block *> arms(join->getPredecessors());
  if (llvm::is_contained(arms, join) || !llvm::all_of(arms, [](Block *arm) {
        return isa<cf::BranchOp>(arm->back());
      }))
    return {};
  return arms;
}

namespace {
struct BranchValueHoist
    : refold::impl::BranchValueHoistPassBase<BranchValueHoist> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](Operation *op) {
      auto arms = getArmsOrSuccessors(op);
      if (arms.size() > 1)
        hoistPrefix(rewriter, op, arms);
    });
  }
};

struct TailDuplication
    : refold::impl::TailDuplicationPassBase<TailDuplication> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](Operation *op) {
      SmallVector<Block *> arms = getArms(op);
      if (arms.size() < 2 || !op->getNextNode())
        return;
      BitVector replaced =
          sinkTail(rewriter, arms, op->getResults(), op->getNextNode());
      if (replaced.any())
        rewriter.eraseOpResults(op, replaced);
    });
    getOperation()->walk([&](Block *join) {
      SmallVector<Block *> arms = getOwnPredecessors(join);
      if (arms.size() > 1)
        join->eraseArguments(
            sinkTail(rewriter, arms, join->getArguments(), &join->front()));
    });
  }
};
} // namespace
