//===- ExpandScatter.cpp - A scatter as loops -----------------------------===//
//
// Two indices may pick the same row, so one task takes them all, in order. The
// tasks divide the batch and the columns, and so never meet in an element. The
// result then needs no atomics, and does not depend on the number of threads.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "refold/Dialect/Refold/Neighbours.h"
#include "refold/Dialect/Refold/Simplify.h"

using namespace refold;

/// The columns of a task: a power of two, which fills a few cache lines.
static int64_t chooseWidth(int64_t columns, int64_t tasks) {
  constexpr int64_t narrowest = 64, widest = 1024, usual = 256;
  if (ShapedType::isDynamic(columns))
    return usual;
  return std::clamp<int64_t>(llvm::bit_ceil<uint64_t>(columns / tasks),
                             narrowest, widest);
}

/// The `sizes` elements of `values` at `offsets`, along the last dimensions.
static Value createPiece(OpBuilder &builder, Location loc, Value values,
                         ArrayRef<OpFoldResult> offsets,
                         ArrayRef<OpFoldResult> sizes) {
  ExprPool pool(builder.getContext());
  Stage piece = stageOver(pool, loc, sizes);
  Indices indices;
  for (OpFoldResult offset : offsets)
    indices.push_back(pool.symbol(offset));
  if (!sizes.empty())
    indices.back() = indices.back() + pool.axis(0);
  // A map that nothing else reads is never stored.
  piece.outputs[0].value = expand(pool.read(values, indices), [&](Expr read) {
    return read->source == values && values.getDefiningOp()->hasOneUse();
  });
  return piece.build(builder).getResult(0);
}

namespace {
/// scatter(v, x, i)  ->  loop parallel b, w {
///   loop m { accumulate v[b, m, w] into x[b, i[b, m], w] } }
struct ExpandScatter : OpRewritePattern<ScatterOp> {
  ExpandScatter(MLIRContext *context, int64_t tasks)
      : OpRewritePattern(context), tasks(std::max<int64_t>(1, tasks)) {}

  LogicalResult matchAndRewrite(ScatterOp op,
                                PatternRewriter &rewriter) const override {
    Location loc = op.getLoc();
    unsigned axis = op.getAxis();
    SmallVector<OpFoldResult> extents = extentsOf(rewriter, op.getValues());
    OpFoldResult count = std::exchange(extents[axis], rewriter.getIndexAttr(1));
    SmallVector<int64_t> steps(extents.size(), 1);
    bool hasColumns = axis + 1 < extents.size();
    if (hasColumns)
      steps.back() = chooseWidth(op.getType().getShape().back(), tasks);
    auto tiles = LoopOp::create(rewriter, loc, extents, steps,
                                /*parallel=*/true, op.getDest());
    rewriter.setInsertionPointToStart(tiles.getBody());
    auto rows = LoopOp::create(rewriter, loc, count, /*steps=*/1,
                               /*parallel=*/false, tiles.getCarried());
    YieldOp::create(rewriter, loc, rows.getResults());

    rewriter.setInsertionPointToStart(rows.getBody());
    SmallVector<Value> at;
    for (unsigned dim : llvm::seq(tiles.getRank()))
      at.push_back(dim == axis ? rows.getOffset(0) : tiles.getOffset(dim));
    Value row = tensor::ExtractOp::create(rewriter, loc, op.getIndices(),
                                          ArrayRef(at).take_front(axis + 1));
    if (!row.getType().isIndex())
      row = arith::IndexCastOp::create(rewriter, loc, rewriter.getIndexType(),
                                       row);
    SmallVector<OpFoldResult> offsets = getAsOpFoldResult(at), sizes;
    if (hasColumns)
      sizes.push_back(tiles.getSize(tiles.getRank() - 1));
    Value piece = createPiece(rewriter, loc, op.getValues(), offsets, sizes);
    offsets[axis] = row;
    auto write = AccumulateOp::create(rewriter, loc, piece,
                                      rows.getCarried()[0], offsets);
    IRMapping mapping;
    op.getCombine().cloneInto(&write.getCombine(), mapping);
    YieldOp::create(rewriter, loc, write.getResult());
    rewriter.replaceOp(op, tiles);
    return success();
  }

  int64_t tasks;
};
} // namespace

void refold::populateExpandScatterPatterns(RewritePatternSet &patterns,
                                           int64_t tasks) {
  patterns.add<ExpandScatter>(patterns.getContext(), tasks);
}
