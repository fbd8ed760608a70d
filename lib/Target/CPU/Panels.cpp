//===- Panels.cpp - Laying weights out once -------------------------------===//
//
// A register tile walks down a panel of its weight: all the terms, for a few
// vectors along the lanes. The preparing function stores the weight panel after
// panel, so that walk is in the order of memory.
//
//===----------------------------------------------------------------------===//

#include "Packing.h"
#include "Preparing.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Formula.h"
#include "refold/Analysis/Weights.h"

using namespace refold;
using namespace refold::cpu;

/// Such a product packs what it has decoded in any case, so panels of its codes
/// or of their scales would gain nothing.
static bool decodes(const Stage &stage) {
  return anyPart(stage.terms(), [](Expr part) {
    return part->isRead() && isCode(part) && bytesOf(part->type) == 1;
  });
}

std::optional<unsigned> cpu::findPanelDim(const Stage &stage, Expr read,
                                          unsigned axis) {
  if (!read->isRead() || read->attribute || stage.axes.size() == maxAxes ||
      !read->uses(axis) || stage.axes[axis].reduces ||
      !(read->axes & stage.reductionAxes()) || read->type.isInteger(1) ||
      !isPackable(read->source) || decodes(stage))
    return std::nullopt;
  std::optional<unsigned> dim = findStepDim(read, axis);
  return dim && stage.pool->index(read->indices[*dim])->axes == axisBit(axis)
             ? dim
             : std::nullopt;
}

/// The step of the loop whose offset `offset` is, or nothing.
static std::optional<int64_t> stepOf(AffineExpr offset, ExprPool &pool) {
  auto symbol = dyn_cast<AffineSymbolExpr>(offset);
  auto argument = dyn_cast_if_present<BlockArgument>(
      symbol ? pool.getSymbols()[symbol.getPosition()] : Value());
  auto loop =
      argument ? dyn_cast<LoopOp>(argument.getOwner()->getParentOp()) : nullptr;
  if (!loop || argument.getArgNumber() % 2 != 0 ||
      argument.getArgNumber() / 2 >= loop.getRank())
    return std::nullopt;
  return loop.getSteps()[argument.getArgNumber() / 2];
}

/// Whether `offset` is 0, or the offset of blocks that are whole panels.
static bool isAligned(AffineExpr offset, ExprPool &pool, int64_t width) {
  return offset == 0 || stepOf(offset, pool).value_or(width + 1) % width == 0;
}

static AffineExpr divideOffset(ImplicitLocOpBuilder &builder, ExprPool &pool,
                               AffineExpr offset, int64_t divisor) {
  Location loc = builder.getLoc();
  return pool.symbol(affine::makeComposedFoldedAffineApply(
      builder, loc, builder.getAffineDimExpr(0).floorDiv(divisor),
      getAsOpFoldResult(createIndex(builder, loc, pool, offset, {}))));
}

namespace {
/// How dimension `dim` of a weight is cut, and where a stage reads it then.
struct Panels {
  unsigned dim;
  int64_t width;
  AffineExpr panel, lane;
};
} // namespace

/// Null if the weight is one panel as it lies.
static Expr readPanels(ImplicitLocOpBuilder &builder, StageOp op, Expr read,
                       AxisSet terms, const Panels &panels) {
  ExprPool &pool = *read->pool;
  ArrayRef<int64_t> old = cast<MemRefType>(read->source.getType()).getShape();
  if (panels.width == old[panels.dim] &&
      stridesOf(read->source)[panels.dim] == 1)
    return nullptr;
  // The dimensions that run down a panel go inside the one that picks it, in
  // the order of their loops.
  auto order = llvm::to_vector(llvm::seq<unsigned>(old.size()));
  sortByDepth(order, [&](unsigned dim) {
    return dim == panels.dim
               ? 1
               : 2 * (pool.index(read->indices[dim])->axes & terms);
  });
  SmallVector<int64_t> shape;
  Indices from(old.size()), to;
  for (unsigned dim : order) {
    from[dim] = pool.axis(shape.size());
    shape.push_back(dim == panels.dim ? llvm::divideCeil(old[dim], panels.width)
                                      : old[dim]);
    to.push_back(dim == panels.dim ? panels.panel : read->indices[dim]);
  }
  from[panels.dim] = from[panels.dim] * panels.width + pool.axis(shape.size());
  shape.push_back(panels.width);
  to.push_back(panels.lane);

  MLIRContext *context = builder.getContext();
  Stage copy =
      stageOver(pool, builder.getLoc(), getAsIndexOpFoldResult(context, shape));
  bool isWhole = old[panels.dim] % panels.width == 0;
  copy.outputs[0].value =
      pool.read(read->source, from,
                isWhole ? TypedAttr() : builder.getZeroAttr(read->type));
  Value storage = prepare(op, copy);
  return pool.read(memref::ReinterpretCastOp::create(
                       builder, MemRefType::get(shape, read->type), storage,
                       builder.getIndexAttr(0),
                       getAsIndexOpFoldResult(context, shape),
                       getAsIndexOpFoldResult(context, computeStrides(shape))),
                   to);
}

Indices cpu::cutIntoPanels(Stage &stage, int64_t width) {
  Builder builder(stage.pool->getContext());
  int64_t axis = stage.schedule.getVector();
  SmallVector<Axis> axes = stage.axes;
  Indices split = stage.identity();
  split[axis] = split[axis] + stage.pool->axis(axes.size()) * width;
  axes[axis].extent = builder.getIndexAttr(width);
  axes.push_back({builder.getIndexAttr(stage.staticExtents()[axis] / width)});
  auto unroll = llvm::to_vector(stage.schedule.getUnroll());
  unroll.push_back(1);
  stage.reindex(axes, split);
  stage.schedule = ScheduleAttr::get(builder.getContext(), axis, unroll);
  return split;
}

void cpu::packWeights(OpBuilder &at, StageOp op, Stage &stage,
                      TargetAttr target) {
  ImplicitLocOpBuilder builder(stage.loc, at);
  ExprPool &pool = *stage.pool;
  int64_t axis = stage.schedule.getVector();
  SmallVector<std::pair<Expr, Panels>> weights;
  for (Expr read : readsOf(stage.terms()))
    if (std::optional<unsigned> dim =
            axis < 0 ? std::nullopt : findPanelDim(stage, read, axis))
      weights.push_back(
          {read,
           {*dim, cast<MemRefType>(read->source.getType()).getDimSize(*dim),
            builder.getAffineConstantExpr(0), read->indices[*dim]}});
  if (weights.empty())
    return;

  int64_t width = stage.schedule.getUnroll()[axis] * lanesOf(stage, target);
  auto offsetOf = [&](const Panels &whole) {
    return pool.simplify(whole.lane - pool.axis(axis));
  };
  std::optional<int64_t> extent = getConstantIntValue(stage.axes[axis].extent);
  Indices split = stage.identity();
  if (extent && *extent % width == 0 &&
      llvm::all_of(llvm::make_second_range(weights), [&](const Panels &whole) {
        return whole.width % width == 0 &&
               isAligned(offsetOf(whole), pool, width);
      })) {
    AffineExpr panel = pool.axis(stage.axes.size());
    for (Panels &panels : llvm::make_second_range(weights))
      panels = {panels.dim, width,
                panel + divideOffset(builder, pool, offsetOf(panels), width),
                pool.axis(axis)};
    split = cutIntoPanels(stage, width);
  } else {
    // Where the tile's width does not fit, a panel is as wide as a block of the
    // loop around the stage, or else as the weight.
    int64_t bound = boundOf(stage.axes[axis].extent).value_or(INT64_MAX);
    for (Panels &panels : llvm::make_second_range(weights))
      if (std::optional<int64_t> step = stepOf(offsetOf(panels), pool);
          step && bound <= *step && *step < panels.width)
        panels = {panels.dim, *step,
                  divideOffset(builder, pool, offsetOf(panels), *step),
                  pool.axis(axis)};
  }

  DenseMap<Expr, Expr> packed;
  for (auto [read, panels] : weights)
    packed[substitute(read, split)] =
        readPanels(builder, op, read, stage.reductionAxes(), panels);
  for (Accumulator &accumulator : stage.accumulators)
    accumulator.term = replace(accumulator.term,
                               [&](Expr part) { return packed.lookup(part); });
}

bool cpu::isMultiple(OpFoldResult extent, int64_t count) {
  auto size = dyn_cast_if_present<BlockArgument>(dyn_cast<Value>(extent));
  auto loop = size ? dyn_cast<LoopOp>(size.getOwner()->getParentOp()) : nullptr;
  for (unsigned dim : llvm::seq(loop ? loop.getRank() : 0))
    if (loop.getSize(dim) == extent)
      return loop.getSteps()[dim] % count == 0 &&
             isMultiple(loop.getExtents()[dim], count);
  return getConstantIntValue(extent).value_or(count + 1) % count == 0;
}

Expr cpu::prepareWords(OpBuilder &at, StageOp op, const Stage &stage,
                       Expr narrow, unsigned axis, int64_t count,
                       function_ref<Expr(ArrayRef<Expr>)> join) {
  ExprPool &pool = *stage.pool;
  Expr read = readsOf(narrow).front();
  auto varies = [&](Expr part) {
    return part != read && !part->isConstant() && part->kind != ExprKind::Apply;
  };
  if (read->attribute || read->type != narrow->type ||
      anyPart(narrow, varies) || !isPackable(read->source))
    return nullptr;
  std::optional<unsigned> dim = findStepDim(read, axis);
  if (!dim || !isMultiple(stage.axes[axis].extent, count))
    return nullptr;
  AffineExpr offset = pool.simplify(read->indices[*dim] - pool.axis(axis));
  if (!isAligned(offset, pool, count))
    return nullptr;

  ImplicitLocOpBuilder builder(stage.loc, at);
  Stage words = stageLike(builder, pool, stage.loc, read->source);
  words.axes[*dim].extent =
      builder.getIndexAttr(words.staticExtents()[*dim] / count);
  auto termAt = [&](int64_t position) {
    Indices point = words.identity();
    point[*dim] = point[*dim] * count + position;
    return replacePart(narrow, read, pool.read(read->source, point));
  };
  words.outputs[0].value = join(llvm::map_to_vector(llvm::seq(count), termAt));
  Indices place = read->indices;
  place[*dim] = pool.axis(axis) + divideOffset(builder, pool, offset, count);
  return pool.read(prepare(op, words), place);
}
