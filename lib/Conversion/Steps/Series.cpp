//===- Series.cpp - Tensors that a loop fills slice by slice --------------===//

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Conversion/Assertions.h"
#include "refold/Conversion/Steps.h"

using namespace refold;

/// In a loop, an insertion has to be done in place.
static LogicalResult convertInsertion(tensor::InsertSliceOp op,
                                      PatternRewriter &rewriter) {
  if (!isa<LoopOp>(op->getParentOp()) || !op.hasUnitStride() ||
      !op.getType().getElementType().isSignlessIntOrIndexOrFloat())
    return failure();
  assertInBounds(rewriter, op);
  ExprPool pool(op.getContext());
  Stage slice = stageOver(pool, op.getLoc(), op.getMixedSizes());
  Indices indices;
  for (auto [dim, axis] : llvm::enumerate(slice.identity()))
    if (!op.getDroppedDims()[dim])
      indices.push_back(axis);
  slice.outputs[0].value = pool.read(op.getSource(), indices);
  rewriter.replaceOpWithNewOp<AccumulateOp>(op,
                                            slice.build(rewriter).getResult(0),
                                            op.getDest(), op.getMixedOffsets());
  return success();
}

namespace {
/// A write to one index of the dimension `dim`, which is the next in each step.
struct SliceWrite {
  static std::optional<SliceWrite> match(OpBuilder &builder, ExprPool &pool,
                                         StepLoop loop, unsigned number);

  /// The step that writes the index `position` of `dim`.
  AffineExpr stepAt(AffineExpr position) const {
    return (position - offsets[dim].replace(step, step * 0)) * direction;
  }
  /// Whether the slice has all of each other dimension.
  bool isWhole() const {
    return llvm::all_of(llvm::seq(offsets.size()), [&](unsigned other) {
      return other == dim ||
             (offsets[other] == 0 && sizes[other] == extents[other]);
    });
  }
  /// Creates the slice without its dimension `dim`.
  Value createEntry(OpBuilder &builder, ExprPool &pool) {
    SmallVector<OpFoldResult> shape = sizes;
    shape.erase(shape.begin() + dim);
    Stage entry = stageOver(pool, op.getLoc(), shape);
    Indices indices = entry.identity();
    indices.insert(indices.begin() + dim, step * 0);
    entry.outputs[0].value = pool.read(
        op.getValue(),
        ArrayRef(indices).take_back(op.getValue().getType().getRank()));
    return entry.build(builder).getResult(0);
  }

  AccumulateOp op;
  AffineExpr step;
  Indices offsets;
  SmallVector<OpFoldResult> sizes, extents;
  unsigned dim = 0;
  int64_t direction = 0;
};
} // namespace

std::optional<SliceWrite> SliceWrite::match(OpBuilder &builder, ExprPool &pool,
                                            StepLoop loop, unsigned number) {
  auto op = loop.after(number).getDefiningOp<AccumulateOp>();
  if (!op || op.getDest() != loop.before(number) || !op->hasOneUse() ||
      !op.getCombine().empty())
    return std::nullopt;
  SliceWrite write{op, pool.symbol(loop.getStep())};
  write.extents = extentsOf(builder, op.getDest());
  write.sizes = extentsOf(builder, op.getValue());
  write.sizes.insert(write.sizes.begin(),
                     write.extents.size() - write.sizes.size(),
                     builder.getIndexAttr(1));
  auto isInside = [&](OpFoldResult index) {
    auto value = dyn_cast<Value>(index);
    return value && loop.defines(value);
  };
  for (auto [dim, offset] : llvm::enumerate(op.getOffsets())) {
    Expr index = isInside(offset) ? liftScalar(pool, loop, cast<Value>(offset))
                                  : pool.index(pool.symbol(offset));
    if (index->kind != ExprKind::Index || needsBody(loop, index) ||
        isInside(write.sizes[dim]))
      return std::nullopt;
    write.offsets.push_back(index->indices[0]);
    int64_t stride = coefficientOf(index->indices[0], write.step);
    if (stride == 0)
      continue;
    if (write.direction || std::abs(stride) != 1 ||
        !isOneInteger(write.sizes[dim]))
      return std::nullopt;
    write.dim = dim;
    write.direction = stride;
  }
  return write.direction ? std::optional(write) : std::nullopt;
}

/// loop { y[:, n - 1 - t] = v }
///   ->  s = loop { s[t] = v }, y[i, p] = s[n - 1 - p, i]
static void makeSeries(PatternRewriter &rewriter, ExprPool &pool, StepLoop loop,
                       unsigned number, SliceWrite &write) {
  rewriter.setInsertionPoint(loop->getYield());
  Value series = loop.record(rewriter, write.createEntry(rewriter, pool))[0];

  rewriter.setInsertionPointAfter(loop);
  Stage whole = stageOver(pool, write.op.getLoc(), write.extents);
  Indices indices{write.stepAt(pool.axis(write.dim))};
  for (auto [dim, offset] : llvm::enumerate(write.offsets))
    if (dim != write.dim)
      indices.push_back(pool.axis(dim) - offset);
  auto [least, greatest] = extremesOf(pool.simplify(indices[0]), whole);
  Expr &value = whole.outputs[0].value = pool.read(series, indices);
  if (!write.isWhole() || least != 0 ||
      greatest != pool.simplify(pool.symbol(loop.getLength()) - 1))
    value =
        select(inBounds(rewriter, pool, series, indices),
               pool.read(series, indices, rewriter.getZeroAttr(value->type)),
               pool.read(loop->getInits()[number], whole.identity()));
  Value old = loop->getResult(number);
  rewriter.replaceAllUsesWith(
      old, castTo(rewriter, whole.build(rewriter).getResult(0), old.getType()));
}

/// loop { y[t] = f(y[t - 1], y[t]) }  ->  loop { y[t] = s = f(s, old[t]) }
///
/// The slice that the last step wrote becomes a state. One that no step has
/// written yet is read from the initial value.
static LogicalResult forwardSlices(PatternRewriter &rewriter, ExprPool &pool,
                                   StepLoop loop, unsigned number,
                                   SliceWrite &write) {
  Value carried = loop.before(number), init = loop->getInits()[number];
  // How many steps ahead the slice is that `read` reads.
  auto leadOf = [&](Expr read) -> int64_t {
    if (!read->isRead() || read->attribute)
      return INT64_MIN;
    auto lead = dyn_cast<AffineConstantExpr>(
        pool.simplify(write.stepAt(read->indices[write.dim]) - write.step));
    return lead ? lead.getValue() : INT64_MIN;
  };
  llvm::MapVector<Operation *, Stage> readers;
  for (Operation *user : carried.getUsers()) {
    if (user == write.op)
      continue;
    auto op = dyn_cast<StageOp>(user);
    if (!op || !write.isWhole() ||
        anyPart(readers.try_emplace(op, pool, op).first->second.roots(),
                [&](Expr part) {
                  return part->source == carried && leadOf(part) < -1;
                }))
      return failure();
  }
  if (readers.empty())
    return failure();

  rewriter.setInsertionPoint(loop->getYield());
  Value entry = write.createEntry(rewriter, pool);
  rewriter.setInsertionPoint(loop);
  Stage start = stageLike(rewriter, pool, entry.getLoc(), entry);
  Indices indices = start.identity();
  indices.insert(
      indices.begin() + write.dim,
      write.offsets[write.dim].replace(write.step, write.step * 0 - 1));
  start.outputs[0].value = pool.read(
      init, indices, rewriter.getZeroAttr(getElementTypeOrSelf(init)));
  LoopOp longer =
      carryAlso(rewriter, loop.getOp(), start.build(rewriter).getResult(0));
  yieldAlso(rewriter, longer, entry);

  for (auto &[op, stage] : readers) {
    stage.rewrite([&](Expr root) {
      return replace(root, [&](Expr part) -> Expr {
        if (part->source != carried)
          return nullptr;
        if (leadOf(part) >= 0)
          return pool.read(init, part->indices);
        Indices rest = part->indices;
        rest.erase(rest.begin() + write.dim);
        return pool.read(longer.getCarried().back(), rest);
      });
    });
    stage.replace(rewriter, op);
  }
  return success();
}

/// A state takes its extents from its initial value. A copy of that has them as
/// operands, which import can make the same values as those of the stages.
static LogicalResult spellOutExtents(PatternRewriter &rewriter, ExprPool &pool,
                                     StepLoop loop, unsigned number) {
  Value init = loop->getInits()[number];
  auto type = cast<ShapedType>(init.getType());
  Expr read =
      pool.read(init, identityIndices(type.getRank(), pool.getContext()));
  if (cast<ShapedType>(read->source.getType()).hasStaticShape() ||
      isa_and_nonnull<StageOp, tensor::EmptyOp>(read->source.getDefiningOp()))
    return failure();
  rewriter.setInsertionPoint(loop);
  Value copy = castTo(
      rewriter,
      createFill(rewriter, init.getLoc(), extentsOf(rewriter, init), read),
      type);
  rewriter.modifyOpInPlace(loop,
                           [&] { loop->getInitsMutable()[number].set(copy); });
  return success();
}

static LogicalResult findSeries(StepLoop loop, PatternRewriter &rewriter) {
  ExprPool pool(rewriter.getContext());
  for (unsigned number : loop.getStates()) {
    Value before = loop.before(number), result = loop->getResult(number);
    if (loop.after(number) == before &&
        !(before.hasOneUse() && result.use_empty())) {
      Value init = loop->getInits()[number];
      rewriter.replaceAllUsesExcept(before, init, loop->getYield());
      rewriter.replaceAllUsesWith(result, init);
      rewriter.modifyOpInPlace(loop->getYield(), [&] {
        loop->getYield().getValuesMutable()[number].set(init);
      });
      return success();
    }
    if (succeeded(spellOutExtents(rewriter, pool, loop, number)))
      return success();
    std::optional<SliceWrite> write =
        SliceWrite::match(rewriter, pool, loop, number);
    if (write && succeeded(forwardSlices(rewriter, pool, loop, number, *write)))
      return success();
    if (write && before.hasOneUse() && !result.use_empty()) {
      makeSeries(rewriter, pool, loop, number, *write);
      return success();
    }
  }
  return failure();
}

void refold::populateSeriesPatterns(RewritePatternSet &patterns) {
  patterns.add(convertInsertion);
  patterns.add(onStepLoop<findSeries>, /*benefit=*/3);
}
