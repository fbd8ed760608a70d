//===- BranchCoalesce.cpp - refold-branch-coalesce ------------------------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IntegerSet.h"
#include "refold/Passes/ControlFlow.h"

#define GEN_PASS_DEF_BRANCHCOALESCEPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// The most ops that may come to run whether or not the outer condition holds.
constexpr unsigned maxSpeculated = 32;

/// Moves the ops before `inner` out of its block, if they may run regardless.
static LogicalResult speculatePrefix(RewriterBase &rewriter, Operation *inner,
                                     Operation *outer) {
  Block *block = inner->getBlock();
  auto prefix = llvm::make_range(block->begin(), inner->getIterator());
  if (!llvm::hasNItemsOrLess(prefix, maxSpeculated))
    return rewriter.notifyMatchFailure(inner, "too many ops come before it");
  for (Operation &op : prefix) {
    if (op.getNumRegions() > 0 ||
        llvm::any_of(op.getResultTypes(), llvm::IsaPred<TensorType>))
      return rewriter.notifyMatchFailure(&op, "it may be costly");
    if (!refold::isSpeculatable(&op))
      return rewriter.notifyMatchFailure(&op, "it needs the outer condition");
  }
  for (Operation &op : llvm::make_early_inc_range(prefix))
    rewriter.moveOpBefore(&op, outer);
  return success();
}

/// The condition of `inner` may be poison where that of `outer` is false, and
/// an `and` would pass that on.
static void conjoinOperands(Operation *outer, Operation *inner) {
  ImplicitLocOpBuilder builder(outer->getLoc(), outer);
  Value no = arith::ConstantOp::create(builder, builder.getBoolAttr(false));
  outer->setOperand(0, arith::SelectOp::create(builder, outer->getOperand(0),
                                               inner->getOperand(0), no));
}

static void conjoinSets(affine::AffineIfOp outer, affine::AffineIfOp inner) {
  IntegerSet a = outer.getIntegerSet(), b = inner.getIntegerSet();
  SmallVector<AffineExpr> constraints(a.getConstraints());
  for (AffineExpr constraint : b.getConstraints())
    constraints.push_back(
        constraint.shiftDims(b.getNumDims(), a.getNumDims())
            .shiftSymbols(b.getNumSymbols(), a.getNumSymbols()));
  SmallVector<bool> equalities(a.getEqFlags());
  llvm::append_range(equalities, b.getEqFlags());

  SmallVector<Value> operands(outer->getOperands());
  llvm::append_range(operands, inner->getOperands().drop_front(b.getNumDims()));
  OperandRange dims = inner->getOperands().take_front(b.getNumDims());
  operands.insert(operands.begin() + a.getNumDims(), dims.begin(), dims.end());
  outer.setConditional(IntegerSet::get(a.getNumDims() + b.getNumDims(),
                                       a.getNumSymbols() + b.getNumSymbols(),
                                       constraints, equalities),
                       operands);
}

static bool hasOneArm(Operation *branch) {
  return branch->getNumResults() == 0 && holdsNothing(branch->getRegion(1));
}

/// if a { P; if b { A } }  ->  P; if a && b { A }
static LogicalResult coalesceIfs(RewriterBase &rewriter, Operation *inner) {
  Operation *outer = inner->getParentOp();
  if (outer->getName() != inner->getName())
    return rewriter.notifyMatchFailure(inner, "it is not in its own kind");
  if (!hasOneArm(outer) || !hasOneArm(inner))
    return rewriter.notifyMatchFailure(inner, "one of the two has an else");
  if (inner->getNextNode() != inner->getBlock()->getTerminator())
    return rewriter.notifyMatchFailure(inner, "an op follows it");
  auto affineInner = dyn_cast<affine::AffineIfOp>(inner);
  if (affineInner && !llvm::all_of(affineInner.getIntegerSet().getConstraints(),
                                   std::mem_fn(&AffineExpr::isPureAffine)))
    return rewriter.notifyMatchFailure(inner, "its set may divide by zero");
  if (failed(speculatePrefix(rewriter, inner, outer)))
    return failure();

  if (affineInner)
    conjoinSets(cast<affine::AffineIfOp>(outer), affineInner);
  else
    conjoinOperands(outer, inner);
  replaceWithRegion(rewriter, inner->getRegion(0));
  return success();
}

/// cond_br a, ^t, ^e; ^t: P; cond_br b, ^u, ^e  ->  P; cond_br a && b, ^u, ^e
static LogicalResult coalesceJumps(RewriterBase &rewriter,
                                   cf::CondBranchOp inner) {
  Block *block = inner->getBlock(), *before = block->getSinglePredecessor();
  auto outer = before ? dyn_cast<cf::CondBranchOp>(before->back()) : nullptr;
  if (!outer || before == block || outer.getTrueDest() != block ||
      block->getNumArguments() > 0)
    return rewriter.notifyMatchFailure(inner, "it is not in a plain true arm");
  if (outer.getFalseDest() != inner.getFalseDest() ||
      !llvm::equal(outer.getFalseDestOperands(), inner.getFalseDestOperands()))
    return rewriter.notifyMatchFailure(inner, "the false edges differ");
  if (failed(speculatePrefix(rewriter, inner, outer)))
    return failure();

  conjoinOperands(outer, inner);
  outer->setSuccessor(inner.getTrueDest(), 0);
  outer.getTrueDestOperandsMutable().assign(inner.getTrueDestOperands());
  rewriter.eraseBlock(block);
  return success();
}

namespace {
struct BranchCoalesce : refold::impl::BranchCoalescePassBase<BranchCoalesce> {
  void runOnOperation() override {
    SmallVector<Operation *> branches = collectOps(
        getOperation(),
        llvm::IsaPred<scf::IfOp, affine::AffineIfOp, cf::CondBranchOp>);
    IRRewriter rewriter(&getContext());
    for (Operation *op : branches) {
      auto jump = dyn_cast<cf::CondBranchOp>(op);
      (void)(jump ? coalesceJumps(rewriter, jump) : coalesceIfs(rewriter, op));
    }
  }
};
} // namespace
