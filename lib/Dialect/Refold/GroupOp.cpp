//===- GroupOp.cpp - refold.group -----------------------------------------===//

#include "Bodies.h"
#include "refold/Dialect/Refold/LoopOutputs.h"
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
  auto writesOutput = [&](AccumulateOp write) {
    return isInside(write.getValue()) &&
           llvm::any_of(llvm::seq(loop.getNumResults()), [&](unsigned number) {
             return writerOf(loop, number) == write;
           });
  };
  return llvm::all_of(loop.getYield().getOperands(), isInside) &&
         llvm::all_of(
             loop.getBody()->without_terminator(), [&](Operation &inner) {
               if (auto write = dyn_cast<AccumulateOp>(inner))
                 return writesOutput(write);
               return isa<StageOp>(inner)
                          ? admits(&inner)
                          : isScalarOp(&inner) &&
                                llvm::all_of(inner.getOperandTypes(), isScalar);
             });
}

bool GroupOp::admits(Block &body) {
  auto isFromMember = [&](Value value) {
    return value.getParentBlock() == &body && admits(value.getDefiningOp());
  };
  auto isMember = [](Operation &op) { return admits(&op); };
  return llvm::any_of(body, isMember) &&
         llvm::all_of(body.back().getOperands(), isFromMember) &&
         llvm::all_of(body.without_terminator(), [&](Operation &op) {
           return isMember(op) ||
                  (op.getNumRegions() == 0 && wouldOpBeTriviallyDead(&op) &&
                   llvm::none_of(op.getOperands(), isFromMember));
         });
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
  if (!admits(*getBody()))
    return emitOpError("expects stages and loops of them, and to yield their "
                       "results");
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
