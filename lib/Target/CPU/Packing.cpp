//===- Packing.cpp - Copying operands to where a tile wants them ----------===//

#include "Packing.h"
#include "Borders.h"
#include "ThinProducts.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "refold/Analysis/Formula.h"
#include "refold/Analysis/Weights.h"

using namespace refold;
using namespace refold::cpu;

/// Whether `part` is broadcast, and has each of many terms in a line of its
/// own, as X has in X^T Y.
static bool crossesRows(const Stage &stage, Expr part, int vectorAxis) {
  constexpr int64_t manyTerms = 32;
  unsigned terms = llvm::Log2_64(stage.reductionAxes());
  return vectorAxis >= 0 && !part->uses(vectorAxis) && part->uses(terms) &&
         estimate(stage.axes[terms].extent) >= manyTerms &&
         findWindows(stage, part, vectorAxis).empty() &&
         llvm::none_of(readsOf(part), [&](Expr read) {
           return isContiguous(read, terms) || isLaidOut(read->source);
         });
}

/// Whether the lines that one register tile reads of `part` evict each other
/// from L1, since their stride leaves them only a few of its sets.
static bool crowdsCache(const Stage &stage, Expr part) {
  constexpr int64_t waysToSpare = 4;
  unsigned terms = llvm::Log2_64(stage.reductionAxes());
  return part->isRead() &&
         fallsInFewSets(part, axisBit(terms),
                        estimate(stage.axes[terms].extent) / waysToSpare) &&
         !isSpreadOut(part, axisBit(terms));
}

/// Each pass of a register tile, which is `width` elements wide, reads a
/// broadcast operand anew.
static bool paysToPack(const Stage &stage, Expr part, double reuse,
                       int vectorAxis, int64_t width) {
  bool inLanes = vectorAxis >= 0 && part->uses(vectorAxis);
  if (!part->source)
    return !part->isLeaf() && reuse >= 8;
  if (padsWholeRows(stage, part, vectorAxis))
    return false;
  // A pool meets each element too seldom to repay writing its padding out.
  if (part->attribute && inLanes && isContiguous(part, vectorAxis) && reuse < 4)
    return false;
  if (part->attribute || (inLanes && !isContiguous(part, vectorAxis)))
    return isWorthPacking(reuse);
  if (!inLanes && isPackable(part->source))
    return false;
  // Each row of the tile is then a stream.
  if (!inLanes && !fallsInOneSet(part) &&
      isContiguous(part, llvm::Log2_64(stage.reductionAxes())))
    return false;
  if (inLanes && crowdsCache(stage, part))
    return reuse >= 32;
  // A tile seldom takes a step along any but its innermost reduction axis.
  return (crossesRows(stage, part, vectorAxis) ||
          isSpreadOut(part, stage.parallelAxes() |
                                llvm::bit_floor(stage.reductionAxes()))) &&
         reuse >= (inLanes ? 12 : std::max<int64_t>(128, 8 * width));
}

/// The buffer that a stage just before `loop` has filled with `copy`, or null.
/// The two branches for a full and a masked block share their packing so.
static Value findPacked(LoopOp loop, const Stage &copy, unsigned innermost) {
  for (Operation *op = loop->getPrevNode(); op; op = op->getPrevNode()) {
    if (isa<memref::AllocOp>(op) || isMemoryEffectFree(op))
      continue;
    if (!isa<StageOp>(op))
      break;
    Stage other(*copy.pool, cast<StageOp>(op));
    const Output &output = other.outputs[0];
    if (other.reduces() ||
        anyPart(copy.values(),
                [&](Expr e) { return e->source == output.buffer; }) ||
        llvm::any_of(output.buffer.getUsers(), [&](Operation *user) {
          return user != op &&
                 (!isa<StageOp>(user) ||
                  llvm::is_contained(cast<StageOp>(user).getOutputs(),
                                     output.buffer));
        }))
      break;
    if (other.values() == copy.values() && output.indices == copy.identity() &&
        llvm::equal(other.axes, copy.axes,
                    [](const Axis &a, const Axis &b) {
                      return a.extent == b.extent;
                    }) &&
        isContiguous(placesOf(other)[0], innermost))
      return output.buffer;
  }
  return nullptr;
}

/// x[h + r]  ->  x[p], at p = h + r
///
/// Makes `copy` hold once what the windows of `part` share, and returns where
/// they find it.
static Indices mergeWindows(Builder &builder, const Stage &stage, Expr part,
                            int vectorAxis, Stage &copy) {
  ExprPool &pool = *stage.pool;
  SmallVector<Window> windows = findWindows(stage, part, vectorAxis);
  if (windows.empty())
    return stage.indicesOf(part->axes);
  Expr read = readsOf(part)[0];
  Stage merged = stage;
  Indices from = read->indices, to = stage.identity();
  for (auto [dim, least, span] : windows) {
    unsigned kept = llvm::countr_zero(pool.index(from[dim])->axes);
    merged.axes[kept].extent = builder.getIndexAttr(span);
    to[kept] = from[dim] - least;
    from[dim] = least + pool.axis(kept);
  }
  // A last block is shorter than the span.
  Expr box = pool.read(read->source, from,
                       read->attribute ? read->attribute
                                       : builder.getZeroAttr(read->type));
  copy = merged.over(box->axes, replacePart(part, read, box));
  return llvm::map_to_vector<4>(
      merged.indicesOf(box->axes),
      [&](AffineExpr axis) { return to[*asAxis(axis)]; });
}

/// w[f, r, s]  ->  w[f, t], at t = 3 * r + s
///
/// Makes one axis of the last two dimensions that `copy` reads, if they are as
/// short as a filter's taps. It then transposes longer runs. `places` are where
/// the terms find its elements.
static void mergeTaps(OpBuilder &builder, const Stage &stage, Stage &copy,
                      Indices &places) {
  constexpr int64_t fewTaps = 7;
  Expr read = copy.outputs[0].value;
  if (!read->isRead() || read->attribute || read->indices.size() < 3 ||
      !isDense(read->source))
    return;
  ArrayRef<int64_t> shape = cast<MemRefType>(read->source.getType()).getShape();
  std::optional<unsigned> outer = asAxis(read->indices.end()[-2]),
                          inner = asAxis(read->indices.back());
  Indices indices(ArrayRef(read->indices).drop_back(2));
  auto isWhole = [&](std::optional<unsigned> axis, int64_t extent) {
    std::optional<unsigned> own = axis ? asAxis(places[*axis]) : axis;
    return own && stage.axes[*own].reduces && extent <= fewTaps &&
           copy.staticExtents()[*axis] == extent &&
           llvm::count_if(read->indices, [&](AffineExpr index) {
             return index.isFunctionOfDim(*axis);
           }) == 1;
  };
  if (ShapedType::isDynamicShape(shape) || !isWhole(outer, shape.end()[-2]) ||
      !isWhole(inner, shape.back()))
    return;

  SmallVector<ReassociationIndices> groups;
  for (int64_t dim : llvm::seq<int64_t>(shape.size() - 1))
    groups.push_back({dim});
  groups.back().push_back(shape.size() - 1);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointAfterValue(read->source);
  Value rows =
      memref::CollapseShapeOp::create(builder, copy.loc, read->source, groups);
  indices.push_back(read->indices.back());
  copy.axes[*inner].extent =
      builder.getIndexAttr(shape.end()[-2] * shape.back());
  copy = copy.over(copy.allAxes() & ~axisBit(*outer),
                   copy.pool->read(rows, indices));
  places[*inner] = places[*outer] * shape.back() + places[*inner];
  places.erase(&places[*outer]);
}

/// A buffer that `copy` has filled before `op`, outside any loop that does not
/// change `part`.
static Value fillBuffer(OpBuilder &builder, StageOp op, const Stage &stage,
                        Expr part, Stage copy, ArrayRef<unsigned> order,
                        SmallVectorImpl<StageOp> &packs) {
  OpBuilder::InsertionGuard guard(builder);
  LoopOp loop = findInvariantLoop(op, stage, part);
  // What all tasks would pack alike is packed once, before they start.
  if (!loop)
    loop = findInvariantTask(op, stage, part);
  if (Value buffer = loop ? findPacked(loop, copy, order.back()) : Value())
    return buffer;
  builder.setInsertionPoint(loop ? loop.getOperation() : op);
  copy.outputs[0].buffer = createBuffer(
      builder, stage.loc, part->type,
      llvm::map_to_vector(copy.axes, std::mem_fn(&Axis::extent)), order);
  packs.push_back(copy.build(builder));
  return copy.outputs[0].buffer;
}

Expr cpu::packAlong(OpBuilder &builder, StageOp op, const Stage &stage,
                    Expr part, unsigned innermost,
                    SmallVectorImpl<StageOp> &packs) {
  Indices axes = stage.indicesOf(part->axes);
  auto order = llvm::to_vector(llvm::seq<unsigned>(axes.size()));
  sortByDepth(order,
              [&](unsigned dim) { return asAxis(axes[dim]) == innermost; });
  return stage.pool->read(fillBuffer(builder, op, stage, part,
                                     stage.over(part->axes, part), order,
                                     packs),
                          axes);
}

/// Whether a large operand will be packed, and can be cut into panels. The copy
/// then holds each tile's panel in one piece, and not on a different page every
/// few terms.
static bool wantsPanels(StageOp op, const Stage &stage, int vectorAxis,
                        int64_t width) {
  constexpr double manyBytes = 128 << 10;
  int64_t extent = stage.staticExtents()[vectorAxis];
  if (stage.axes[vectorAxis].reduces || stage.axes.size() == maxAxes ||
      extent <= width || extent % width != 0)
    return false;
  return anyPart(stage.terms(), [&](Expr part) {
    return part->source && part->uses(vectorAxis) &&
           (part->axes & stage.reductionAxes()) &&
           volumeOf(stage, part->axes) * bytesOf(part->type) >= manyBytes &&
           findWindows(stage, part, vectorAxis).empty() &&
           paysToPack(stage, part, reuseOf(op, stage, part, vectorAxis),
                      vectorAxis, width);
  });
}

SmallVector<StageOp> cpu::packOperands(OpBuilder &builder, StageOp op,
                                       Stage &stage, int vectorAxis) {
  int64_t width = vectorAxis < 0 ? 1
                                 : stage.schedule.getUnroll()[vectorAxis] *
                                       lanesOf(stage, TargetAttr::lookUp(op));
  if (vectorAxis >= 0 && wantsPanels(op, stage, vectorAxis, width))
    cutIntoPanels(stage, width);
  SmallVector<StageOp> packs;
  DenseMap<Expr, Expr> packed;
  // A copy of a stream would only wait for memory, with nothing to overlap.
  std::optional<ThinProduct> stream = matchStream(stage, vectorAxis);
  auto pack = [&](Expr part) -> Expr {
    if (stream && (part->axes & stream->columns) == stream->columns)
      return nullptr;
    if (packed.contains(part))
      return packed[part];
    if (!(part->axes & stage.reductionAxes()) ||
        volumeOf(stage, part->axes) > mostPacked || part->type.isIndex() ||
        part->type.isInteger(1) ||
        !paysToPack(stage, part, reuseOf(op, stage, part, vectorAxis),
                    vectorAxis, width))
      return nullptr;
    // With no reuse inside the stage, only an operand is worth moving.
    if (part->axes == stage.allAxes() && !part->source)
      return nullptr;

    Stage copy = stage.over(part->axes, part);
    Indices axes = mergeWindows(builder, stage, part, vectorAxis, copy);
    if (vectorAxis >= 0 && part->uses(vectorAxis) &&
        !stage.axes[vectorAxis].reduces)
      mergeTaps(builder, stage, copy, axes);
    auto order = llvm::to_vector(llvm::seq<unsigned>(axes.size()));
    // Any other broadcast operand keeps the order that it has, so packing it is
    // a plain copy.
    bool transposes = crossesRows(stage, part, vectorAxis);
    auto depth = [&](unsigned dim) {
      Expr place = stage.pool->index(axes[dim]);
      bool contiguous = anyPart(copy.values(), [&](Expr e) {
        return e->source && e->uses(dim) && isContiguous(e, dim);
      });
      bool inLanes = vectorAxis >= 0 && part->uses(vectorAxis);
      return std::tuple(inLanes && place->uses(vectorAxis),
                        contiguous && !inLanes && !transposes,
                        bool(place->axes & stage.reductionAxes()));
    };
    sortByDepth(order, depth);
    return packed[part] = stage.pool->read(
               fillBuffer(builder, op, stage, part, copy, order, packs), axes);
  };
  for (Accumulator &accumulator : stage.accumulators)
    accumulator.term = replace(accumulator.term, pack);
  return packs;
}
