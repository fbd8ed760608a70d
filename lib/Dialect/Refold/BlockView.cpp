//===- BlockView.cpp - Computing a formula one block at a time ------------===//

#include "refold/Dialect/Refold/BlockView.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;

bool refold::isPulled(Expr read, unsigned axis, AxisSet longAxes) {
  auto usesAxis = [&](AffineExpr index) { return index.isFunctionOfDim(axis); };
  return producerOf(read) && (longAxes & ~read->axes) == 0 &&
         llvm::count_if(read->indices, usesAxis) == 1 &&
         llvm::is_contained(read->indices, read->pool->axis(axis));
}

Stage BlockView::restrict(Stage stage, unsigned axis) const {
  stage.axes[axis].extent = size;
  return stage;
}

Expr BlockView::pull(Expr value, unsigned axis, AxisSet longAxes) {
  Indices shifted = identityIndices(maxAxes, pool.getContext());
  shifted[axis] = shifted[axis] + offset;
  auto wanted = [&](Expr read) {
    return isPulled(read, axis, longAxes) && mayPull(producerOf(read));
  };
  value = expand(value, wanted);
  return replace(value, [&](Expr part) -> Expr {
    if (wanted(part))
      if (Value block = pullProducer(part, axis, longAxes))
        return pool.read(block, part->indices);
    return part->isLeaf() ? substitute(part, shifted) : nullptr;
  });
}

Value BlockView::pullProducer(Expr read, unsigned axis, AxisSet longAxes) {
  StageOp op = producerOf(read);
  unsigned number = cast<OpResult>(read->source).getResultNumber();
  Stage producer(pool, op);
  std::optional<unsigned> own;
  AxisSet ownLong = 0;
  for (auto [index, written] :
       llvm::zip(read->indices, producer.outputs[number].indices)) {
    if (index == pool.axis(axis))
      own = asAxis(written);
    if (pool.index(index)->axes & longAxes)
      ownLong |= pool.index(written)->axes;
  }
  if (!own)
    return nullptr;
  if (!pulled.contains({op, *own})) {
    producer = restrict(producer, *own);
    producer.rewrite([&](Expr root) { return pull(root, *own, ownLong); });
    pulled[{op, *own}] = producer.build(builder);
  }
  return pulled[{op, *own}].getResult(number);
}
