//===- Transforms.cpp - The stages that replace a convolution -------------===//
//
// These stages compute V, U, M and y of Convolution.h, and reuse its axes:
// `position` is the tile u, and `tap` is a, then p, then i.
//
//===----------------------------------------------------------------------===//

#include "Convolution.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Formula.h"
#include "refold/Dialect/Refold/Preparation.h"

using namespace refold;
using namespace refold::winograd;

using Terms = SmallVector<std::pair<double, Expr>>;

static Expr sumOf(Terms terms) {
  // A first term that needs no product leaves the rest to multiply-adds.
  if (auto *unit = llvm::find_if(
          terms, [](const auto &term) { return term.first == 1; });
      unit != terms.end())
    std::iter_swap(terms.begin(), unit);
  Expr sum = nullptr;
  for (auto [coefficient, value] : terms) {
    ExprPool &pool = *value->pool;
    Expr product = times(value, pool.number(value->type, coefficient));
    sum = !sum                ? product
          : coefficient == -1 ? pool.apply<arith::SubFOp>({sum, value})
                              : plus(sum, product);
  }
  return sum;
}

/// The columns that are summed first. The rows of the points p and -p differ
/// only in the sign of their odd powers, and so do their columns, so these
/// partial sums serve several rows.
using Grouping = unsigned (*)(unsigned column);
static unsigned byParity(unsigned power) { return power % 2; }
static unsigned byMagnitude(unsigned point) { return (point + 1) / 2; }

static Expr applyRow(ArrayRef<double> row, ArrayRef<Expr> values,
                     Grouping grouping) {
  llvm::MapVector<unsigned, Terms> groups;
  for (auto [column, coefficient, value] : llvm::enumerate(row, values))
    if (coefficient != 0)
      groups[grouping(column)].emplace_back(coefficient, value);
  Terms sums;
  for (Terms &group : llvm::make_second_range(groups)) {
    double factor = group.back().first;
    for (double &coefficient : llvm::make_first_range(group))
      coefficient /= factor;
    sums.emplace_back(factor, sumOf(group));
  }
  return sumOf(sums);
}

namespace {
class Transforms {
public:
  Transforms(OpBuilder &builder, const Convolution &convolution, int64_t tile)
      : builder(builder), convolution(convolution), source(convolution.stage),
        domain(source), pool(*source.pool), tile(tile),
        type(source.accumulators[0].term->type) {
    if (!type.isF64())
      type = builder.getF32Type();
    for (const Window &window : convolution.windows) {
      matrices.emplace_back(tile, window.taps);
      OpFoldResult &extent = domain.axes[window.position].extent;
      extent = compute(builder.getAffineDimExpr(0).ceilDiv(tile), extent);
    }
  }

  /// The total of the convolution's terms.
  Expr build() {
    Expr u = convolution.isPrepared ? prepareFilter() : transformFilter(type);
    Expr v = transformInput();
    Expr product = times(v, u);
    AxisSet channels = source.reductionAxes() & ~convolution.taps();
    Stage sum = reductionOver(
        domain, product->axes & ~channels, channels,
        accumulateWith<arith::AddFOp>(pool.number(type, 0), product));
    return transformOutput(createRead(builder, sum));
  }

private:
  OpFoldResult compute(AffineExpr formula, OpFoldResult operand) {
    return affine::makeComposedFoldedAffineApply(builder, source.loc, formula,
                                                 operand);
  }

  /// `matrix` times `value`, along `axis`. Each row is written out as a formula
  /// and selected by its index, so that zeros and ones cost nothing.
  Expr multiply(const Matrix &matrix, Expr value, unsigned axis,
                Grouping grouping) {
    Exprs columns;
    Indices point = domain.identity();
    for (int64_t column : llvm::seq(matrix[0].size())) {
      point[axis] = builder.getAffineConstantExpr(column);
      columns.push_back(substitute(value, point));
    }
    Expr result = nullptr;
    for (int64_t row : llvm::reverse(llvm::seq(matrix.size()))) {
      Expr own = applyRow(matrix[row], columns, grouping);
      result =
          result ? select(nonNegative(pool, row - pool.axis(axis)), own, result)
                 : own;
    }
    domain.axes[axis].extent = builder.getIndexAttr(matrix.size());
    return result;
  }

  Expr transformFilter(Type computed) {
    Expr value = convert(convolution.filter, computed);
    for (auto [window, matrix] : llvm::zip_equal(convolution.windows, matrices))
      value = domain.materialize(
          builder, multiply(matrix.filter, value, window.tap, byParity));
    return value;
  }

  /// What happens once can afford f64. It stands outside any loop.
  Expr prepareFilter() {
    OpBuilder::InsertionGuard guard(builder);
    Operation *top = &*builder.getInsertionPoint();
    while (!isa<func::FuncOp>(top->getParentOp()))
      top = top->getParentOp();
    builder.setInsertionPoint(top);
    Expr wide = transformFilter(builder.getF64Type());
    Expr u = domain.materialize(builder, convert(wide, type));
    return pool.read(requestPreparation(builder, u->source), u->indices);
  }

  /// The data with h + r as its position. A last tile may hang over the end,
  /// where it sees zeros, whatever lies there in memory.
  Expr unfoldData() {
    Stage whole = source;
    Indices point = source.identity();
    Expr inside = pool.boolean(true);
    for (const Window &window : convolution.windows) {
      OpFoldResult &extent = whole.axes[window.position].extent;
      bool divides = isa<Attribute>(extent) && *boundOf(extent) % tile == 0;
      extent = compute(builder.getAffineDimExpr(0) + window.taps - 1, extent);
      point[window.tap] = builder.getAffineConstantExpr(0);
      if (!divides)
        inside = both(inside, nonNegative(pool, pool.symbol(extent) - 1 -
                                                    point[window.position]));
    }
    Expr data = substitute(convolution.data, point);
    if (inside->isBool(true))
      return data;
    // A read can be padded, and a gather cannot.
    if (anyPart(data, [](Expr part) { return part->kind == ExprKind::Gather; }))
      data = whole.materialize(builder, data);
    data = replace(data, [&](Expr part) {
      return part->axes & convolution.positions() ? padWithZeros(part)
                                                  : nullptr;
    });
    return select(inside, data, pool.number(data->type, 0));
  }

  /// `value`, which runs along whole rows of `window`, by tile and input.
  Expr cutIntoTiles(Expr value, const Window &window) {
    Indices point = domain.identity();
    point[window.position] = point[window.position] * tile + point[window.tap];
    domain.axes[window.tap].extent =
        builder.getIndexAttr(tile + window.taps - 1);
    return substitute(value, point);
  }

  // Neighbouring tiles overlap. The last of several windows is cut last, so
  // that the others are transformed once where it overlaps.
  Expr transformInput() {
    ArrayRef<Window> windows = convolution.windows;
    Expr value = convert(unfoldData(), type);
    const Window *late = windows.size() > 1 ? &windows.back() : nullptr;
    OpFoldResult &extent = domain.axes[windows.back().position].extent,
                 tiles = extent;
    if (late)
      extent =
          compute(builder.getAffineDimExpr(0) * tile + late->taps - 1, tiles);
    for (const Window &window : windows.drop_back(late != nullptr))
      value = cutIntoTiles(value, window);
    value = domain.materialize(builder, value);
    for (auto [window, matrix] : llvm::zip_equal(windows, matrices)) {
      if (&window == late) {
        value = cutIntoTiles(value, window);
        extent = tiles;
      }
      value = domain.materialize(
          builder, multiply(matrix.input, value, window.tap, byParity));
    }
    return value;
  }

  // The last stage stores each tile's outputs side by side, in the source's
  // order of dimensions. Joining tiles into rows then moves nothing.
  Expr transformOutput(Expr value) {
    for (auto [window, matrix] : llvm::zip_equal(convolution.windows, matrices))
      value =
          multiply(matrix.output,
                   value->isRead() ? value : domain.materialize(builder, value),
                   window.tap, byMagnitude);

    Indices tiled, joined;
    SmallVector<ReassociationIndices> groups;
    for (AffineExpr index : source.outputs[0].indices) {
      if (!asAxis(index) || !value->uses(*asAxis(index)))
        continue;
      groups.push_back({std::ssize(tiled)});
      joined.push_back(index);
      tiled.push_back(index);
      for (const Window &window : convolution.windows)
        if (index == pool.axis(window.position)) {
          groups.back().push_back(tiled.size());
          tiled.push_back(pool.axis(window.tap));
        }
    }
    Stage last = domain.over(value->axes, value);
    Indices used = domain.indicesOf(value->axes);
    for (auto [index, wanted] : llvm::zip_equal(last.outputs[0].indices, tiled))
      index = pool.axis(llvm::find(used, wanted) - used.begin());
    return pool.read(
        tensor::CollapseShapeOp::create(
            builder, source.loc, last.build(builder).getResult(0), groups),
        joined);
  }

  OpBuilder &builder;
  const Convolution &convolution;
  const Stage &source;
  /// The axes, with the extents that the next stage has.
  Stage domain;
  ExprPool &pool;
  int64_t tile;
  /// Narrow floats would overflow in the transforms.
  Type type;
  SmallVector<CookToom, 2> matrices;
};
} // namespace

void winograd::buildWinograd(PatternRewriter &rewriter, StageOp op,
                             const Convolution &convolution, int64_t tile) {
  Stage result = convolution.stage;
  const Accumulator &sum = result.accumulators[0];
  Expr total = Transforms(rewriter, convolution, tile).build();
  for (Expr scale : convolution.scales)
    total = times(total, convert(scale, total->type));
  total = convert(total, sum.term->type);
  Expr &value = result.outputs[0].value;
  value = bind(value, bind(sum.combine, {sum.init, total}));
  result.replace(rewriter, op);
}
