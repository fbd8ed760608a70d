//===- StepLoops.cpp - Getting loops over time ready to be tiled ----------===//

#include "Group.h"
#include "Loops.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Cost.h"
#include "refold/Dialect/Refold/Neighbours.h"
#include "refold/Dialect/Refold/StepLoop.h"

#define GEN_PASS_DEF_OPENLOOPSPASS
#include "refold/Schedule/Passes.h"

using namespace refold;

void refold::delayUpdates(LoopOp loop) {
  YieldOp yield = loop.getYield();
  for (auto [carried, next] : llvm::zip(loop.getCarried(), yield.getValues())) {
    // A copy of the old state comes first.
    for (Operation *user : llvm::to_vector(carried.getUsers()))
      if (auto write = dyn_cast<AccumulateOp>(user);
          write && write.getValue() == carried &&
          write->getParentOp() == loop &&
          llvm::none_of(write->getOperands(), [&](Value operand) {
            return operand.getDefiningOp() &&
                   operand.getParentBlock() == loop.getBody();
          }))
        write->moveBefore(&loop.getBody()->front());
    if (auto update = next.getDefiningOp<StageOp>();
        update && update->getParentOp() == loop && update->hasOneUse())
      update->moveBefore(yield);
  }
}

bool refold::mayBecomeTasks(Operation *op) {
  for (Operation *parent = op->getParentOp(); parent;
       parent = parent->getParentOp()) {
    auto loop = dyn_cast<LoopOp>(parent);
    if (loop ? !takesSingleSteps(loop) : isa<GroupOp>(parent))
      return false;
  }
  return true;
}

/// The cycles of `op` alone, if it has all the cores.
static double timeOf(Operation *op, const MachineModel &machine) {
  StageCache cache(op->getContext());
  return chooseTiling(Group(op, cache, /*keepsAll=*/op->use_empty()), machine)
      .cycles;
}

/// Whether the cores are better used within each step than across its rows.
static bool paysToOpen(LoopOp loop, const MachineModel &machine) {
  // A step that takes this many launches also gains by blocks and by groups.
  constexpr double longStep = 200, clearlyFaster = 0.8;
  if (!GroupOp::admits(loop))
    return true;
  // A state of dynamic size is taken to have enough rows.
  for (auto [number, type] : llvm::enumerate(loop.getResultTypes()))
    if (!writerOf(loop, number) && !cast<ShapedType>(type).hasStaticShape())
      return false;
  double step = 0, whole = timeOf(loop, machine) / tripsOf(loop);
  if (whole < 2 * machine.rates.launchCycles)
    return false;
  for (Operation &op : *loop.getBody())
    if (GroupOp::admits(&op))
      step += timeOf(&op, machine);
  return step < clearlyFaster * whole ||
         (!loop.getDerived() && step > longStep * machine.rates.launchCycles);
}

/// The body of an `scf.for` is scheduled like that of a function.
static void open(RewriterBase &rewriter, LoopOp loop) {
  Location loc = loop.getLoc();
  rewriter.setInsertionPoint(loop);
  Value one = arith::ConstantIndexOp::create(rewriter, loc, 1);
  auto plain = scf::ForOp::create(
      rewriter, loc, arith::ConstantIndexOp::create(rewriter, loc, 0),
      getValueOrCreateConstantIndexOp(rewriter, loc, loop.getExtents()[0]), one,
      loop.getInits());
  SmallVector<Value> arguments(plain.getBody()->getArguments());
  arguments.insert(arguments.begin() + 1, one);
  YieldOp yield = loop.getYield();
  rewriter.mergeBlocks(loop.getBody(), plain.getBody(), arguments);
  rewriter.setInsertionPoint(yield);
  rewriter.replaceOpWithNewOp<scf::YieldOp>(yield, yield.getValues());

  // The extents of a copy can be traced to the inputs, as a result's have to
  // be.
  ExprPool pool(loop.getContext());
  rewriter.setInsertionPointAfter(plain);
  SmallVector<Value> results = plain.getResults();
  for (auto [result, init] : llvm::zip(results, loop.getInits()))
    if (auto type = cast<ShapedType>(init.getType()); !type.hasStaticShape())
      result =
          createFill(rewriter, loc, extentsOf(rewriter, init),
                     pool.read(result, identityIndices(type.getRank(),
                                                       pool.getContext())));
  replaceWithCasts(rewriter, loop, results);
}

static void openLoops(RewriterBase &rewriter, Operation *root,
                      const MachineModel &machine) {
  for (Region &region : root->getRegions())
    for (Operation &op : llvm::make_early_inc_range(region.getOps())) {
      auto loop = dyn_cast<LoopOp>(op);
      if (!loop) {
        if (!isa<GroupOp>(op))
          openLoops(rewriter, &op, machine);
        continue;
      }
      if (!takesSingleSteps(loop) || !paysToOpen(loop, machine))
        continue;
      openLoops(rewriter, loop, machine);
      open(rewriter, loop);
    }
}

namespace {
struct OpenLoops : refold::impl::OpenLoopsPassBase<OpenLoops> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    openLoops(rewriter, getOperation(), *MachineModel::of(getOperation()));
  }
};
} // namespace
