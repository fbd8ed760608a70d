//===- DeviceScalars.cpp - Scalars that stay on the device ----------------===//

#include "DeviceScalars.h"
#include "Kernel.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace refold;
using namespace refold::simt;

void simt::launchOneThread(RewriterBase &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  Value one = arith::ConstantIndexOp::create(rewriter, op->getLoc(), 1);
  auto launch = gpu::LaunchOp::create(rewriter, op->getLoc(), one, one, one,
                                      one, one, one);
  rewriter.setInsertionPointToEnd(&launch.getBody().front());
  rewriter.moveOpBefore(op, gpu::TerminatorOp::create(rewriter, op->getLoc()));
}

static bool launches(Operation *op) {
  return isKernel(op) || isa<gpu::LaunchOp>(op);
}

static bool isOnDevice(Operation *op) {
  Operation *parent = op->getParentOp();
  return parent && (launches(parent) || isOnDevice(parent));
}

/// The ops of `function` that the host runs, in order.
static SmallVector<Operation *> findHostOps(func::FuncOp function) {
  SmallVector<Operation *> ops;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    ops.push_back(op);
    return launches(op) ? WalkResult::skip() : WalkResult::advance();
  });
  return ops;
}

/// Whether the host needs `load`, or any scalar that is computed from it.
static bool isNeededByHost(memref::LoadOp load, bool movesAsserts) {
  llvm::SetVector<Operation *> slice;
  slice.insert(load);
  for (size_t next = 0; next < slice.size(); ++next)
    for (Operation *user : slice[next]->getUsers())
      if (isScalarOp(user))
        slice.insert(user);
      // The host may have to allocate a task's buffer.
      else if (isa<memref::AllocOp>(user) ||
               !(isOnDevice(user) || (movesAsserts && isa<cf::AssertOp>(user))))
        return true;
  return false;
}

/// Whether `first` is done before `second` starts, in the block that holds
/// both.
static bool precedes(Operation *first, Operation *second) {
  for (; second; second = second->getParentOp())
    if (Block *block = second->getBlock())
      if (Operation *around = block->findAncestorOpInBlock(*first))
        return around->isBeforeInBlock(second);
  return false;
}

/// Whether nothing writes the buffer of `load` once that has run.
static bool staysValid(memref::LoadOp load) {
  Value buffer = load.getMemRef();
  auto argument = dyn_cast<BlockArgument>(buffer);
  if (argument
          ? !isa<func::FuncOp>(argument.getOwner()->getParentOp())
          : !isa<memref::AllocOp, memref::GetGlobalOp>(buffer.getDefiningOp()))
    return false;
  return llvm::all_of(buffer.getUsers(), [&](Operation *user) {
    auto stage = dyn_cast<StageOp>(user);
    if (stage ? llvm::is_contained(stage.getOutputs(), buffer)
              : isa<memref::StoreOp>(user))
      return precedes(user, load);
    return stage || isa<memref::LoadOp, memref::DimOp>(user);
  });
}

/// Has one thread copy the element to a buffer of its own. Returns the load
/// from there, which takes over the uses of `load`.
static memref::LoadOp takeSnapshot(RewriterBase &rewriter,
                                   memref::LoadOp load) {
  Location loc = load.getLoc();
  rewriter.setInsertionPointAfter(load);
  Value buffer = memref::AllocOp::create(rewriter, loc,
                                         MemRefType::get({}, load.getType()));
  auto store = memref::StoreOp::create(rewriter, loc, load, buffer);
  auto copy = memref::LoadOp::create(rewriter, loc, buffer);
  rewriter.replaceAllUsesExcept(load, copy, store);
  launchOneThread(rewriter, store);
  return copy;
}

static void rematerialize(OpBuilder &builder, Value value,
                          const llvm::SetVector<Operation *> &moved,
                          IRMapping &copies) {
  Operation *op = value.getDefiningOp();
  if (!moved.contains(op) || copies.contains(value))
    return;
  for (Value operand : op->getOperands())
    rematerialize(builder, operand, moved, copies);
  builder.clone(*op, copies);
}

SmallVector<memref::LoadOp> simt::keepScalarsOnDevice(func::FuncOp function,
                                                      bool movesAsserts) {
  IRRewriter rewriter(function.getContext());
  SmallVector<memref::LoadOp> waits;
  llvm::SetVector<Operation *> moved;
  auto isMoved = [&](Value value) {
    return moved.contains(value.getDefiningOp());
  };
  for (Operation *op : findHostOps(function)) {
    if (auto load = dyn_cast<memref::LoadOp>(op)) {
      if (isNeededByHost(load, movesAsserts)) {
        waits.push_back(load);
        continue;
      }
      moved.insert(load);
      if (!load->use_empty() && !staysValid(load))
        moved.insert(takeSnapshot(rewriter, load));
    } else if (llvm::any_of(op->getOperands(), isMoved)) {
      if (isScalarOp(op))
        moved.insert(op);
      else
        launchOneThread(rewriter, op);
    }
  }

  for (Operation *kernel :
       llvm::filter_to_vector(findHostOps(function), launches)) {
    Region &body = kernel->getRegion(0);
    llvm::SetVector<Value> used;
    getUsedValuesDefinedAbove(body, used);
    rewriter.setInsertionPointToStart(&body.front());
    IRMapping copies;
    for (Value value : llvm::make_filter_range(used, isMoved)) {
      rematerialize(rewriter, value, moved, copies);
      replaceAllUsesInRegionWith(value, copies.lookup(value), body);
    }
  }
  for (Operation *op : llvm::reverse(moved))
    rewriter.eraseOp(op);
  return waits;
}
