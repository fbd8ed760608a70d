//===- LayoutPass.cpp - refold-cpu-layout ---------------------------------===//
//
// Chooses the axis to vectorize, which matters most. A task's stages should
// agree on it, and its buffers be contiguous along it. If it is a parallel
// axis, such as attention's queries, a reduction needs no shuffles between
// lanes. And an operand that lacks the axis, such as K, is broadcast from where
// it lies.
//
//===----------------------------------------------------------------------===//

#include "Borders.h"
#include "DotProducts.h"
#include "Packing.h"
#include "Preparing.h"
#include "RegisterTiles.h"
#include "Words.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "refold/Analysis/AxisClasses.h"
#include "refold/Analysis/Combiners.h"

#define GEN_PASS_DEF_CPULAYOUTPASS
#include "refold/Target/CPU/Passes.h"

using namespace refold;
using namespace refold::cpu;

/// How often `op` runs in one iteration of `task`.
static double repeatsOf(Operation *op, LoopOp task) {
  auto loop = op->getParentOfType<LoopOp>();
  if (loop == task)
    return 1;
  return repeatsOf(loop, task) * tripsOf(loop);
}

/// Tries each class of axes as the contiguous one of the task's own buffers.
static InnerDims chooseInnerDims(LoopOp task, ArrayRef<Value> buffers,
                                 TargetAttr target) {
  ExprPool pool(task.getContext());
  auto isLocal = [&](Value buffer) {
    return llvm::is_contained(buffers, buffer);
  };
  AxisClasses classes(isLocal);
  SmallVector<std::pair<StageOp, Stage>, 8> stages;
  task.walk([&](StageOp op) {
    classes.add(op, stages.emplace_back(op, Stage(pool, op)).second);
  });
  auto opsWith = [&](const InnerDims &innerDims) {
    double ops = 0;
    for (const auto &[op, stage] : stages)
      ops +=
          repeatsOf(op, task) * chooseLanes(op, stage, target, innerDims).ops;
    return ops;
  };

  llvm::MapVector<unsigned, InnerDims> candidates;
  for (Value buffer : buffers)
    for (auto [dim, extent] :
         llvm::enumerate(cast<MemRefType>(buffer.getType()).getShape()))
      if (extent != 1)
        candidates[classes.classOf(buffer, dim)][buffer] = dim;
  InnerDims best;
  double least = opsWith(best);
  for (const InnerDims &innerDims : llvm::make_second_range(candidates))
    if (double ops = opsWith(innerDims); ops < least) {
      least = ops;
      best = innerDims;
    }
  return best;
}

static void layOutBuffers(RewriterBase &rewriter, LoopOp task,
                          TargetAttr target) {
  SmallVector<Value> buffers;
  task.walk([&](memref::AllocOp alloc) {
    if (!alloc->use_empty() &&
        llvm::all_of(alloc->getUsers(), llvm::IsaPred<StageOp>))
      buffers.push_back(alloc);
  });
  InnerDims innerDims = chooseInnerDims(task, buffers, target);
  for (Value buffer : buffers) {
    auto alloc = buffer.getDefiningOp<memref::AllocOp>();
    SmallVector<OpFoldResult> extents = alloc.getMixedSizes();
    auto order = llvm::to_vector(llvm::seq<unsigned>(extents.size()));
    auto chosen = innerDims.find(buffer);
    // Unit dimensions go first, so that the innermost one keeps a stride of 1.
    auto depth = [&](unsigned dim) {
      return std::pair(!isOneInteger(extents[dim]),
                       chosen != innerDims.end() && chosen->second == dim);
    };
    sortByDepth(order, depth);
    rewriter.setInsertionPoint(alloc);
    rewriter.replaceOp(alloc, createBuffer(rewriter, alloc.getLoc(),
                                           alloc.getType().getElementType(),
                                           extents, order));
  }
}

/// The longest reduction axis goes innermost, where a loop costs least. One
/// along the lanes is there already.
static void orderTerms(Stage &stage, int vectorAxis) {
  if (!stage.reduces() || !mayReorder(stage) || vectorAxis < 0 ||
      stage.axes[vectorAxis].reduces)
    return;
  unsigned last = llvm::Log2_64(stage.reductionAxes()), longest = last;
  constexpr int64_t shortLoop = 8;
  if (estimate(stage.axes[last].extent) >= shortLoop)
    return;
  for (auto [position, axis] : llvm::enumerate(stage.axes))
    if (axis.reduces &&
        estimate(axis.extent) > estimate(stage.axes[longest].extent))
      longest = position;
  SmallVector<Axis> axes = stage.axes;
  Indices swapped = stage.identity();
  std::swap(axes[last], axes[longest]);
  std::swap(swapped[last], swapped[longest]);
  stage.reindex(axes, swapped);
}

static void schedule(RewriterBase &rewriter, StageOp op, TargetAttr target) {
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  int axis = chooseLanes(op, stage, target).axis;
  orderTerms(stage, axis);
  stage.schedule = chooseRegisterTile(stage, axis, target);
  rewriter.setInsertionPoint(op);
  // A packed copy has its padding written out, so the term keeps the test, as a
  // mask that the vectorizer takes out of its inner loop.
  LiveTaps taps = findLiveTaps(op, stage);
  bool wasLight = hasLightTerms(stage);
  SmallVector<StageOp> packs = packWords(rewriter, op, stage, target);
  bool hasWords = !packs.empty() || matchDotProduct(stage, axis, target);
  if (!hasWords) {
    packWeights(rewriter, op, stage, target);
    packs = packOperands(rewriter, op, stage, axis);
  }
  // Packing has taken arithmetic out of the term, and may have left one word of
  // the last axis.
  axis = stage.schedule.getVector();
  if (!packs.empty() && isOneInteger(stage.axes.back().extent))
    orderTerms(stage, axis);
  if (!wasLight &&
      (hasLightTerms(stage) || matchDotProduct(stage, axis, target)))
    stage.schedule = chooseRegisterTile(stage, axis, target);
  if (hasWords)
    packWeights(rewriter, op, stage, target);
  maskDeadTaps(rewriter, op, stage, taps, packs);
  for (StageOp pack : packs)
    schedule(rewriter, pack, target);
  stage.replace(rewriter, op);
}

static WalkResult checkBuffers(StageOp op) {
  auto hasNoStrides = [](Type type) {
    auto buffer = dyn_cast<MemRefType>(type);
    return buffer ? !buffer.isStrided() : isa<TensorType>(type);
  };
  if (op.getNumResults() != 0 ||
      llvm::any_of(op->getOperandTypes(), hasNoStrides))
    return op.emitOpError("must be on strided buffers before it is laid out");
  return WalkResult::advance();
}

namespace {
struct CpuLayout : refold::impl::CpuLayoutPassBase<CpuLayout> {
  void runOnOperation() override {
    if (getOperation().walk(checkBuffers).wasInterrupted())
      return signalPassFailure();
    TargetAttr target = TargetAttr::lookUp(getOperation());
    IRRewriter rewriter(&getContext());
    getOperation().walk(
        [&](LoopOp loop) { peelShortBlocks(rewriter, loop, target); });
    getOperation().walk<WalkOrder::PreOrder>([&](LoopOp loop) {
      if (loop.getNumResults() == 0)
        layOutBuffers(rewriter, loop, target);
      return WalkResult::skip();
    });
    auto scheduleAll = [&](Operation *root) {
      root->walk([&](StageOp op) {
        if (!op.getScheduleAttr())
          schedule(rewriter, op, target);
      });
    };
    // A function adds stages to its preparation, so that comes after it.
    for (auto user : llvm::filter_to_vector(
             getOperation().getOps<func::FuncOp>(), [](func::FuncOp function) {
               return !function->hasAttr(preparesName);
             })) {
      scheduleAll(user);
      if (auto preparation = Preparation::find(user);
          preparation && preparation->prune())
        spreadCopies(rewriter, preparation->getFunction());
    }
    scheduleAll(getOperation());
  }
};
} // namespace
