//===- ForwardDestination.cpp - Computing a result in its place -----------===//

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Analysis/Cost.h"
#include "refold/Target/Common/MemoryPlan.h"

using namespace refold;

/// Whether `to` is free to hold the results of `writer` until `copy`.
static bool isFreeBetween(Value to, StageOp writer, StageOp copy,
                          const Stage &written, Expr overwritten) {
  if (!to.getDefiningOp<memref::AllocOp>())
    return false;
  for (Operation *user : to.getUsers()) {
    // A view that is taken once all is done cannot see the difference.
    Operation *around = user->getBlock()->findAncestorOpInBlock(*copy);
    bool isAfter = around && around->isBeforeInBlock(user) &&
                   user->getBlock() == to.getParentBlock();
    if (!isAfter && !isa<StageOp, memref::DimOp>(user))
      return false;
    Operation *op = copy->getBlock()->findAncestorOpInBlock(*user);
    if (op && writer->isBeforeInBlock(op) && op->isBeforeInBlock(copy))
      return false;
  }
  // The writer may read another slice, or each element just before it replaces
  // it.
  auto meets = [&](Expr part) {
    return part->source == to &&
           (!part->isRead() ||
            llvm::none_of(llvm::zip(part->indices, overwritten->indices),
                          [&](auto dim) {
                            auto [read, own] = dim;
                            AffineExpr gap = written.pool->simplify(read - own);
                            return !written.pool->index(own)->axes &&
                                   isa<AffineConstantExpr>(gap) && gap != 0;
                          }));
  };
  return !llvm::is_contained(writer.getOutputs(), to) &&
         !anyPart(written.terms(), meets) &&
         !anyPart(written.roots(), [&](Expr part) {
           return meets(part) && part != overwritten;
         });
}

/// Whether `from` is a tile that a GPU can keep in a core, and `to` is not.
static bool leavesCore(memref::AllocOp from, Value to) {
  TargetAttr target = TargetAttr::lookUp(from);
  auto task = from->getParentOfType<LoopOp>();
  while (task && !task.getParallel())
    task = task->getParentOfType<LoopOp>();
  double bytes = bytesOf(from.getType().getElementType());
  for (OpFoldResult extent : from.getMixedSizes())
    bytes *= boundOf(extent).value_or(INT64_MAX);
  return target.isGpu() && task && bytes <= target.getL1Bytes() &&
         !task.getRegion().isAncestor(to.getParentRegion());
}

/// Moves the buffer that `copy` reads at `read` into its output. Returns the
/// stage that writes it, or null.
static StageOp forward(RewriterBase &rewriter, StageOp copyOp,
                       const Stage &copy, Expr read) {
  ExprPool &pool = *copy.pool;
  Output output = copy.outputs[0];
  Value from = read->source;
  auto alloc = from.getDefiningOp<memref::AllocOp>();
  if (!alloc || alloc->getBlock() != copyOp->getBlock() || read->attribute ||
      read->type != output.value->type)
    return nullptr;
  bool isCopy = output.value == read;
  if (anyPart(output.value, [&](Expr part) {
        return part != read &&
               (part->source == from || part->source == output.buffer);
      }))
    return nullptr;

  // The copy has to cover its source.
  SmallVector<OpFoldResult> extents = extentsOf(rewriter, from);
  Indices dimOfAxis(copy.axes.size());
  for (auto [dim, index] : llvm::enumerate(read->indices)) {
    std::optional<unsigned> axis = asAxis(index);
    if (axis && !dimOfAxis[*axis] && copy.axes[*axis].extent == extents[dim])
      dimOfAxis[*axis] = pool.axis(dim);
    else if (!isOneInteger(extents[dim]))
      return nullptr;
  }
  if (llvm::is_contained(dimOfAxis, AffineExpr()))
    return nullptr;
  auto moved = [&](ArrayRef<AffineExpr> indices) {
    return llvm::map_to_vector<4>(output.indices, [&](AffineExpr index) {
      return pool.simplify(index.replaceDims(dimOfAxis).replaceDims(indices));
    });
  };

  llvm::SetVector<StageOp> users;
  for (OpOperand &use : from.getUses()) {
    StageOp user = dyn_cast<StageOp>(use.getOwner());
    if (!user || user->getBlock() != copyOp->getBlock() ||
        copyOp->isBeforeInBlock(user))
      return nullptr;
    users.insert(user);
  }
  users.remove(copyOp);
  auto writers = llvm::filter_to_vector(users, [&](StageOp user) {
    return llvm::is_contained(user.getOutputs(), from);
  });
  if (writers.size() != 1)
    return nullptr;
  StageOp writer = writers[0];
  Stage written(pool, writer);
  Output &own = *llvm::find_if(written.outputs,
                               [&](Output &o) { return o.buffer == from; });
  // A map that is updated in place keeps its order in memory. A reduction may
  // need another one, and sums faster in a buffer of its own.
  if (!isCopy && (written.reduces() ||
                  !llvm::is_sorted(llvm::map_to_vector(
                      dimOfAxis, [](AffineExpr dim) { return *asAxis(dim); }))))
    return nullptr;
  auto isReady = [&](Value value) {
    Operation *op = value.getDefiningOp();
    return !op || op->getBlock() != writer->getBlock() ||
           op->isBeforeInBlock(writer);
  };
  if (!isReady(output.buffer) || !llvm::all_of(copyOp.getSymbols(), isReady) ||
      !isFreeBetween(output.buffer, writer, copyOp, written,
                     pool.read(output.buffer, moved(own.indices))))
    return nullptr;

  // Other readers are better served by the tile. With its copy made at once, it
  // lives no longer than they need it.
  if ((!isCopy || users.size() > 1) && leavesCore(alloc, output.buffer)) {
    if (isCopy)
      rewriter.moveOpAfter(copyOp, writer);
    return nullptr;
  }

  if (!isCopy)
    users.insert(copyOp);
  SmallVector<Stage, 2> stages;
  for (StageOp user : users) {
    Stage &stage = stages.emplace_back(pool, user);
    if (anyPart(stage.roots(),
                [&](Expr e) { return e->source == from && e->attribute; }))
      return nullptr;
    stage.rewrite([&](Expr root) {
      return replace(root, [&](Expr part) {
        return part->source == from
                   ? pool.read(output.buffer, moved(part->indices))
                   : nullptr;
      });
    });
    for (Output &result : stage.outputs)
      if (result.buffer == from)
        result = {result.value, moved(result.indices), output.buffer};
  }
  StageOp movedWriter;
  for (auto [stage, user] : llvm::zip(stages, users)) {
    StageOp replacement = stage.replace(rewriter, user);
    if (user == writer && !movedWriter)
      movedWriter = replacement;
  }
  if (isCopy)
    rewriter.eraseOp(copyOp);
  rewriter.eraseOp(alloc);
  return movedWriter;
}

void refold::forwardDestination(RewriterBase &rewriter, StageOp op) {
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  if (!stage.reduces() && stage.outputs.size() == 1)
    for (Expr read : readsOf(stage.values()))
      if (StageOp writer = forward(rewriter, op, stage, read))
        return forwardDestination(rewriter, writer);
}
