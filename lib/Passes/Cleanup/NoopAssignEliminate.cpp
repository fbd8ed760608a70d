//===- NoopAssignEliminate.cpp - refold-noop-assign-eliminate -------------===//

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Aliases.h"
#include "refold/Passes/ControlFlow.h"

#define GEN_PASS_DEF_NOOPASSIGNELIMINATEPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// The op that read what `store` writes, if both lay elements out alike.
static Operation *getLoadOf(Operation *store) {
  Operation *load = store->getOperand(0).getDefiningOp();
  if (auto write = dyn_cast<vector::TransferWriteOp>(store)) {
    auto read = dyn_cast_if_present<vector::TransferReadOp>(load);
    return read && !read.getMask() && !write.getMask() &&
                   !isa<vector::MaskOp>(write->getParentOp()) &&
                   read.getPermutationMap() == write.getPermutationMap()
               ? load
               : nullptr;
  }
  return isa_and_present<memref::LoadOp, vector::LoadOp, affine::AffineLoadOp,
                         affine::AffineVectorLoadOp>(load)
             ? load
             : nullptr;
}

/// x = load m[i]; store x, m[i]  ->  nothing
static LogicalResult eraseStore(RewriterBase &rewriter, Operation *store) {
  Operation *load = getLoadOf(store);
  if (!load)
    return rewriter.notifyMatchFailure(store, "its value was not just loaded");
  Effects read(load), written(store);
  if (read.accesses.size() != 1 || written.accesses.size() != 1 ||
      !covers(read.accesses[0], written.accesses[0]) ||
      !covers(written.accesses[0], read.accesses[0]))
    return rewriter.notifyMatchFailure(store, "it may write somewhere else");
  Operation *last = load->getBlock()->findAncestorOpInBlock(*store);
  if (!last || !load->isBeforeInBlock(last))
    return rewriter.notifyMatchFailure(store, "a jump lies between the two");
  auto mayChange = [&](const Access &access) {
    return access.writes() && access.op != store &&
           mayOverlap(access, written.accesses[0]);
  };
  for (Operation &op :
       llvm::make_range(++load->getIterator(), ++last->getIterator()))
    if (Effects effects(&op);
        effects.isOrdered || llvm::any_of(effects.accesses, mayChange))
      return rewriter.notifyMatchFailure(store, "the element may have changed");

  rewriter.eraseOp(store);
  if (load->use_empty() && isRemovable(load))
    rewriter.eraseOp(load);
  return success();
}

/// Whether `op` writes to its second operand what that already holds.
static bool isSelfCopy(Operation *op) {
  if (isa<memref::CopyOp, linalg::CopyOp>(op)) {
    Value source = op->getOperand(0), target = op->getOperand(1);
    return source == target || (isa<BaseMemRefType>(source.getType()) &&
                                isa<BaseMemRefType>(target.getType()) &&
                                isSameView(source, target));
  }
  if (auto insert = dyn_cast<tensor::InsertOp>(op)) {
    auto extract = insert.getScalar().getDefiningOp<tensor::ExtractOp>();
    return extract && extract.getTensor() == insert.getDest() &&
           isEqualConstantIntOrValueArray(
               getAsOpFoldResult(extract.getIndices()),
               getAsOpFoldResult(insert.getIndices()));
  }
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(op)) {
    auto extract = insert.getSource().getDefiningOp<tensor::ExtractSliceOp>();
    return extract && extract.getSource() == insert.getDest() &&
           extract.isSameAs(insert, isEqualConstantIntOrValue);
  }
  return false;
}

/// r = for (x = a) { ... yield x }  ->  for { ... }, with a for x and r
/// r = if c { A; yield x } else { B; yield x }
///   ->  if c { A } else { B }; r = x
static void dropKnownResults(RewriterBase &rewriter, Operation *op) {
  BitVector dropped(op->getNumResults());
  for (unsigned number : llvm::reverse(llvm::seq(op->getNumResults()))) {
    Value known = getOnlyValue(op->getResult(number));
    if (!known)
      continue;
    if (auto loop = dyn_cast<LoopLikeOpInterface>(op))
      rewriter.replaceAllUsesWith(loop.getRegionIterArgs()[number], known);
    rewriter.replaceAllUsesWith(op->getResult(number), known);
    dropped.set(number);
  }
  if (dropped.none())
    return;
  dropSources(op, dropped);
  dropResults(rewriter, op, dropped);
}

/// The same for a value that comes back to its place through both regions.
static void dropUnchanged(RewriterBase &rewriter, scf::WhileOp loop) {
  scf::ConditionOp condition = loop.getConditionOp();
  scf::YieldOp yield = loop.getYieldOp();
  for (unsigned number : llvm::reverse(llvm::seq(loop->getNumOperands()))) {
    Value init = loop->getOperand(number), next = yield->getOperand(number);
    Value carried = loop.getBeforeArguments()[number];
    if (next.getParentBlock() == loop.getAfterBody())
      if (auto passed = dyn_cast<BlockArgument>(next))
        next = condition.getArgs()[passed.getArgNumber()];
    if (next != carried && next != init)
      continue;
    rewriter.replaceAllUsesWith(carried, init);
    loop.getBeforeBody()->eraseArgument(number);
    yield->eraseOperand(number);
    loop->eraseOperand(number);
  }

  BitVector dropped(loop->getNumResults());
  for (unsigned number : llvm::reverse(llvm::seq(loop->getNumResults()))) {
    Value passed = condition.getArgs()[number];
    if (passed.getParentBlock() == loop.getBeforeBody())
      continue;
    rewriter.replaceAllUsesWith(loop.getAfterArguments()[number], passed);
    rewriter.replaceAllUsesWith(loop->getResult(number), passed);
    loop.getAfterBody()->eraseArgument(number);
    condition.getArgsMutable().erase(number);
    dropped.set(number);
  }
  if (dropped.any())
    rewriter.eraseOpResults(loop, dropped);
}

namespace {
struct NoopAssignEliminate
    : refold::impl::NoopAssignEliminatePassBase<NoopAssignEliminate> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](Operation *op) {
      if (isSelfCopy(op))
        rewriter.replaceOp(op, op->getOperands().slice(1, op->getNumResults()));
      else if (isa<memref::StoreOp, vector::StoreOp, vector::TransferWriteOp,
                   affine::AffineStoreOp, affine::AffineVectorStoreOp>(op))
        (void)eraseStore(rewriter, op);
      else if (isa<scf::ForOp, affine::AffineForOp>(op) ||
               getArms(op).size() > 1)
        dropKnownResults(rewriter, op);
      else if (auto loop = dyn_cast<scf::WhileOp>(op))
        dropUnchanged(rewriter, loop);
    });
  }
};
} // namespace
