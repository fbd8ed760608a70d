//===- FuseSiblings.cpp - Merging stages that read the same elements ------===//

#include "mlir/IR/RegionKindInterface.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Effects.h"
#include "refold/Dialect/Refold/StepLoop.h"
#include "refold/Machine/MachineModel.h"
#include "refold/Schedule/Schedule.h"

using namespace refold;

/// More values than this would leave the registers.
constexpr size_t maxResults = 8;
/// Bounds the time that the search takes.
constexpr size_t maxSiblingsTried = 16;

/// Whether the two can share their loops, and lose nothing by it.
static bool areAlike(const Stage &a, const Stage &b) {
  auto isSame = [](const Axis &left, const Axis &right) {
    return left.extent == right.extent && left.reduces == right.reduces;
  };
  return llvm::equal(a.axes, b.axes, isSame) && a.licence == b.licence &&
         a.wide == b.wide && a.pinned == b.pinned &&
         mayReorder(a) == mayReorder(b);
}

/// Whether the first accumulators of `whole` are just those of `part`, as a
/// maximum is the first of a maximum and its position.
static bool startsWith(const Stage &whole, const Stage &part) {
  unsigned count = part.accumulators.size(), total = whole.accumulators.size();
  if (count == 0 || count >= total)
    return false;
  Exprs renamed(2 * count);
  for (auto [number, own] : llvm::enumerate(part.accumulators)) {
    renamed[number] = part.pool->argument(number, own.init->type);
    renamed[count + number] =
        part.pool->argument(total + number, own.term->type);
  }
  return llvm::all_of(
      llvm::zip(part.accumulators, whole.accumulators), [&](const auto &pair) {
        const auto &[own, other] = pair;
        return own.init == other.init && own.term == other.term &&
               bind(own.combine, renamed) == other.combine;
      });
}

/// The loads that both make, of a new element at each point.
static Exprs sharedLoads(const Stage &a, const Stage &b) {
  auto loadsOf = [](const Stage &stage) {
    return accessesOf(stage.reduces() ? stage.terms() : stage.values());
  };
  Exprs others = loadsOf(b);
  return llvm::filter_to_vector<2>(loadsOf(a), [&](Expr load) {
    return load->axes == a.allAxes() && llvm::is_contained(others, load);
  });
}

/// Whether `load` is of an argument that no cache keeps between two passes.
static bool comesFromMemory(Expr load, StageOp op, const Stage &stage) {
  auto argument = dyn_cast<BlockArgument>(load->source);
  return argument && argument.getOwner() == op->getBlock() &&
         isa<FunctionOpInterface>(op->getParentOp()) &&
         volumeOf(stage, load->axes) * bytesOf(load->type) >
             MachineModel::of(op)->memory[Chip::L2].bytes;
}

/// An innermost step of a recurrence spends its time on loading the state.
static bool isInStep(StageOp op) {
  auto loop = dyn_cast<LoopOp>(op->getParentOp());
  return loop && takesSingleSteps(loop) &&
         loop.getBody()->getOps<LoopOp>().empty();
}

/// The op in whose place both can run, or null.
static StageOp findMeetingPlace(StageOp first, StageOp second) {
  Block *block = first->getBlock();
  if (llvm::all_of(first->getUsers(), [&](Operation *user) {
        user = block->findAncestorOpInBlock(*user);
        return !user || second->isBeforeInBlock(user);
      }))
    return second;
  auto isReady = [&](Value operand) {
    Operation *source = operand.getDefiningOp();
    return !source || source->getBlock() != block ||
           source->isBeforeInBlock(first);
  };
  // An assertion between them may be what keeps the second in bounds.
  WalkResult operands = second->walk([&](Operation *op) {
    return llvm::all_of(op->getOperands(), isReady) ? WalkResult::advance()
                                                    : WalkResult::interrupt();
  });
  bool isClear = !operands.wasInterrupted() &&
                 std::all_of(first->getIterator(), second->getIterator(),
                             [](Operation &op) {
                               return isa<StageOp>(op) || isRemovable(&op);
                             });
  return isClear ? first : nullptr;
}

/// Appends the accumulators and outputs of `part` to `whole`, which will have
/// `total` accumulators.
static void append(Stage &whole, const Stage &part, unsigned total) {
  unsigned count = part.accumulators.size();
  Exprs renamed(2 * count);
  for (auto [number, own] : llvm::enumerate(part.accumulators)) {
    unsigned position = whole.accumulators.size() + number;
    renamed[number] = part.pool->argument(position, own.init->type);
    renamed[count + number] =
        part.pool->argument(total + position, own.term->type);
  }
  for (const Accumulator &own : part.accumulators)
    whole.accumulators.push_back(
        {own.init, own.term, bind(own.combine, renamed)});
  for (const Output &own : part.outputs)
    whole.outputs.push_back({bind(own.value, renamed), own.indices});
}

/// a = reduce(f(x[i])), b = reduce(g(x[i]))
///   ->  (a, b) = reduce(f(x[i]), g(x[i]))
///
/// Returns the new op, or null if it leaves them apart.
static StageOp merge(RewriterBase &rewriter, StageOp first, StageOp second,
                     bool trafficOnly) {
  ExprPool pool(rewriter.getContext());
  Stage a(pool, first), b(pool, second);
  if (!areAlike(a, b))
    return nullptr;
  bool isNested = startsWith(a, b) || startsWith(b, a);
  if (!isNested && (a.outputs.size() + b.outputs.size() > maxResults ||
                    llvm::none_of(sharedLoads(a, b), [&](Expr load) {
                      return !trafficOnly || isInStep(first) ||
                             comesFromMemory(load, first, a);
                    })))
    return nullptr;
  StageOp place = findMeetingPlace(first, second);
  if (!place)
    return nullptr;

  Stage both = b.accumulators.size() > a.accumulators.size() ? b : a;
  if (isNested) {
    both.outputs = a.outputs;
    both.outputs.append(b.outputs);
  } else {
    both.accumulators.clear();
    both.outputs.clear();
    for (const Stage *part : {&a, &b})
      append(both, *part, a.accumulators.size() + b.accumulators.size());
  }
  rewriter.setInsertionPoint(place);
  StageOp merged = both.build(rewriter);
  rewriter.setInsertionPointAfter(merged);
  replaceWithCasts(rewriter, first,
                   merged.getResults().take_front(a.outputs.size()));
  replaceWithCasts(rewriter, second,
                   merged.getResults().take_back(b.outputs.size()));
  return merged;
}

/// A contraction needs all the registers for its own sums. A pinned sum takes
/// its terms in another order beside a second accumulator.
static bool mayMerge(StageOp op, const Stage &stage) {
  return !stage.schedule && !matchContraction(stage) &&
         !(stage.pinned && summandOf(stage)) && Effects(op).accesses.empty() &&
         !mayBeGraphRegion(*op->getParentRegion());
}

static void mergeSiblings(Block &block, bool trafficOnly) {
  IRRewriter rewriter(block.getParent()->getContext());
  // The latest stages that could still take in a sibling.
  SmallVector<StageOp> open;
  for (StageOp op : llvm::to_vector(block.getOps<StageOp>())) {
    ExprPool pool(op.getContext());
    Stage stage(pool, op);
    if (!mayMerge(op, stage) || (trafficOnly && !stage.reduces()))
      continue;
    if (llvm::any_of(open, [&](StageOp &earlier) {
          StageOp merged = merge(rewriter, earlier, op, trafficOnly);
          earlier = merged ? merged : earlier;
          return merged;
        }))
      continue;
    if (open.size() == maxSiblingsTried)
      open.erase(open.begin());
    open.push_back(op);
  }
}

void refold::fuseSiblings(Operation *root, bool trafficOnly) {
  root->walk([&](Block *block) { mergeSiblings(*block, trafficOnly); });
}
