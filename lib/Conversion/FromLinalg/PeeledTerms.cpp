//===- PeeledTerms.cpp - Reductions that start from their first term ------===//
//
// C starts a maximum with `m = x[0]` and goes on from 1. With that term back in
// its place, the reduction has the same extent as the sums that follow it.
//
//===----------------------------------------------------------------------===//

#include "Import.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/IndexTests.h"

using namespace refold;

/// reduce(j < n) x[j + 1] from x[0]  ->  reduce(j < n + 1) x[j]
///
/// It starts from the combiner's identity. One that has none has to be
/// idempotent, and keeps its start.
static LogicalResult joinFirstTerm(StageOp op, Stage &stage,
                                   PatternRewriter &rewriter) {
  ExprPool &pool = *stage.pool;
  if (!llvm::has_single_bit(stage.reductionAxes()) ||
      !stage.accumulators[0].init->isRead() ||
      stage.accumulators[0].init->attribute)
    return failure();
  unsigned axis = llvm::countr_zero(stage.reductionAxes());
  int64_t extent = stage.staticExtents()[axis];
  Expr init = stage.accumulators[0].init;
  Indices point = stage.identity();
  point[axis] = rewriter.getAffineConstantExpr(-1);
  Exprs arguments = stage.inits(), first;
  for (Expr term : stage.terms())
    first.push_back(replace(substitute(term, point), [&](Expr part) {
      AffineExpr test = matchNonNegative(part);
      return test ? unlessKnown(stage, test) : nullptr;
    }));
  // Each read of the new term is then known to be in bounds.
  if (ShapedType::isDynamic(extent) || first[0] != init ||
      readsOf(stage.terms()).size() != 1 ||
      !readsOf(stage.terms())[0]->uses(axis) ||
      anyPart(stage.terms(),
              [](Expr part) { return part->kind == ExprKind::Gather; }))
    return failure();
  arguments.append(first);
  std::optional<Combiner> law = combinerOf(stage);
  if (law && stage.accumulators.size() == 1)
    stage.accumulators[0].init = law->identity();
  else if (llvm::any_of(stage.accumulators, [&](const Accumulator &one) {
             return bind(one.combine, arguments) != one.init;
           }))
    return failure();

  SmallVector<Axis> axes = stage.axes;
  axes[axis].extent = rewriter.getIndexAttr(extent + 1);
  point[axis] = pool.axis(axis) - 1;
  stage.reindex(axes, point);
  stage.replace(rewriter, op);
  return success();
}

void refold::populatePeeledTermPatterns(RewritePatternSet &patterns) {
  patterns.add<OnStage<joinFirstTerm>>(patterns.getContext());
}
