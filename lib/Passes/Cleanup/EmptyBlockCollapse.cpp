//===- EmptyBlockCollapse.cpp - refold-empty-block-collapse ---------------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "refold/Passes/ControlFlow.h"

#define GEN_PASS_DEF_EMPTYBLOCKCOLLAPSEPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// for {}  ->  nothing       r = if c { yield x } else { yield x }  ->  r = x
static LogicalResult eraseEmpty(RewriterBase &rewriter, Operation *op) {
  if (!llvm::all_of(op->getRegions(), holdsNothing))
    return rewriter.notifyMatchFailure(op, "it is not empty");
  if (auto scope = dyn_cast<scf::ExecuteRegionOp>(op);
      scope && scope.getNoInline())
    return rewriter.notifyMatchFailure(op, "it is marked no_inline");
  if (!isRemovable(op))
    return rewriter.notifyMatchFailure(op, "it may never end");
  SmallVector<Value> values;
  for (OpResult result : op->getResults()) {
    values.push_back(result.use_empty() ? Value() : getOnlyValue(result));
    if (!result.use_empty() && !values.back())
      return rewriter.notifyMatchFailure(op, "it chooses a result");
  }
  for (auto [result, value] : llvm::zip_equal(op->getResults(), values))
    if (value)
      rewriter.replaceAllUsesWith(result, value);
  rewriter.eraseOp(op);
  return success();
}

/// if c { A } else {}  ->  if c { A }       if c {} else { A }  ->  if !c { A }
static void dropEmptyArm(RewriterBase &rewriter, Operation *op) {
  if (!isa<scf::IfOp, affine::AffineIfOp>(op) || op->getNumResults() > 0 ||
      op->getRegion(1).empty())
    return;
  Region &then = op->getRegion(0), &otherwise = op->getRegion(1);
  if (holdsNothing(otherwise))
    return rewriter.eraseBlock(&otherwise.front());
  if (isa<scf::IfOp>(op) && holdsNothing(then)) {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    Value yes = arith::ConstantOp::create(builder, builder.getBoolAttr(true));
    op->setOperand(0, arith::XOrIOp::create(builder, op->getOperand(0), yes));
    then.takeBody(otherwise);
  }
}

/// br ^a ... ^a: br ^b(x)  ->  br ^b(x)
static void bypass(RewriterBase &rewriter, cf::BranchOp jump) {
  Block *block = jump->getBlock();
  auto isPlainBranch = [](BlockOperand &use) {
    return isa<cf::BranchOp, cf::CondBranchOp, cf::SwitchOp>(use.getOwner());
  };
  if (jump->getPrevNode() || block->isEntryBlock() ||
      block->getNumArguments() > 0 || jump.getDest() == block ||
      !llvm::all_of(block->getUses(), isPlainBranch))
    return;
  for (BlockOperand &use : llvm::make_early_inc_range(block->getUses())) {
    cast<BranchOpInterface>(use.getOwner())
        .getSuccessorOperands(use.getOperandNumber())
        .append(jump.getDestOperands());
    use.set(jump.getDest());
  }
  rewriter.eraseBlock(block);
}

/// cond_br c, ^a(x), ^a(x)  ->  br ^a(x)
static void dropCondition(RewriterBase &rewriter, cf::CondBranchOp branch) {
  if (branch.getTrueDest() != branch.getFalseDest() ||
      !llvm::equal(branch.getTrueDestOperands(), branch.getFalseDestOperands()))
    return;
  rewriter.setInsertionPoint(branch);
  rewriter.replaceOpWithNewOp<cf::BranchOp>(branch, branch.getTrueDest(),
                                            branch.getTrueDestOperands());
}

namespace {
struct EmptyBlockCollapse
    : refold::impl::EmptyBlockCollapsePassBase<EmptyBlockCollapse> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](Operation *op) {
      if ((runsAtMostOnce(op) ||
           isa<scf::ForOp, scf::ParallelOp, scf::ForallOp, affine::AffineForOp,
               affine::AffineParallelOp>(op)) &&
          failed(eraseEmpty(rewriter, op)))
        dropEmptyArm(rewriter, op);
    });
    SmallVector<cf::BranchOp> jumps;
    getOperation()->walk([&](cf::BranchOp jump) { jumps.push_back(jump); });
    for (cf::BranchOp jump : jumps)
      bypass(rewriter, jump);
    getOperation()->walk(
        [&](cf::CondBranchOp branch) { dropCondition(rewriter, branch); });
  }
};
} // namespace
