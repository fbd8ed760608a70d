//===- ThinProducts.cpp - Products that wait for memory -------------------===//

#include "ThinProducts.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Formula.h"
#include "refold/Analysis/Weights.h"
#include "refold/Target/Common/Float.h"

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

/// `read` with the axis `word` running over all the groups of `count` words, or
/// null. Rows of groups that have to be joined first are only counted on.
static Expr readAcrossGroups(OpBuilder *builder, Location loc, Expr read,
                             unsigned group, unsigned word, int64_t count) {
  ExprPool &pool = *read->pool;
  Indices indices = read->indices;
  if (!read->isRead() || read->attribute)
    return nullptr;
  if (llvm::all_of(indices, [&](AffineExpr index) {
        return coefficientOf(index, group) ==
               count * coefficientOf(index, word);
      })) {
    for (AffineExpr &index : indices)
      index = index.replace(pool.axis(group), pool.axis(group) * 0);
    return pool.read(read->source, indices);
  }
  AffineExpr last = indices.pop_back_val();
  bool joins =
      last == pool.axis(word) && !indices.empty() &&
      cast<ShapedType>(read->source.getType()).getShape().back() == count;
  if (joins)
    last = indices.pop_back_val();
  Exprs outer = llvm::map_to_vector<2>(
      indices, [&](AffineExpr index) { return pool.index(index); });
  if (last != pool.axis(group) || llvm::any_of(outer, [&](Expr index) {
        return index->uses(group) || index->uses(word);
      }))
    return nullptr;
  Expr position = pool.index(pool.axis(word));
  outer.push_back(joins ? position : integer<arith::DivUIOp>(position, count));
  if (!joins || !builder)
    return joins ? read : pool.gather(read->source, outer);
  SmallVector<ReassociationIndices> dims;
  for (int64_t dim : llvm::seq(outer.size()))
    dims.push_back({dim});
  dims.back().push_back(outer.size());
  return pool.gather(
      builder->createOrFold<tensor::CollapseShapeOp>(loc, read->source, dims),
      outer);
}

LogicalResult cpu::joinShortGroups(StageOp op, Stage &stage,
                                   PatternRewriter &rewriter) {
  std::optional<ThinProduct> product = matchCodes(stage);
  if (!product || llvm::popcount(stage.reductionAxes()) < 2)
    return rewriter.notifyMatchFailure(
        op, "it is no free sum over groups of codes");
  unsigned word = llvm::Log2_64(stage.reductionAxes()),
           group = llvm::Log2_64(stage.reductionAxes() & ~axisBit(word));
  int64_t count = stage.staticExtents()[word],
          groups = stage.staticExtents()[group],
          lanes = lanesOf(stage, TargetAttr::lookUp(op));
  if (count < 2 || count >= lanes || lanes % count != 0 || groups < 2 ||
      !isContiguous(product->matrix, word))
    return rewriter.notifyMatchFailure(
        op, "no short groups of words share a vector");
  auto varies = [&](Expr part) {
    return part->isLeaf() && (part->uses(group) || part->uses(word));
  };
  if (anyPart(stage.terms(), [&](Expr part) {
        return varies(part) &&
               !readAcrossGroups(nullptr, stage.loc, part, group, word, count);
      }))
    return rewriter.notifyMatchFailure(op, "an array has its groups apart");
  stage.rewrite([&](Expr root) {
    return replace(root, [&](Expr part) {
      return varies(part) ? readAcrossGroups(&rewriter, stage.loc, part, group,
                                             word, count)
                          : nullptr;
    });
  });
  stage.axes[group].extent = rewriter.getIndexAttr(1);
  stage.axes[word].extent = rewriter.getIndexAttr(groups * count);
  stage.replace(rewriter, op);
  return success();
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
std::optional<Lookahead> cpu::findLookahead(const Stage &stage, int64_t terms) {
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
  return Lookahead{substitute(matrix, later), columns * terms * bytes};
}

SmallVector<Lookahead> cpu::findSideStreams(const Stage &stage,
                                            const ThinProduct &product) {
  constexpr int64_t tilesAhead = 4, mostBytes = 16 * lineBytes;
  unsigned column = innerColumnOf(product);
  int64_t columns = stage.schedule.getUnroll()[column];
  Indices later = stage.identity();
  later[column] = later[column] + tilesAhead * columns;
  for (auto [index, axis] : llvm::zip(later, stage.axes))
    index = axis.reduces ? index * 0 : index;
  SmallVector<Lookahead> streams;
  for (Expr read : readsOf(stage.terms())) {
    AxisSet terms = read->axes & stage.reductionAxes();
    double bytes = columns * volumeOf(stage, terms) * bytesOf(read->type);
    if (read->source != product.matrix->source && terms && read->uses(column) &&
        bytes <= mostBytes)
      streams.push_back({substitute(read, later), int64_t(bytes)});
  }
  return streams;
}
