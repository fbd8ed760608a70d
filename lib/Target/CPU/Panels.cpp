//===- Panels.cpp - Laying constants out at compile time ------------------===//
//
// A register tile walks down a panel of its constant operand: all the terms,
// for a few vectors along the lanes. The constant is stored panel after panel,
// so that walk is in the order of memory.
//
//===----------------------------------------------------------------------===//

#include "Packing.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "refold/Analysis/Constants.h"

using namespace refold;
using namespace refold::cpu;

Attribute cpu::constantIn(Value buffer) {
  if (Attribute constant; matchPattern(buffer, m_Constant(&constant)))
    return constant;
  auto op = buffer.getDefiningOp<memref::GetGlobalOp>();
  return op ? SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
                  op, op.getNameAttr())
                  .getConstantInitValue()
            : nullptr;
}

std::optional<unsigned> cpu::findPanelDim(const Stage &stage, Expr read,
                                          unsigned axis) {
  if (!read->isRead() || read->attribute || stage.axes.size() == maxAxes ||
      !read->uses(axis) || stage.axes[axis].reduces ||
      !(read->axes & stage.reductionAxes()) ||
      !isStored(constantIn(read->source)))
    return std::nullopt;
  std::optional<unsigned> dim = findStepDim(read, axis);
  return dim && stage.pool->index(read->indices[*dim])->axes == axisBit(axis)
             ? dim
             : std::nullopt;
}

/// Whether `offset` is 0, or the offset of blocks that are whole panels.
static bool isAligned(AffineExpr offset, ExprPool &pool, int64_t width) {
  auto symbol = dyn_cast<AffineSymbolExpr>(offset);
  if (!symbol)
    return offset == 0;
  auto argument =
      dyn_cast<BlockArgument>(pool.getSymbols()[symbol.getPosition()]);
  auto loop =
      argument ? dyn_cast<LoopOp>(argument.getOwner()->getParentOp()) : nullptr;
  return loop && argument.getArgNumber() % 2 == 0 &&
         loop.getSteps()[argument.getArgNumber() / 2] % width == 0;
}

/// A global that holds `elements` in a row, since LLVM is slow with nested
/// arrays.
static memref::GlobalOp getGlobal(SymbolTable &symbols, Location loc,
                                  DenseElementsAttr elements) {
  auto type =
      MemRefType::get(elements.getNumElements(), elements.getElementType());
  elements = elements.reshape(
      RankedTensorType::get(type.getShape(), type.getElementType()));
  for (auto global : symbols.getOp()->getRegion(0).getOps<memref::GlobalOp>())
    if (global.getConstantInitValue() == elements)
      return global;
  OpBuilder builder(loc.getContext());
  auto global = memref::GlobalOp::create(
      builder, loc, "panels", builder.getStringAttr("private"), type, elements,
      /*constant=*/true, builder.getI64IntegerAttr(lineBytes));
  symbols.insert(global);
  return global;
}

namespace {
/// How dimension `dim` of a constant is cut, and where a stage reads it then.
struct Panels {
  unsigned dim;
  int64_t width;
  AffineExpr panel, lane;
};
} // namespace

static Expr readPanels(ImplicitLocOpBuilder &builder, SymbolTable &symbols,
                       Expr read, AxisSet terms, const Panels &panels) {
  ExprPool &pool = *read->pool;
  ArrayRef<int64_t> old = cast<MemRefType>(read->source.getType()).getShape();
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
    shape.push_back(dim == panels.dim ? old[dim] / panels.width : old[dim]);
    to.push_back(dim == panels.dim ? panels.panel : read->indices[dim]);
  }
  from[panels.dim] = from[panels.dim] * panels.width + pool.axis(shape.size());
  shape.push_back(panels.width);
  to.push_back(panels.lane);

  memref::GlobalOp global =
      getGlobal(symbols, builder.getLoc(),
                gatherConstant(constantIn(read->source), from, shape));
  Value storage =
      memref::GetGlobalOp::create(builder, global.getType(), global.getName());
  MLIRContext *context = builder.getContext();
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

void cpu::packConstants(OpBuilder &at, SymbolTable &symbols, Stage &stage,
                        TargetAttr target) {
  ImplicitLocOpBuilder builder(stage.loc, at);
  ExprPool &pool = *stage.pool;
  int64_t axis = stage.schedule.getVector();
  SmallVector<std::pair<Expr, Panels>> constants;
  for (Expr read : readsOf(stage.terms()))
    if (std::optional<unsigned> dim =
            axis < 0 ? std::nullopt : findPanelDim(stage, read, axis))
      constants.push_back(
          {read,
           {*dim, cast<MemRefType>(read->source.getType()).getDimSize(*dim),
            builder.getAffineConstantExpr(0), read->indices[*dim]}});
  if (constants.empty())
    return;

  // Where the tile's width does not fit, a constant stays one wide panel.
  int64_t width = stage.schedule.getUnroll()[axis] * lanesOf(stage, target);
  auto offsetOf = [&](const Panels &whole) {
    return pool.simplify(whole.lane - pool.axis(axis));
  };
  std::optional<int64_t> extent = getConstantIntValue(stage.axes[axis].extent);
  Indices split = stage.identity();
  if (extent && *extent % width == 0 &&
      llvm::all_of(llvm::make_second_range(constants),
                   [&](const Panels &whole) {
                     return whole.width % width == 0 &&
                            isAligned(offsetOf(whole), pool, width);
                   })) {
    AffineExpr panel = pool.axis(stage.axes.size());
    for (Panels &panels : llvm::make_second_range(constants)) {
      OpFoldResult first = affine::makeComposedFoldedAffineApply(
          builder, stage.loc, builder.getAffineDimExpr(0).floorDiv(width),
          getAsOpFoldResult(
              createIndex(builder, stage.loc, pool, offsetOf(panels), {})));
      panels = {panels.dim, width, panel + pool.symbol(first), pool.axis(axis)};
    }
    split = cutIntoPanels(stage, width);
  }

  DenseMap<Expr, Expr> packed;
  for (auto [read, panels] : constants)
    packed[substitute(read, split)] =
        readPanels(builder, symbols, read, stage.reductionAxes(), panels);
  for (Accumulator &accumulator : stage.accumulators)
    accumulator.term = replace(accumulator.term,
                               [&](Expr part) { return packed.lookup(part); });
}
