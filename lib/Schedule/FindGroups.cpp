//===- FindGroups.cpp - The search for stages to tile together ------------===//
//
// Stages that are tiled together pass their tiles on through the cache, and
// their whole tensors are never stored. But they have to agree on one tiling,
// which may suit none of them. So a group starts from the last stage, and takes
// in one producer after another while the machine's model says that this pays.
//
//===----------------------------------------------------------------------===//

#include "Group.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Effects.h"
#include "refold/Dialect/Refold/Neighbours.h"
#include "refold/Schedule/Schedule.h"

using namespace refold;

/// Bounds the time that the search takes.
constexpr size_t maxGroupOps = 32;
/// With a scratchpad, a task's stages are unrolled into one run of code. The
/// assembler moves loads far up such a run, and spills if it is longer.
constexpr size_t maxUnrolledOps = 20;
/// A task holds the address of each tensor that it takes, and LLVM's time grows
/// faster than their number.
constexpr size_t maxGroupInputs = 64;

static size_t countInputs(ArrayRef<Operation *> group) {
  SmallPtrSet<Value, 16> inputs;
  for (Operation *member : group)
    for (Value operand : member->getOperands())
      if (isa<ShapedType>(operand.getType()) &&
          !llvm::is_contained(group, operand.getDefiningOp()))
        inputs.insert(operand);
  return inputs.size();
}

static bool comesBefore(Operation *a, Operation *b) {
  return a->isBeforeInBlock(b);
}

/// The ops that have to move down to the last op of `group` if `producer` does,
/// or none if they cannot. The maps that finish a loop's results move with it,
/// since a loop is too long to be left out for their sake. So do any maps, if
/// each would otherwise take a launch.
static SmallVector<Operation *>
findSinking(Operation *producer, ArrayRef<Operation *> group,
            const llvm::SetVector<Operation *> &pending,
            const MachineModel &machine) {
  Operation *root = group.back();
  bool takesMaps = !machine.traits.callerRunsTiles || isa<LoopOp>(producer) ||
                   llvm::any_of(producer->getOperands(), [](Value operand) {
                     return operand.getDefiningOp<LoopOp>();
                   });
  llvm::SetVector<Operation *> sinking;
  sinking.insert(producer);
  for (size_t next = 0; next < sinking.size(); ++next) {
    Operation *op = sinking[next];
    if (!Effects(op).accesses.empty())
      return {};
    for (Operation *user : op->getUsers()) {
      user = root->getBlock()->findAncestorOpInBlock(*user);
      if (!user || llvm::is_contained(group, user) ||
          root->isBeforeInBlock(user))
        continue;
      if (!takesMaps || !pending.contains(user) || !isElementwise(user))
        return {};
      sinking.insert(user);
    }
  }
  return sinking.takeVector();
}

/// Whether `op` finishes the result of a loop, and several tasks of `group`
/// would each compute all of it. In the loop's own group it runs once.
static bool repeatsEpilogue(Operation *op, const Group &group,
                            const Tiling &tiling) {
  auto isLargeResult = [&](Value operand) {
    constexpr int64_t manyElements = 1 << 16;
    auto type = dyn_cast<ShapedType>(operand.getType());
    return operand.getDefiningOp<LoopOp>() && operand.hasOneUse() && type &&
           type.hasStaticShape() && type.getNumElements() >= manyElements;
  };
  if (!isElementwise(op) || llvm::none_of(op->getOperands(), isLargeResult))
    return false;
  const auto *member = llvm::find_if(
      group.stages, [&](const Group::Member &one) { return one.op == op; });
  return member != group.stages.end() &&
         llvm::any_of(llvm::enumerate(group.extents), [&](auto extent) {
           return tiling.sizes[extent.index()] < estimate(extent.value()) &&
                  !llvm::is_contained(member->cuts, int(extent.index()));
         });
}

/// Grows a group upwards from `root`, while that saves time. Takes its members
/// out of `pending`.
static SmallVector<Operation *> growFrom(Operation *root,
                                         llvm::SetVector<Operation *> &pending,
                                         const MachineModel &machine) {
  StageCache cache(root->getContext());
  auto timeOf = [&](ArrayRef<Operation *> ops) {
    return chooseTiling(Group(ops, cache), machine).cycles;
  };
  llvm::SetVector<Operation *> candidates;
  auto addProducers = [&](Operation *op) {
    op->walk([&](Operation *user) {
      for (Value operand : user->getOperands())
        if (pending.contains(operand.getDefiningOp()))
          candidates.insert(operand.getDefiningOp());
    });
  };
  addProducers(root);
  SmallVector<Operation *> group{root};
  double cycles = candidates.empty() ? 0 : timeOf(group);
  size_t maxOps = machine.traits.hasScratchpad ? maxUnrolledOps : maxGroupOps;
  while (!candidates.empty() && group.size() < maxOps) {
    Operation *producer = *llvm::max_element(candidates, comesBefore);
    candidates.remove(producer);
    SmallVector<Operation *> sinking =
        findSinking(producer, group, pending, machine);
    SmallVector<Operation *> grown = group;
    grown.append(sinking);
    llvm::sort(grown, comesBefore);
    if (sinking.empty() || countInputs(grown) > maxGroupInputs)
      continue;
    Group trial(grown, cache);
    Tiling tiling = chooseTiling(trial, machine);
    if (machine.traits.callerRunsTiles &&
        repeatsEpilogue(producer, trial, tiling))
      continue;
    double together = tiling.cycles, apart = cycles;
    for (Operation *op : sinking)
      apart += timeOf(op);
    // Even at a small loss, fusion saves memory, and may enable more fusion.
    if (together > 1.02 * apart)
      continue;
    group = std::move(grown);
    cycles = together;
    for (Operation *op : sinking) {
      pending.remove(op);
      candidates.remove(op);
    }
    llvm::for_each(sinking, addProducers);
  }
  return group;
}

/// A tile fills its own piece of a loop's state. So the loops of `group` get
/// copies of the fills that they share, which are then free for other groups.
static void releaseFills(RewriterBase &rewriter, ArrayRef<Operation *> group) {
  for (Operation *op : group) {
    auto loop = dyn_cast<LoopOp>(op);
    if (!loop)
      continue;
    for (auto [number, init] : llvm::enumerate(loop.getInitsMutable())) {
      auto fill = init.get().getDefiningOp<StageOp>();
      if (!fill || !fill.getInputs().empty() || !fill.getInits().empty() ||
          fill.getNumResults() != 1 || fill->hasOneUse() ||
          writerOf(loop, number) || llvm::is_contained(group, fill))
        continue;
      rewriter.setInsertionPoint(fill);
      init.set(rewriter.clone(*fill)->getResult(0));
    }
  }
}

static LogicalResult groupBlock(Block &block) {
  auto machine = MachineModel::of(block.getParentOp());
  llvm::SetVector<Operation *> pending(
      llvm::from_range, llvm::make_filter_range(
                            llvm::make_pointer_range(block),
                            [](Operation *op) { return GroupOp::admits(op); }));
  IRRewriter rewriter(block.getParent()->getContext());
  while (!pending.empty()) {
    SmallVector<Operation *> group =
        growFrom(pending.pop_back_val(), pending, *machine);
    releaseFills(rewriter, group);
    if (group.size() > 1)
      createGroup(rewriter, group);
  }
  return success();
}

LogicalResult refold::findGroups(Operation *root) {
  return forEachBlockToSchedule(root, groupBlock);
}
