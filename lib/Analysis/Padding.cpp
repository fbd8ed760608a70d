//===- Padding.cpp - Tests of bounds that are padding ---------------------===//

#include "refold/Analysis/IndexTests.h"

using namespace refold;

Expr refold::asPaddedRead(Expr choice, const Stage &stage) {
  if (!choice->is<arith::SelectOp>())
    return choice;
  Expr condition = choice->operands[0];
  Expr read = choice->operands[1], fill = choice->operands[2];
  if (read->isConstant()) {
    std::swap(read, fill);
    condition = negate(condition);
  }
  if (!read->isRead() || !read->attribute || !fill->isConstant())
    return choice;
  auto type = cast<ShapedType>(read->source.getType());
  Expr inside = stage.pool->boolean(true);
  for (auto [index, extent] : llvm::zip(read->indices, type.getShape())) {
    if (ShapedType::isDynamic(extent))
      return choice;
    inside = both(inside, both(unlessKnown(stage, index),
                               unlessKnown(stage, extent - 1 - index)));
  }
  return std::ranges::is_permutation(conjunctsOf(condition),
                                     conjunctsOf(inside))
             ? stage.pool->read(read->source, read->indices, fill->attribute)
             : choice;
}
