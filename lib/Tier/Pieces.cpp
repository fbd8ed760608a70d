//===- Pieces.cpp - Computing a piece of a square on its own --------------===//

#include "refold/Tier/Pieces.h"

#include "refold/Dialect/Refold/Neighbours.h"
#include "refold/Machine/MachineModel.h"

using namespace refold;

bool refold::paysToRecompute(Squares &squares, Value value,
                             const TierOptions &options) {
  if (!squares.find(value))
    return false;
  double cache =
      MachineModel::of(value.getDefiningOp())->memory[Chip::L2].bytes;
  return (options.recomputeBlock.value_or(0) > 0 ||
          squares.isFar(value, cache)) &&
         squares.isTransient(value);
}

Expr refold::createElements(RewriterBase &rewriter, const Stage &reader,
                            Expr access, function_ref<void(Stage &)> tidy) {
  ExprPool &pool = *reader.pool;
  auto op = access->source.getDefiningOp<StageOp>();
  if (!isElementwise(op) && !op->hasOneUse())
    rewriter.modifyOpInPlace(op, [&] { op.setPinned(true); });
  Stage stage(pool, op);

  // Each old axis becomes an expression, over the axes that the access uses.
  SmallVector<Axis> axes;
  Indices renumbered = reader.identity();
  Indices used;
  for (unsigned dim : llvm::seq(stage.outputs[0].indices.size()))
    for (AffineExpr axis : reader.indicesOf(axesAt(access, dim)))
      if (!llvm::is_contained(used, axis)) {
        used.push_back(axis);
        renumbered[*asAxis(axis)] = pool.axis(axes.size());
        axes.push_back({reader.axes[*asAxis(axis)].extent});
      }
  Indices written = identityIndices(axes.size(), pool.getContext());
  Exprs point(stage.axes.size());
  for (auto [dim, index] : llvm::enumerate(stage.outputs[0].indices))
    if (std::optional<unsigned> axis = asAxis(index))
      point[*axis] =
          substitute(access->isRead() ? pool.index(access->indices[dim])
                                      : access->operands[dim],
                     renumbered);
  for (auto [place, axis] : llvm::zip(point, stage.axes))
    if (axis.reduces) {
      place = pool.index(pool.axis(axes.size()));
      axes.push_back(axis);
    }

  stage.rewrite([&](Expr root) { return gatherAt(root, point); });
  stage.axes = axes;
  stage.outputs[0].indices = written;
  if (tidy)
    tidy(stage);
  if (Expr value = stage.outputs[0].value; !stage.reduces() && value->isLeaf())
    return substitute(value, used);
  return pool.read(stage.build(rewriter).getResult(0), used);
}
