//===- BoundCheckElide.cpp - refold-loop-redundant-bound-check-elide ------===//

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "refold/Analysis/IntegerFacts.h"
#include "refold/Passes/ControlFlow.h"
#include "llvm/ADT/TypeSwitch.h"

#define GEN_PASS_DEF_LOOPREDUNDANTBOUNDCHECKELIDEPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

static std::optional<bool> decide(const IntegerFacts &facts,
                                  const Condition &condition) {
  if (facts.proves(condition))
    return true;
  if (!facts.mayHold(condition))
    return false;
  return std::nullopt;
}

/// The value that `condition` has whenever `op` runs.
static std::optional<bool> decide(Operation *op, Value condition) {
  if (APInt value; matchPattern(condition, m_ConstantInt(&value)))
    return !value.isZero();
  // A comparison beside `op` has just been tried, with the same facts.
  auto compare = condition.getDefiningOp<arith::CmpIOp>();
  if (compare && compare != op && compare->getBlock() == op->getBlock())
    return std::nullopt;
  IntegerFacts facts(op);
  return decide(facts, facts.truthOf(condition));
}

static void replaceWithBool(IRRewriter &rewriter, Operation *op, bool value) {
  rewriter.replaceOp(op, createScalarOrSplatConstant(rewriter, op->getLoc(),
                                                     op->getResult(0).getType(),
                                                     APInt(1, value)));
}

/// The one of `values` that is always the least, or always the greatest.
static std::optional<size_t> findExtreme(const IntegerFacts &facts,
                                         ArrayRef<LinearIndex> values,
                                         bool isLeast) {
  for (size_t number : llvm::seq(values.size())) {
    Condition wins = Condition::always();
    for (const LinearIndex &other : values)
      wins = std::move(wins) &&
             (isLeast ? values[number] <= other : values[number] >= other);
    if (facts.proves(wins))
      return number;
  }
  return std::nullopt;
}

static void elideClamp(IRRewriter &rewriter, Operation *op) {
  IntegerFacts facts(op);
  LinearIndex a = facts.valueOf(op->getOperand(0)),
              b = facts.valueOf(op->getOperand(1));
  if (isa<arith::MinUIOp, arith::MaxUIOp>(op) &&
      !facts.proves(a >= 0 && b >= 0))
    return;
  if (std::optional<size_t> winner =
          findExtreme(facts, {a, b}, isa<arith::MinSIOp, arith::MinUIOp>(op)))
    rewriter.replaceOp(op, op->getOperand(*winner));
}

static void elideClamp(IRRewriter &rewriter, Operation *op, AffineMap map) {
  IntegerFacts facts(op);
  if (std::optional<size_t> winner =
          findExtreme(facts, facts.valuesOf(map, op->getOperands()),
                      isa<affine::AffineMinOp>(op)))
    rewriter.replaceOp(
        op, rewriter.createOrFold<affine::AffineApplyOp>(
                op->getLoc(), map.getSliceMap(*winner, 1), op->getOperands()));
}

static void elideMask(IRRewriter &rewriter, vector::CreateMaskOp op) {
  VectorType type = op.getVectorType();
  if (type.isScalable() || type.getRank() == 0)
    return;
  IntegerFacts facts(op);
  Condition isFull = Condition::always();
  for (auto [count, lanes] : llvm::zip(op.getOperands(), type.getShape()))
    isFull = std::move(isFull) && facts.valueOf(count) >= lanes;
  if (facts.proves(isFull))
    replaceWithBool(rewriter, op, true);
}

static void markInBounds(IRRewriter &rewriter, VectorTransferOpInterface op) {
  VectorType type = op.getVectorType();
  if (!op.hasOutOfBoundsDim() || type.isScalable() ||
      isa<VectorType>(op.getShapedType().getElementType()))
    return;
  IntegerFacts facts(op);
  SmallVector<bool> inBounds = op.getInBoundsValues();
  for (auto [number, axis] :
       llvm::enumerate(op.getPermutationMap().getResults()))
    if (auto dim = dyn_cast<AffineDimExpr>(axis); dim && !inBounds[number]) {
      LinearIndex first = facts.valueOf(op.getIndices()[dim.getPosition()]);
      inBounds[number] = facts.proves(
          first >= 0 && first + type.getDimSize(number) <=
                            facts.extentOf(op.getBase(), dim.getPosition()));
    }
  op->setAttr("in_bounds", rewriter.getBoolArrayAttr(inBounds));
}

static void elide(IRRewriter &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  TypeSwitch<Operation *>(op)
      .Case([&](arith::CmpIOp compare) {
        if (isa<TensorType>(compare.getType()))
          return;
        if (std::optional<bool> holds = decide(op, compare))
          replaceWithBool(rewriter, op, *holds);
      })
      .Case([&](arith::SelectOp select) {
        if (std::optional<bool> holds = decide(op, select.getCondition()))
          rewriter.replaceOp(op, op->getOperand(*holds ? 1 : 2));
      })
      .Case([&](cf::AssertOp assertion) {
        if (decide(op, assertion.getArg()) == true)
          rewriter.eraseOp(op);
      })
      .Case([&](scf::IfOp branch) {
        if (std::optional<bool> holds = decide(op, branch.getCondition()))
          replaceWithRegion(rewriter, op->getRegion(*holds ? 0 : 1));
      })
      .Case([&](affine::AffineIfOp branch) {
        IntegerFacts facts(op);
        if (std::optional<bool> holds =
                decide(facts, facts.truthOf(branch.getIntegerSet(),
                                            op->getOperands())))
          replaceWithRegion(rewriter, op->getRegion(*holds ? 0 : 1));
      })
      .Case<arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp, arith::MaxUIOp>(
          [&](auto) { elideClamp(rewriter, op); })
      .Case<affine::AffineMinOp, affine::AffineMaxOp>(
          [&](auto clamp) { elideClamp(rewriter, op, clamp.getMap()); })
      .Case([&](vector::CreateMaskOp mask) { elideMask(rewriter, mask); })
      .Case([&](VectorTransferOpInterface transfer) {
        markInBounds(rewriter, transfer);
      });
}

namespace {
struct LoopRedundantBoundCheckElide
    : refold::impl::LoopRedundantBoundCheckElidePassBase<
          LoopRedundantBoundCheckElide> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk<WalkOrder::PreOrder>([&](Operation *loop) {
      if (!isa<LoopLikeOpInterface, gpu::LaunchOp>(loop))
        return WalkResult::advance();
      for (Region &region : loop->getRegions())
        region.walk([&](Operation *op) { elide(rewriter, op); });
      return WalkResult::skip();
    });
  }
};
} // namespace
