//===- Grid.cpp - The steps of a loop, cut into chunks --------------------===//

#include "Grid.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Formula.h"

using namespace refold;
using namespace refold::recurrence;

Grid::Grid(OpBuilder &builder, ExprPool &pool, StepLoop loop, int64_t size)
    : size(size), count(createBlockCount(builder, loop, size)), pool(pool),
      length(pool.symbol(loop.getLength())),
      isRagged(!length.isMultipleOf(size)) {}

Expr Grid::isReal(AffineExpr position) const {
  return isRagged ? nonNegative(pool, length - 1 - position)
                  : pool.boolean(true);
}

Expr Grid::at(Expr value, const Plan &plan, AffineExpr position) const {
  AffineExpr step = pool.symbol(plan.loop.getStep());
  auto moves = [&](AffineExpr index) { return coefficientOf(index, step); };
  // A gather cannot be padded, so it stays on the nearest real step.
  Expr nearest = pool.apply<arith::MaxSIOp>(
      {pool.apply<arith::MinSIOp>({pool.index(step), pool.index(length - 1)}),
       pool.index(step * 0)});
  auto clamp = [&](Expr part) -> Expr {
    if (part->kind != ExprKind::Index)
      return nullptr;
    AffineExpr index = part->indices[0];
    Expr stride =
        pool.index(getAffineConstantExpr(moves(index), pool.getContext()));
    return pool.apply<arith::AddIOp>(
        {pool.index(index.replace(step, step * 0)),
         pool.apply<arith::MulIOp>({nearest, stride})});
  };
  auto pad = [&](Expr part) -> Expr {
    if (part->kind == ExprKind::Gather)
      return replace(part, clamp);
    return llvm::any_of(part->indices, moves) ? padWithZeros(part) : nullptr;
  };
  return substitute(isRagged ? replace(value, pad) : value, step,
                    stepAt(plan, position));
}

void Grid::replaceSeries(RewriterBase &rewriter, const Plan &plan,
                         unsigned number, Value chunks) const {
  Value old = plan.loop->getResult(number);
  SmallVector<ReassociationIndices> groups{{0, 1}};
  for (int64_t dim :
       llvm::seq<int64_t>(2, cast<ShapedType>(chunks.getType()).getRank()))
    groups.push_back({dim});
  Value series =
      tensor::CollapseShapeOp::create(rewriter, old.getLoc(), chunks, groups);
  if (isRagged || plan.reversed) {
    Stage steps = stageLike(rewriter, pool, old.getLoc(), old);
    Indices indices = steps.identity();
    indices[0] = stepAt(plan, indices[0]);
    steps.outputs[0].value = pool.read(series, indices);
    series = steps.build(rewriter).getResult(0);
  }
  rewriter.replaceAllUsesWith(old, castTo(rewriter, series, old.getType()));
}
