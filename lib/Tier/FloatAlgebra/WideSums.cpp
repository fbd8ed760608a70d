//===- WideSums.cpp - Which sums may accumulate in f64 --------------------===//
//
// Users expect `sum` and `cumsum` to have an error that does not grow with the
// length, but a matmul to have the speed and the error of a BLAS. This tells
// them apart before fusion, after which a sum of x * y could be either.
//
//===----------------------------------------------------------------------===//

#include "Rules.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Formula.h"
#include "refold/Dialect/Refold/StepLoop.h"

using namespace refold;

/// Whether `term` multiplies two vectors, one of which meets several others.
static bool isMatrixProduct(const Stage &stage, Expr term) {
  if (!term->is<arith::MulFOp>())
    return false;
  AxisSet left = term->operands[0]->axes, right = term->operands[1]->axes;
  return (left & right & stage.reductionAxes()) &&
         ((left ^ right) & stage.parallelAxes());
}

/// A step of a recurrence works in the cache, where widening its terms would
/// take most of the time. A product of its state rounds as a BLAS's does.
static bool isShortForStep(const Stage &stage) {
  constexpr double mostTerms = 64, mostProducts = 1 << 14;
  Expr term = stage.terms()[0];
  if (Expr inlined = lookThrough(term))
    term = inlined;
  return volumeOf(stage, stage.reductionAxes()) <=
         (term->is<arith::MulFOp>() ? mostProducts : mostTerms);
}

static bool isPlainSum(StageOp op) {
  // Exchange-sums pins a sum of f32 so that it rounds as a matrix product does,
  // and that has to stay in f32. The source's pinned sums get here before any
  // pattern has given them a licence, which tells the two apart.
  if (op.getInits().empty() || op.getScheduleAttr() ||
      (op.getPinned() && op.getLicence() != Licence::None))
    return false;
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  if (isa<LoopOp>(op->getParentOp()) && isShortForStep(stage))
    return false;
  return llvm::all_of(llvm::seq(stage.accumulators.size()), [&](unsigned n) {
    Expr term = stage.accumulators[n].term;
    std::optional<Combiner> combiner = combinerOf(stage, n);
    return combiner && combiner->kind == arith::AtomicRMWKind::addf &&
           term->type.isF32() && !isMatrixProduct(stage, term);
  });
}

static bool rounds(ScanOp op) {
  ExprPool pool(op.getContext());
  std::optional<Combiner> combiner = combinerOf(pool, op);
  return combiner && combiner->rounds && combiner->op->type.isF32();
}

void algebra::markWideSums(Operation *root) {
  root->walk<WalkOrder::PreOrder>([](Operation *op) {
    if (auto stage = dyn_cast<StageOp>(op); stage && isPlainSum(stage))
      stage.setWide(true);
    if (auto scan = dyn_cast<ScanOp>(op); scan && rounds(scan))
      scan.setWide(true);
    // The sums that a member puts in a loop are as short as a block.
    return isa<LoopOp>(op) && !StepLoop::match(op) ? WalkResult::skip()
                                                   : WalkResult::advance();
  });
}
