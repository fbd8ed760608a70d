//===- ExpandScan.cpp - A scan as a loop ----------------------------------===//

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Dialect/Refold/Stage.h"

using namespace refold;

/// Combines `states` with the slice of the inputs at `position`.
static ValueRange createStep(OpBuilder &builder, ScanOp op, Stage slice,
                             ValueRange states, AffineExpr position) {
  ExprPool &pool = *slice.pool;
  Indices own = slice.identity(), shifted = own;
  shifted[op.getAxis()] = position;
  Exprs arguments;
  for (Value state : states)
    arguments.push_back(pool.read(state, own));
  for (Value input : op.getInputs())
    arguments.push_back(pool.read(input, shifted));
  slice.outputs.clear();
  for (Expr next : liftBody(pool, op.getCombine().front(), arguments))
    slice.outputs.push_back({next, own});
  return slice.build(builder).getResults();
}

/// scan(x)  ->  loop i { state = combine(state, x[i]), result[i] = state }
///
/// A state has the shape of an input, with an extent of 1 along the axis.
static LogicalResult expandScan(ScanOp op, PatternRewriter &rewriter) {
  Location loc = op.getLoc();
  ExprPool pool(op.getContext());
  SmallVector<OpFoldResult> extents = extentsOf(rewriter, op.getInputs()[0]);
  SmallVector<OpFoldResult> sliceExtents = extents;
  OpFoldResult length =
      std::exchange(sliceExtents[op.getAxis()], rewriter.getIndexAttr(1));

  SmallVector<Value> inits;
  for (Value init : op.getInits())
    inits.push_back(
        createFill(rewriter, loc, sliceExtents, pool.outside(init)));
  for (Type type : op.getInits().getTypes())
    inits.push_back(tensor::EmptyOp::create(rewriter, loc, extents, type));
  auto loop = LoopOp::create(rewriter, loc, length, /*steps=*/1,
                             /*parallel=*/false, inits);

  rewriter.setInsertionPointToStart(loop.getBody());
  AffineExpr position = pool.symbol(loop.getOffset(0));
  if (op.getReverse())
    position = pool.symbol(length) - 1 - position;
  unsigned count = op.getNumResults();
  ValueRange before = loop.getCarried().take_front(count);
  ValueRange after = createStep(
      rewriter, op, stageOver(pool, loc, sliceExtents), before, position);

  SmallVector<OpFoldResult> offsets(extents.size(), rewriter.getIndexAttr(0));
  offsets[op.getAxis()] = createIndex(rewriter, loc, pool, position, {});
  SmallVector<Value> yielded = after;
  for (auto [state, result] :
       llvm::zip_equal(op.getExclusive() ? before : after,
                       loop.getCarried().drop_front(count)))
    yielded.push_back(
        AccumulateOp::create(rewriter, loc, state, result, offsets));
  YieldOp::create(rewriter, loc, yielded);

  rewriter.setInsertionPointAfter(loop);
  replaceWithCasts(rewriter, op, loop.getResults().drop_front(count));
  return success();
}

void refold::populateExpandScanPatterns(RewritePatternSet &patterns) {
  patterns.add(expandScan);
}
