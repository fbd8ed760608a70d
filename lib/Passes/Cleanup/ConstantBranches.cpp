//===- ConstantBranches.cpp - refold-if-constant-branch-eliminate ---------===//

#include "mlir/IR/IntegerSet.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"
#include "refold/Analysis/Constants.h"
#include "refold/Passes/ControlFlow.h"

#define GEN_PASS_DEF_IFCONSTANTBRANCHELIMINATEPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

static Region *getLiveArm(affine::AffineIfOp branch) {
  IntegerSet set = branch.getIntegerSet();
  AffineMap sides = AffineMap::get(set.getNumDims(), set.getNumSymbols(),
                                   set.getConstraints(), set.getContext())
                        .partialConstantFold(llvm::map_to_vector(
                            branch->getOperands(), attributeOf));
  Region *arm = &branch.getThenRegion();
  for (auto [side, isEquality] :
       llvm::zip_equal(sides.getResults(), set.getEqFlags())) {
    auto known = dyn_cast<AffineConstantExpr>(side);
    if (!known)
      arm = nullptr;
    else if (isEquality ? known.getValue() != 0 : known.getValue() < 0)
      return &branch.getElseRegion();
  }
  return arm;
}

/// The region that `op` is known to choose, or null.
static Region *getLiveArm(Operation *op) {
  if (auto branch = dyn_cast<affine::AffineIfOp>(op))
    return getLiveArm(branch);
  APInt chosen;
  if (!isa<scf::IfOp, scf::IndexSwitchOp>(op) ||
      !matchPattern(op->getOperand(0), m_ConstantInt(&chosen)))
    return nullptr;
  auto choice = dyn_cast<scf::IndexSwitchOp>(op);
  if (!choice)
    return &op->getRegion(chosen.isZero() ? 1 : 0);
  for (auto [value, arm] :
       llvm::zip_equal(choice.getCases(), choice.getCaseRegions()))
    if (value == chosen.getSExtValue())
      return &arm;
  return &choice.getDefaultRegion();
}

/// cond_br true, ^a(x), ^b  ->  br ^a(x)
static LogicalResult jumpToLiveArm(RewriterBase &rewriter, Operation *op) {
  APInt chosen;
  if (!matchPattern(op->getOperand(0), m_ConstantInt(&chosen)))
    return rewriter.notifyMatchFailure(op, "the condition is not a constant");
  // The number of the edge is needed, because two edges may share a block.
  unsigned edge = chosen.isZero() ? 1 : 0;
  if (auto choice = dyn_cast<cf::SwitchOp>(op)) {
    edge = 0;
    if (auto cases = choice.getCaseValuesAttr())
      for (auto [number, value] : llvm::enumerate(cases.getValues<APInt>()))
        if (edge == 0 && value == chosen)
          edge = number + 1;
  }
  rewriter.setInsertionPoint(op);
  rewriter.replaceOpWithNewOp<cf::BranchOp>(op, op->getSuccessor(edge),
                                            cast<BranchOpInterface>(op)
                                                .getSuccessorOperands(edge)
                                                .getForwardedOperands());
  return success();
}

namespace {
struct IfConstantBranchEliminate
    : refold::impl::IfConstantBranchEliminatePassBase<
          IfConstantBranchEliminate> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    bool cutEdge = false;
    getOperation()->walk([&](Operation *op) {
      if (isa<cf::CondBranchOp, cf::SwitchOp>(op))
        cutEdge |= succeeded(jumpToLiveArm(rewriter, op));
      else if (Region *arm = getLiveArm(op))
        replaceWithRegion(rewriter, *arm);
    });
    if (cutEdge)
      (void)eraseUnreachableBlocks(rewriter, getOperation()->getRegions());
  }
};
} // namespace
