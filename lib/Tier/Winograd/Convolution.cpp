//===- Convolution.cpp - Finding the sliding windows in a sum of products -===//

#include "Convolution.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/IndexTests.h"
#include "refold/Dialect/Refold/Neighbours.h"
#include "refold/Dialect/Refold/StepLoop.h"
#include "llvm/Support/FormatVariadic.h"

using namespace refold;
using namespace refold::winograd;

static AxisSet axesOf(ArrayRef<Window> windows, unsigned Window::*member) {
  AxisSet set = 0;
  for (const Window &window : windows)
    set |= axisBit(window.*member);
  return set;
}

AxisSet Convolution::positions() const {
  return axesOf(windows, &Window::position);
}
AxisSet Convolution::taps() const { return axesOf(windows, &Window::tap); }

namespace {
/// A parallel and a reduction axis that meet in one index.
struct Overlap {
  unsigned position, tap;
  int64_t stride, dilation;
  bool operator==(const Overlap &) const = default;
};
} // namespace

static SmallVector<Overlap> findOverlaps(const Stage &stage, Expr data) {
  SmallVector<Overlap> found;
  auto visit = [&](AffineExpr index) {
    for (AffineExpr h : stage.indicesOf(stage.parallelAxes()))
      for (AffineExpr r : stage.indicesOf(stage.reductionAxes())) {
        Overlap overlap{*asAxis(h), *asAxis(r), coefficientOf(index, h),
                        coefficientOf(index, r)};
        if (overlap.stride && overlap.dilation &&
            !llvm::is_contained(found, overlap))
          found.push_back(overlap);
      }
  };
  walk(data, [&](Expr part) {
    if (part->isRead())
      llvm::for_each(part->indices, visit);
    for (Expr index : part->operands)
      if (part->kind == ExprKind::Gather)
        walk(index, [&](Expr leaf) { llvm::for_each(leaf->indices, visit); });
  });
  return found;
}

/// The reason why `overlap` is no window, or nothing.
static std::optional<std::string> findObstacle(const Convolution &convolution,
                                               Overlap overlap) {
  auto [position, tap, stride, dilation] = overlap;
  const Stage &stage = convolution.stage;
  if (convolution.filter->uses(position))
    return "the filter changes from one position to the next";
  if (std::abs(stride) != std::abs(dilation))
    return llvm::formatv("its stride is {0} and its dilation {1}, so "
                         "neighbouring outputs share too few inputs",
                         std::abs(stride), std::abs(dilation));
  Indices slid = stage.identity();
  slid[position] = slid[position] + 1;
  slid[tap] = slid[tap] - stride / dilation;
  if (substitute(convolution.data, slid) != convolution.data)
    return "the data depends on the position or the tap alone";
  std::optional<int64_t> taps = getConstantIntValue(stage.axes[tap].extent);
  if (!taps || *taps >= maxPoints)
    return llvm::formatv("its filter is not known to have under {0} taps",
                         maxPoints);
  return std::nullopt;
}

static void reindex(Convolution &convolution, ArrayRef<Axis> axes,
                    ArrayRef<AffineExpr> indices) {
  convolution.stage.reindex(axes, indices);
  convolution.data = substitute(convolution.data, indices);
  convolution.filter = substitute(convolution.filter, indices);
}

/// d[h - r] * g[r]  ->  d[h + r - (taps - 1)] * g[taps - 1 - r]
static void reverseTaps(Convolution &convolution, const Window &window) {
  Indices reversed = convolution.stage.identity();
  reversed[window.tap] = window.taps - 1 - reversed[window.tap];
  reindex(convolution, llvm::to_vector(convolution.stage.axes), reversed);
}

static void sortAxes(Convolution &convolution) {
  const Stage &stage = convolution.stage;
  AxisSet data = convolution.data->axes & stage.parallelAxes();
  AxisSet groups = data & convolution.filter->axes;
  SmallVector<Axis> axes;
  Indices renumbered(stage.axes.size());
  for (AxisSet kind :
       {groups, convolution.taps(), data & ~convolution.positions(), data,
        stage.reductionAxes(), stage.allAxes()})
    for (auto [position, index] : llvm::enumerate(renumbered))
      if ((kind & axisBit(position)) && !index) {
        index = stage.pool->axis(axes.size());
        axes.push_back(stage.axes[position]);
      }
  reindex(convolution, axes, renumbered);
  for (Window &window : convolution.windows) {
    window.position = *asAxis(renumbered[window.position]);
    window.tap = *asAxis(renumbered[window.tap]);
  }
}

/// The term without the scalar factors around it, which go to `scales`. Looks
/// into the maps that only it reads.
static Expr stripScales(Expr term, Exprs &scales) {
  if (StageOp map = producerOf(term);
      map && map.getInits().empty() && map->hasOneUse())
    return stripScales(inlineRead(term), scales);
  if (term->is<arith::NegFOp>())
    scales.push_back(term->pool->number(term->type, -1));
  if (term->is<arith::NegFOp, arith::ExtFOp>())
    return stripScales(term->operands[0], scales);
  for (unsigned side : {0, 1})
    if (term->is<arith::MulFOp>() && !term->operands[side]->axes) {
      scales.push_back(term->operands[side]);
      return stripScales(term->operands[1 - side], scales);
    }
  return term;
}

/// The condition of `select(condition, product, 0)`, which becomes the product.
static Expr stripMask(Expr &term) {
  if (!term->is<arith::SelectOp>() || term->operands[2]->number() != 0.0)
    return term->pool->boolean(true);
  return std::exchange(term, term->operands[1])->operands[0];
}

FailureOr<Convolution> winograd::findConvolution(PatternRewriter &rewriter,
                                                 StageOp op,
                                                 const Stage &stage) {
  if (stage.accumulators.size() != 1 || stage.outputs.size() != 1 ||
      llvm::is_contained(stage.staticExtents(), 0) || isInAlgorithm(op))
    return failure();
  Exprs scales;
  Expr term = stage.accumulators[0].term, mask = stripMask(term);
  term = stripScales(term, scales);
  std::optional<Combiner> sum = combinerOf(stage);
  if (!term->is<arith::MulFOp, arith::MulIOp>() || !sum ||
      !sum->op->is<arith::AddFOp, arith::AddIOp>())
    return failure();

  std::optional<std::string> reason;
  for (unsigned side : {0, 1}) {
    // A product that is skipped, as at the edge of an image, has zero as data.
    Expr data = term->operands[side];
    if (!mask->isBool(true))
      data = asPaddedRead(select(mask, data, stage.pool->number(data->type, 0)),
                          stage);
    Convolution convolution{stage, data, term->operands[1 - side], scales};
    for (Overlap overlap : findOverlaps(stage, convolution.data)) {
      if (!convolution.filter->uses(overlap.tap) ||
          ((convolution.positions() | convolution.taps()) &
           (axisBit(overlap.position) | axisBit(overlap.tap))))
        continue;
      if (term->is<arith::MulIOp>())
        return rewriter.notifyMatchFailure(
            op, "its transforms have fractions, which integers cannot hold");
      if (std::optional<std::string> obstacle =
              findObstacle(convolution, overlap)) {
        reason = obstacle;
        continue;
      }
      convolution.windows.push_back(
          {overlap.position, overlap.tap, stage.staticExtents()[overlap.tap]});
      if (overlap.stride != overlap.dilation)
        reverseTaps(convolution, convolution.windows.back());
    }
    if (!convolution.windows.empty()) {
      sortAxes(convolution);
      return convolution;
    }
  }
  return reason ? rewriter.notifyMatchFailure(op, *reason) : failure();
}
