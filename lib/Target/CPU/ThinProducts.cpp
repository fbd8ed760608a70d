//===- ThinProducts.cpp - Products that wait for memory -------------------===//

#include "ThinProducts.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Formula.h"
#include "refold/Analysis/Weights.h"
#include "refold/Dialect/Refold/Simplify.h"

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

//===----------------------------------------------------------------------===//
// Codes that share a word
//===----------------------------------------------------------------------===//

/// `root` without the tests and the padding that `extents` decide.
static Expr decideTests(Expr root, ArrayRef<int64_t> extents) {
  return rewriteUp(root, [&](Expr part) {
    ExprPool &pool = *part->pool;
    if (AffineExpr index = matchNonNegative(part))
      if (auto range = rangeOf(index, extents);
          range && (range->first >= 0 || range->second < 0))
        return pool.boolean(range->first >= 0);
    if (!part->isRead() || !part->attribute)
      return part;
    for (auto [index, extent] :
         llvm::zip(part->indices,
                   cast<ShapedType>(part->source.getType()).getShape()))
      if (auto range = rangeOf(index, extents);
          !range || range->first < 0 || range->second >= extent)
        return part;
    return pool.read(part->source, part->indices);
  });
}

/// The sum of the terms of `stage` over `count` equal pieces of `axis`, if they
/// all read one word of `matrix` and test no index along that axis. Else null.
static Expr sumPieces(const Stage &stage, Value matrix, unsigned axis,
                      int64_t count) {
  constexpr double mostOps = 256;
  SmallVector<int64_t> extents = stage.staticExtents();
  extents[axis] /= count;
  Expr sum = nullptr;
  for (int64_t piece : llvm::seq(count)) {
    Indices point = stage.identity();
    point[axis] = point[axis] * (extents[axis] > 1) + piece * extents[axis];
    Expr term =
        decideTests(substitute(stage.accumulators[0].term, point), extents);
    sum = sum ? (*combinerOf(stage))(sum, term) : term;
  }
  auto tests = [&](Expr part) {
    return matchNonNegative(part) && part->uses(axis);
  };
  auto isWord = [&](Expr access) { return access->source == matrix; };
  return countOps(sum) > mostOps || anyPart(sum, tests) ||
                 llvm::count_if(accessesOf(sum), isWord) != 1
             ? nullptr
             : sum;
}

/// A thin product with a matrix of integers, whose terms may be regrouped.
static std::optional<ThinProduct> matchCodes(const Stage &stage) {
  std::optional<ThinProduct> product = matchThinProduct(stage);
  return product && isa<IntegerType>(product->matrix->type) &&
                 mayReorder(stage) && stage.allows(Licence::Contract)
             ? product
             : std::nullopt;
}

LogicalResult cpu::spellOutCodes(StageOp op, Stage &stage,
                                 PatternRewriter &rewriter) {
  std::optional<ThinProduct> product = matchCodes(stage);
  if (!product)
    return rewriter.notifyMatchFailure(op, "it is no free sum over codes");
  for (auto [axis, extent] : llvm::enumerate(stage.staticExtents()))
    for (int64_t count : {2, 4, 8, 16})
      if (stage.axes[axis].reduces && extent >= count && extent % count == 0)
        if (Expr sum = sumPieces(stage, product->matrix->source, axis, count)) {
          stage.axes[axis].extent = rewriter.getIndexAttr(extent / count);
          stage.accumulators[0].term = sum;
          stage.replace(rewriter, op);
          return success();
        }
  return rewriter.notifyMatchFailure(op, "no word holds several terms");
}

static Expr addProducts(Expr total, Expr term) {
  if (term->is<arith::AddFOp>())
    return addProducts(addProducts(total, term->operands[0]),
                       term->operands[1]);
  return term->is<arith::MulFOp>()
             ? term->pool->apply<math::FmaOp>(
                   {term->operands[0], term->operands[1], total})
             : plus(total, term);
}

Expr cpu::chainCodes(const Stage &stage, Expr step) {
  Expr term = summandOf(stage);
  return term && matchCodes(stage)
             ? addProducts(stage.pool->argument(0, term->type), term)
             : step;
}

//===----------------------------------------------------------------------===//
// The register tile
//===----------------------------------------------------------------------===//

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
  int64_t wanted = getenv("RC")            ? atoi(getenv("RC"))
                   : rows == 1 && !decodes ? 1
                                           : 4;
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
std::optional<Lookahead> cpu::findLookahead(const Stage &stage, int64_t terms) {
  int64_t aheadBytes = getenv("AH") ? atoi(getenv("AH")) : 2048;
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
  return Lookahead{substitute(matrix, later), columns * terms * bytes};
}
