//===- BlockView.h - Computing a formula one block at a time ----*- C++ -*-===//

#ifndef REFOLD_DIALECT_REFOLD_BLOCKVIEW_H
#define REFOLD_DIALECT_REFOLD_BLOCKVIEW_H

#include "refold/Dialect/Refold/Simplify.h"

namespace refold {

/// Whether to "pull" the stage that `read` reads: to compute it block by block
/// inside a loop over `axis`, and never store it whole. That repeats little
/// work if the read varies along `axis` and all of `longAxes`.
bool isPulled(Expr read, unsigned axis, AxisSet longAxes);

/// Rewrites whole-tensor formulas for the current block of a 1-D loop.
class BlockView {
public:
  /// Only the stages that `mayPull` accepts are pulled into the loop.
  BlockView(
      OpBuilder &builder, ExprPool &pool, LoopOp loop,
      std::function<bool(StageOp)> mayPull = [](StageOp) { return true; })
      : builder(builder), pool(pool), offset(pool.symbol(loop.getOffset(0))),
        size(loop.getSize(0)), mayPull(std::move(mayPull)) {}

  /// `stage` with the block's extent for `axis`.
  Stage restrict(Stage stage, unsigned axis) const;

  /// `value` with `axis` counted from the start of the block. Creates the
  /// block's slice of each producer that it pulls.
  Expr pull(Expr value, unsigned axis, AxisSet longAxes);

private:
  Value pullProducer(Expr read, unsigned axis, AxisSet longAxes);

  OpBuilder &builder;
  ExprPool &pool;
  AffineExpr offset;
  OpFoldResult size;
  std::function<bool(StageOp)> mayPull;
  DenseMap<std::pair<Operation *, unsigned>, StageOp> pulled;
};

} // namespace refold

#endif // REFOLD_DIALECT_REFOLD_BLOCKVIEW_H
