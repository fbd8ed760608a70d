//===- ThinProducts.cpp - Products that wait for memory -------------------===//

#include "ThinProducts.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Weights.h"

using namespace refold;
using namespace refold::cpu;

static std::optional<ThinProduct> matchLongRows(const Stage &stage) {
  constexpr double leastTerms = 128;
  std::optional<ThinProduct> product = matchThinProduct(stage);
  if (!product || !mayReorder(stage))
    return std::nullopt;
  // Prepared panels are a stream too, and need no sums across the lanes. Codes
  // are decoded as they lie.
  Expr matrix = product->matrix;
  if (isPackable(matrix->source) && isa<FloatType>(matrix->type) &&
      bytesOf(matrix->type) > 1 &&
      volumeOf(stage, product->rows) >= leastReuseToPack)
    return std::nullopt;
  // A word may hold several terms.
  double terms = volumeOf(stage, stage.reductionAxes());
  for (Expr access : accessesOf(stage.terms()))
    for (AffineExpr index : access->indices)
      if (auto range = rangeOf(index, stage.staticExtents());
          range && !(stage.pool->index(index)->axes & stage.parallelAxes()))
        terms = std::max<double>(terms, range->second - range->first + 1);
  return terms < leastTerms ? std::nullopt : product;
}

bool cpu::streamsItsMatrix(const Stage &stage) {
  return llvm::any_of(llvm::seq(stage.axes.size()), [&](unsigned axis) {
    return matchStream(stage, axis).has_value();
  });
}

std::optional<ThinProduct> cpu::matchStream(const Stage &stage,
                                            int vectorAxis) {
  if (vectorAxis < 0 || !stage.axes[vectorAxis].reduces)
    return std::nullopt;
  std::optional<ThinProduct> product = matchLongRows(stage);
  return product && isContiguous(product->matrix, vectorAxis) ? product
                                                              : std::nullopt;
}

/// The column axis that moves least through memory.
static unsigned innerColumnOf(const ThinProduct &product) {
  return llvm::Log2_64(product.columns);
}

SmallVector<int64_t> cpu::chooseStreamTile(const Stage &stage,
                                           const ThinProduct &product,
                                           unsigned vectorAxis, int64_t lanes,
                                           TargetAttr target) {
  SmallVector<int64_t> unroll(stage.axes.size(), 1);
  auto set = [&](unsigned axis, int64_t wanted, int64_t width = 1) {
    return unroll[axis] = std::clamp<int64_t>(
               wanted, 1,
               llvm::divideCeil(estimate(stage.axes[axis].extent), width));
  };
  // Half the registers hold sums. Decoding is done once for all the rows of a
  // tile, so they come first.
  int64_t sums = target.getVectorRegisters() / 2;
  bool decodes = isCode(product.matrix);
  int64_t rows =
      product.rows ? set(longestOf(stage, product.rows), decodes ? sums / 2 : 4)
                   : 1;
  int64_t wanted = rows == 1 && !decodes ? 1 : 4;
  int64_t columns = set(innerColumnOf(product), std::min(wanted, sums / rows));
  set(vectorAxis,
      rows * columns == 1                  ? 4
      : rows > 2 || (decodes && sums < 16) ? 1
                                           : 2,
      lanes);
  return unroll;
}

// The rows of a tile are read side by side, which the hardware's prefetcher
// follows badly. So each step asks for the next lines in the order of memory.
std::optional<StreamPrefetch> cpu::findMatrixPrefetch(const Stage &stage,
                                                      int64_t terms) {
  constexpr int64_t aheadBytes = 4096;
  std::optional<ThinProduct> product =
      stage.schedule ? matchStream(stage, stage.schedule.getVector())
                     : std::nullopt;
  if (!product || isLaidOut(product->matrix->source))
    return std::nullopt;
  Expr matrix = product->matrix;
  unsigned column = innerColumnOf(*product);
  int64_t columns = stage.schedule.getUnroll()[column],
          bytes = bytesOf(matrix->type);
  Indices later = stage.identity();
  later[column] = later[column] + columns;
  for (auto [index, axis] : llvm::zip(later, stage.axes))
    index = axis.reduces ? index * columns : index;
  unsigned vectorAxis = stage.schedule.getVector();
  later[vectorAxis] = later[vectorAxis] + aheadBytes / bytes;
  // A prefetch may pass an array's end, but a load of its address may not.
  if (llvm::any_of(matrix->operands, [&](Expr index) {
        return index->kind != ExprKind::Index &&
               (index->axes & (axisBit(column) | stage.reductionAxes()));
      }))
    return std::nullopt;
  return StreamPrefetch{substitute(matrix, later), columns * terms * bytes};
}

SmallVector<StreamPrefetch>
cpu::findSidePrefetches(const Stage &stage, const ThinProduct &product) {
  constexpr int64_t tilesAhead = 4, mostBytes = 16 * lineBytes;
  unsigned column = innerColumnOf(product);
  int64_t columns = stage.schedule.getUnroll()[column];
  Indices later = stage.identity();
  later[column] = later[column] + tilesAhead * columns;
  for (auto [index, axis] : llvm::zip(later, stage.axes))
    index = axis.reduces ? index * 0 : index;
  SmallVector<StreamPrefetch> streams;
  for (Expr read : readsOf(stage.terms())) {
    AxisSet terms = read->axes & stage.reductionAxes();
    double bytes = columns * volumeOf(stage, terms) * bytesOf(read->type);
    if (read->source != product.matrix->source && terms && read->uses(column) &&
        bytes <= mostBytes)
      streams.push_back({substitute(read, later), int64_t(bytes)});
  }
  return streams;
}
