//===- GroupOp.cpp - refold.group -----------------------------------------===//

#include "Bodies.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Dialect/Refold/Stage.h"

using namespace refold;

bool GroupOp::admits(Operation *op) {
  if (auto stage = dyn_cast<StageOp>(op))
    return stage.getOutputs().empty();
  auto loop = dyn_cast<LoopOp>(op);
  if (!loop || loop.getParallel() || loop.getInits().empty())
    return false;
  auto isScalar = [](Type type) { return !isa<ShapedType>(type); };
  auto isInside = [&](Value value) {
    return value.getParentBlock() == loop.getBody();
  };
  // A write goes into what is carried, or prepares a tensor for an inner loop.
  auto isUpdate = [&](AccumulateOp write) {
    if (!isInside(write.getValue()) || !write->hasOneUse())
      return false;
    OpOperand &use = *write->use_begin();
    return isa<YieldOp>(use.getOwner())
               ? use.getOperandNumber() < loop.getNumResults() &&
                     write.getDest() ==
                         loop.getCarried()[use.getOperandNumber()]
               : isa<LoopOp>(use.getOwner()) &&
                     write.getDest().getDefiningOp<tensor::EmptyOp>();
  };
  return llvm::all_of(loop.getYield().getOperands(), isInside) &&
         llvm::all_of(
             loop.getBody()->without_terminator(), [&](Operation &inner) {
               if (auto write = dyn_cast<AccumulateOp>(inner))
                 return isUpdate(write);
               return isa<StageOp, LoopOp>(inner)
                          ? admits(&inner)
                          : isScalarOp(&inner) &&
                                llvm::all_of(inner.getOperandTypes(), isScalar);
             });
}

static bool isFromMember(Block &body, Value value) {
  return value.getParentBlock() == &body &&
         GroupOp::admits(value.getDefiningOp());
}

static bool fits(Operation &op) {
  auto isMembers = [&](Value x) { return isFromMember(*op.getBlock(), x); };
  return GroupOp::admits(&op) ||
         (op.getNumRegions() == 0 && wouldOpBeTriviallyDead(&op) &&
          llvm::none_of(op.getOperands(), isMembers));
}

bool GroupOp::admits(Block &body) {
  return llvm::any_of(body, [](Operation &op) { return admits(&op); }) &&
         llvm::all_of(body.without_terminator(), fits) &&
         llvm::all_of(body.back().getOperands(),
                      [&](Value x) { return isFromMember(body, x); });
}

void GroupOp::dissolve(RewriterBase &rewriter) {
  Operation *yield = getBody()->getTerminator();
  rewriter.inlineBlockBefore(getBody(), *this);
  rewriter.replaceOp(*this, yield->getOperands());
  rewriter.eraseOp(yield);
}

LogicalResult GroupOp::verifyRegions() {
  // (C2)
  if (failed(verifySignature(getRegion(), "body", {}, getResultTypes())))
    return failure();
  // (C1)
  if (!llvm::all_of(getBody()->without_terminator(), fits))
    return emitOpError("expects stages and loops of them");
  // (C3)
  size_t rank = getNumResults()
                    ? cast<ShapedType>(getResults().back().getType()).getRank()
                    : 0;
  if (getTile() && (getTile()->size() != rank ||
                    llvm::any_of(*getTile(), [](int64_t n) { return n < 0; })))
    return emitOpError("expects ")
           << rank << " tile sizes from 0, one for each dimension of the last "
           << "result, but has " << getTileAttr();
  // (C4)
  if (getWarps() && !llvm::isPowerOf2_64(*getWarps()))
    return emitOpError("expects its warps to be a power of two, but has ")
           << getWarpsAttr().getInt();
  return success();
}
