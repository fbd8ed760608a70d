//===- Gathers.cpp - Picking single scores during the pass ----------------===//
//
// Cross-entropy reads one score of each row, at an index t that is data:
//
//   x[t] = sum_j (j == t ? x_j : -0)
//
// That sum can join the pass. Computing x[t] anew would round it differently,
// and the loss of a sure prediction would no longer be 0.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::softmax;

/// The dimension of `gather` that lies along j, if it gathers from the scores,
/// only along j, and about once for each row.
static std::optional<unsigned> pickedDim(const Plan &plan, const Stage &stage,
                                         Expr gather) {
  const Stage &rows = plan.statistic;
  if (gather->kind != ExprKind::Gather || stage.axes.size() == maxAxes ||
      volumeOf(stage, gather->axes) > 2 * volumeOf(rows, rows.parallelAxes()))
    return std::nullopt;
  for (Expr scores : storedScores(plan)) {
    if (scores->source != gather->source)
      continue;
    unsigned dim = llvm::find(scores->indices, plan.pool().axis(plan.axis)) -
                   scores->indices.begin();
    // A stage has explicit extents, so this creates nothing.
    OpBuilder unused(plan.op->getContext());
    if (extentOf(unused, scores->source, dim) == rows.axes[plan.axis].extent &&
        llvm::all_of(llvm::enumerate(gather->operands), [&](auto index) {
          return index.index() == dim || index.value()->kind == ExprKind::Index;
        }))
      return dim;
  }
  return std::nullopt;
}

void softmax::findGatherers(Plan &plan) {
  for (Expr scores : storedScores(plan))
    for (Operation *user : scores->source.getUsers()) {
      auto op = dyn_cast<StageOp>(user->getParentOp());
      if (!op || op == plan.op || op->getBlock() != plan.op->getBlock() ||
          llvm::is_contained(plan.gatherers, op))
        continue;
      Stage stage(plan.pool(), op);
      if (!anyPart(stage.roots(), [&](Expr part) {
            return part->source == scores->source &&
                   !pickedDim(plan, stage, part);
          }))
        plan.gatherers.push_back(op);
    }
}

static Expr createPick(OpBuilder &builder, const Plan &plan, Stage domain,
                       Expr gather, unsigned dim) {
  ExprPool &pool = plan.pool();
  unsigned j = domain.axes.size();
  domain.axes.push_back(plan.statistic.axes[plan.axis]);
  Exprs indices = gather->operands;
  Expr wanted = std::exchange(indices[dim], pool.index(pool.axis(j)));
  Expr nothing = pool.number(gather->type, -0.0);
  Expr term = select(compare(arith::CmpIPredicate::eq, indices[dim],
                             domain.materialize(builder, wanted)),
                     pool.gather(gather->source, indices), nothing);
  Stage pick = reductionOver(domain, gather->axes, axisBit(j),
                             accumulateWith<arith::AddFOp>(nothing, term));
  // One term is exact in any order.
  pick.licence = pick.licence | Licence::Reorder;
  return createRead(builder, pick);
}

void softmax::maskGathers(PatternRewriter &rewriter, const Plan &plan) {
  for (StageOp op : plan.gatherers) {
    Stage stage(plan.pool(), op);
    rewriter.setInsertionPoint(op);
    stage.rewrite([&](Expr root) {
      return rewriteUp(root, [&](Expr part) {
        std::optional<unsigned> dim = pickedDim(plan, stage, part);
        return dim ? createPick(rewriter, plan, stage, part, *dim) : part;
      });
    });
    stage.replace(rewriter, op);
  }
}
