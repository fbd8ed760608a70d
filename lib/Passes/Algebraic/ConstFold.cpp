//===- ConstFold.cpp - refold-const-fold ----------------------------------===//

#include "Evaluate.h"
#include "refold/Analysis/Constants.h"
#include "refold/Analysis/Effects.h"

#define GEN_PASS_DEF_CONSTFOLDPASS
#include "refold/Passes/Passes.h"

using namespace refold;

static Operation *materialize(OpBuilder &builder, Attribute constant,
                              OpResult result) {
  if (Operation *op = result.getOwner()->getDialect()->materializeConstant(
          builder, constant, result.getType(), result.getLoc()))
    return op;
  return arith::ConstantOp::materialize(builder, constant, result.getType(),
                                        result.getLoc());
}

/// Replaces `op`, and drops the constants that only it used.
static void replaceFolded(RewriterBase &rewriter, Operation *op,
                          ArrayRef<OpFoldResult> results) {
  rewriter.setInsertionPoint(op);
  for (auto [old, result] : llvm::zip(op->getResults(), results)) {
    if (auto value = dyn_cast<Value>(result))
      rewriter.replaceAllUsesWith(old, value);
    else if (Operation *made =
                 materialize(rewriter, cast<Attribute>(result), old))
      rewriter.replaceAllUsesWith(old, made->getResult(0));
  }
  if (results.empty() || !op->use_empty())
    return;
  llvm::SmallSetVector<Operation *, 4> constants;
  for (Value operand : op->getOperands())
    if (attributeOf(operand))
      constants.insert(operand.getDefiningOp());
  // One from a later block may be the next op of the walk.
  constants.remove_if([&](Operation *constant) {
    Operation *user = constant->getBlock()->findAncestorOpInBlock(*op);
    return !user || user->isBeforeInBlock(constant);
  });
  rewriter.eraseOp(op);
  for (Operation *constant : constants)
    if (constant->use_empty())
      rewriter.eraseOp(constant);
}

namespace {
struct ConstFold : refold::impl::ConstFoldPassBase<ConstFold> {
  using Base::Base;

  void fold(PatternRewriter &rewriter, Operation *op) {
    SmallVector<Attribute> operands =
        llvm::map_to_vector(op->getOperands(), attributeOf);
    size_t unknown = llvm::count(operands, Attribute());
    if (op->getNumResults() == 0 || !op->isRegistered())
      return;

    if (isa<MapReduceOp, StageOp>(op) && unknown == 0) {
      if (auto shortForm = dyn_cast<MapReduceOp>(op)) {
        Operation *next = op->getNextNode();
        rewriter.setInsertionPoint(op);
        (void)MapReduceOp::canonicalize(shortForm, rewriter);
        op = next->getPrevNode();
      }
      return replaceFolded(rewriter, op,
                           algebraic::evaluate(cast<StageOp>(op), maxElements));
    }

    auto isLarge = [&](Attribute operand) {
      auto array = dyn_cast_if_present<ElementsAttr>(operand);
      return array && !array.isSplat() && array.getNumElements() > maxElements;
    };
    if (op->getNumRegions() || unknown == operands.size() ||
        (op->hasTrait<OpTrait::Elementwise>() &&
         llvm::any_of(operands, isLarge)))
      return;
    // Whether constants make an op trap is for `evaluate` to say.
    if (unknown ? isObservablyFree(op) : isRemovable(op))
      replaceFolded(rewriter, op, algebraic::evaluate(op, operands));
  }

  void runOnOperation() override {
    PatternRewriter rewriter(&getContext());
    getOperation()->walk([&](Operation *op) { fold(rewriter, op); });
  }
};
} // namespace
