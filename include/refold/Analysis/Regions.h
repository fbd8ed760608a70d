//===- Regions.h - Ops that hold other ops ----------------------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_REGIONS_H
#define REFOLD_ANALYSIS_REGIONS_H

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace refold {
using namespace mlir;

/// Whether `op` chooses between its regions, and runs at most one.
inline bool isStructuredBranch(Operation *op) {
  return isa<scf::IfOp, scf::IndexSwitchOp, affine::AffineIfOp>(op);
}

/// Whether each region of `op` runs at most once, and in place.
inline bool runsAtMostOnce(Operation *op) {
  return isStructuredBranch(op) ||
         isa<scf::ExecuteRegionOp, memref::AllocaScopeOp>(op);
}

/// Whether the flow into and out of the regions of `op` is spelt out in full.
inline bool hasKnownFlow(Operation *op) {
  return op && (runsAtMostOnce(op) ||
                isa<scf::ForOp, scf::WhileOp, affine::AffineForOp>(op));
}

/// Whether one of the regions of `op` defines `value`, at any depth.
inline bool isDefinedInside(Value value, Operation *op) {
  Operation *parent = value.getParentBlock()->getParentOp();
  return op && parent && op->isAncestor(parent);
}

/// Whether `test` holds for `root`, or for an op inside it.
inline bool anyOp(Operation *root, function_ref<bool(Operation *)> test) {
  auto visit = [&](Operation *op) -> WalkResult { return failure(test(op)); };
  return root->walk<WalkOrder::PreOrder>(visit).wasInterrupted();
}

/// All the ops for which it holds, each after those inside it.
inline SmallVector<Operation *>
collectOps(Operation *root, function_ref<bool(Operation *)> test) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (test(op))
      ops.push_back(op);
  });
  return ops;
}

} // namespace refold

#endif // REFOLD_ANALYSIS_REGIONS_H
