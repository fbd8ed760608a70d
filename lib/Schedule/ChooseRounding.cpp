//===- ChooseRounding.cpp - refold-choose-rounding ------------------------===//

#include "Loops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Cost.h"
#include "refold/Dialect/Refold/Neighbours.h"
#include "refold/Dialect/Refold/Simplify.h"

#define GEN_PASS_DEF_CHOOSEROUNDINGPASS
#include "refold/Schedule/Passes.h"

using namespace refold;

/// So few terms, such as those of a 3 x 3 window, fill no vector.
constexpr double fewTerms = 9;

/// Whether the terms, with the maps behind them, pair rows with columns. Such
/// a sum waits for its arithmetic, and not for memory.
static bool reusesOperands(Stage stage) {
  constexpr unsigned maxReads = 32;
  unsigned reads = 0;
  for (Accumulator &accumulator : stage.accumulators)
    accumulator.term = expand(accumulator.term, [&](Expr read) {
      return read->axes == stage.allAxes() && ++reads <= maxReads;
    });
  return matchContraction(stage).has_value();
}

/// Whether refold-block-reductions will widen just the totals of its blocks.
static bool widensBlocks(StageOp op, const Stage &stage,
                         const MachineModel &machine) {
  return machine.traits.widensOnlyBlockTotals &&
         !op->getParentOfType<LoopOp>() && mayReorder(stage) &&
         llvm::has_single_bit(stage.reductionAxes()) && reusesOperands(stage);
}

/// Whether a product is fused into a pinned total must not depend on whether
/// this kernel stores it for another reader.
static void inlineProducts(Stage &stage) {
  for (Accumulator &accumulator : stage.accumulators)
    if (StageOp map = producerOf(accumulator.term); map && isElementwise(map))
      if (Expr term = inlineRead(accumulator.term); term->is<arith::MulFOp>())
        accumulator.term = term;
}

static void chooseTotals(RewriterBase &rewriter, StageOp op,
                         const MachineModel &machine) {
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  double terms = volumeOf(stage, stage.reductionAxes());
  if (stage.wide &&
      (terms <= fewTerms ||
       (terms <= accurateRun && (stage.pinned || reusesOperands(stage))))) {
    stage.wide = false;
    stage.pinned = true;
  }
  if (stage.wide && !widensBlocks(op, stage, machine))
    stage = withWideTotals(stage);
  if (stage.pinned)
    inlineProducts(stage);
  stage.replace(rewriter, op);
}

namespace {
struct ChooseRounding : refold::impl::ChooseRoundingPassBase<ChooseRounding> {
  void runOnOperation() override {
    expandShortForms(getOperation());
    IRRewriter rewriter(&getContext());
    auto machine = MachineModel::of(getOperation());
    getOperation().walk([&](StageOp op) {
      if (!op.getOutputs().empty())
        return;
      if (!op.getInits().empty() && (op.getWide() || op.getPinned()))
        chooseTotals(rewriter, op, *machine);
      else
        machine->adaptRounding(rewriter, op);
    });
    // Stages that were adapted alike share their parts, before fusion copies
    // them.
    if (failed(simplify(getOperation(), RewritePatternSet(&getContext()))))
      signalPassFailure();
  }
};
} // namespace
