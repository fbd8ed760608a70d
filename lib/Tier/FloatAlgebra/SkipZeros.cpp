//===- SkipZeros.cpp - Leaving out the zeros between a filter's taps ------===//

#include "Rules.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Formula.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Tier/Tier.h"

using namespace refold;

/// The op that spreads a tensor out over zeros, if `read` reads one.
static tensor::InsertSliceOp findSpread(Expr read) {
  auto op = read->isRead() && !read->attribute
                ? read->source.getDefiningOp<tensor::InsertSliceOp>()
                : nullptr;
  if (!op || op.hasUnitStride() ||
      op.getSourceType().getRank() != op.getType().getRank())
    return nullptr;
  Expr background = expand(read->pool->read(op.getDest(), read->indices),
                           [](Expr) { return true; });
  return background->number() == 0.0 ? op : nullptr;
}

namespace {
/// sum_r spread(g)[r] * f(r)  ->  sum_r g[r] * f(offset + stride * r)
///
/// The zeros are a mask, so what they multiply no longer spoils the sum.
struct SkipZeros : StagePattern {
  explicit SkipZeros(MLIRContext *context) : StagePattern(context) {
    setDebugName("a sum skips the zeros between the taps of a dilated filter");
    addDebugLabels(explainedLabel);
  }

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    Expr term = summandOf(stage);
    if (!term || !term->is<arith::MulFOp>())
      return failure();
    for (auto [factor, other] :
         llvm::zip(term->operands, llvm::reverse(term->operands))) {
      Expr filter = expand(factor, [](Expr read) {
        return unwidened(inlineRead(read))->isRead();
      });
      tensor::InsertSliceOp spread = findSpread(unwidened(filter));
      if (!spread)
        continue;
      stage.accumulators[0].term = times(filter, other);
      if (succeeded(keepTaps(stage, unwidened(filter), spread))) {
        stage.replace(rewriter, op);
        return success();
      }
    }
    return failure();
  }

  /// Fails unless each dimension with zeros is all of one reduction axis.
  static LogicalResult keepTaps(Stage &stage, Expr read,
                                tensor::InsertSliceOp spread) {
    ExprPool &pool = *stage.pool;
    SmallVector<Axis> axes = stage.axes;
    Indices moved = stage.identity(), taps(read->indices.size());
    for (auto [dim, index, extent, offset, size, stride] :
         llvm::enumerate(read->indices, spread.getType().getShape(),
                         spread.getStaticOffsets(), spread.getStaticSizes(),
                         spread.getStaticStrides())) {
      if (llvm::any_of(std::array{extent, offset, size, stride},
                       ShapedType::isDynamic) ||
          stride < 1)
        return failure();
      if (size == extent)
        continue;
      bool reversed = !asAxis(index);
      auto turned = [&](AffineExpr e) {
        return reversed ? pool.simplify(extent - 1 - e) : e;
      };
      std::optional<unsigned> axis = asAxis(turned(index));
      if (!axis || !axes[*axis].reduces ||
          stage.staticExtents()[*axis] != extent ||
          llvm::is_contained(taps, pool.axis(*axis)))
        return failure();
      axes[*axis].extent = Builder(pool.getContext()).getIndexAttr(size);
      moved[*axis] = turned(pool.axis(*axis) * stride + offset);
      taps[dim] = pool.axis(*axis);
    }
    stage.reindex(axes, moved);
    Expr old = substitute(read, moved);
    for (auto [tap, index] : llvm::zip(taps, old->indices))
      tap = tap ? tap : index;
    Expr &term = stage.accumulators[0].term;
    term = replacePart(term, old, pool.read(spread.getSource(), taps));
    return success();
  }
};
} // namespace

void algebra::populateSkipZerosPatterns(RewritePatternSet &patterns) {
  patterns.add<SkipZeros>(patterns.getContext());
}
