//===- RematerializeCheapLet.cpp - refold-rematerialize-cheap-let ---------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Transforms/RegionUtils.h"
#include "refold/Analysis/Effects.h"
#include "refold/Analysis/Regions.h"

#define GEN_PASS_DEF_REMATERIALIZECHEAPLETPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// Whether `op` is a constant or an id, and its value fits in registers.
static bool isCheapLeaf(Operation *op, Subgroups subgroups) {
  return op->getNumOperands() == 0 && op->getNumRegions() == 0 &&
         op->getNumResults() == 1 &&
         !isa<TensorType, BaseMemRefType>(op->getResult(0).getType()) &&
         isFreeToReexecute(op, subgroups);
}

/// No id qualifies, because inside the launch it would name another thread.
static bool isWorthMovingToKernel(Operation *op) {
  if (op->hasTrait<OpTrait::ConstantLike>())
    return isCheapLeaf(op, Subgroups::MayChange);
  // These tell the device's compiler of an alignment or a range.
  return isa<arith::MulIOp, arith::MinSIOp, arith::MaxSIOp>(op) &&
         getConstantIntValue(op->getOperand(1)) && isFreeToReexecute(op);
}

/// Upstream would search all the uses of a constant for each launch, and every
/// layer of a model has some.
static void copyConstants(Region &body) {
  llvm::MapVector<Value, SmallVector<OpOperand *>> uses;
  visitUsedValuesDefinedAbove(body, body, [&](OpOperand *use) {
    if (Operation *source = use->get().getDefiningOp();
        source && source->getNumOperands() == 0 &&
        isWorthMovingToKernel(source))
      uses[use->get()].push_back(use);
  });
  OpBuilder builder(body);
  for (auto &[constant, own] : uses) {
    Value copy = builder.clone(*constant.getDefiningOp())->getResult(0);
    for (OpOperand *use : own)
      use->set(copy);
  }
}

static LogicalResult copyIntoKernel(gpu::LaunchOp launch) {
  llvm::SetVector<Value> captured;
  getUsedValuesDefinedAbove(launch.getBody(), captured);
  copyConstants(launch.getBody());
  if (failed(sinkOperationsIntoLaunchOp(launch, isWorthMovingToKernel)))
    return failure();
  for (Value value : captured)
    if (Operation *source = value.getDefiningOp();
        source && source->use_empty() && isWorthMovingToKernel(source))
      source->erase();
  return success();
}

/// The innermost block around `user` that a loop or a branch owns, and that
/// `leaf` lies outside of; or null.
static Block *findHome(Operation *leaf, Operation *user) {
  if (!leaf->hasTrait<OpTrait::ConstantLike>() &&
      leaf->getParentOfType<gpu::LaunchOp>() !=
          user->getParentOfType<gpu::LaunchOp>())
    return nullptr;
  for (; user->getParentRegion() != leaf->getParentRegion();
       user = user->getParentOp())
    if (isa<RegionBranchOpInterface, LoopLikeOpInterface>(user->getParentOp()))
      return user->getBlock();
  return nullptr;
}

/// x = leaf; for { use x }  ->  for { x = leaf; use x }
static void copyToUses(Operation *leaf) {
  DenseMap<Block *, Operation *> copies;
  for (OpOperand &use : llvm::make_early_inc_range(leaf->getUses()))
    if (Block *home = findHome(leaf, use.getOwner())) {
      Operation *&copy = copies[home];
      if (!copy)
        copy = OpBuilder::atBlockBegin(home).clone(*leaf);
      use.set(copy->getResult(0));
    }
  if (!copies.empty() && leaf->use_empty())
    leaf->erase();
}

namespace {
struct RematerializeCheapLet
    : refold::impl::RematerializeCheapLetPassBase<RematerializeCheapLet> {
  using Base::Base;

  void runOnOperation() override {
    auto intoKernel = [](gpu::LaunchOp launch) -> WalkResult {
      return copyIntoKernel(launch);
    };
    if (getOperation()->walk(intoKernel).wasInterrupted())
      return signalPassFailure();
    if (launchesOnly)
      return;
    auto leaves = collectOps(getOperation(), [&](Operation *op) {
      return isCheapLeaf(op, fixedSubgroups ? Subgroups::Fixed
                                            : Subgroups::MayChange);
    });
    // Each copy goes in front of the earlier ones.
    llvm::for_each(llvm::reverse(leaves), copyToUses);
  }
};
} // namespace
