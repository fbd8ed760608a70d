//===- CodeSums.cpp - Regrouping a sum over packed codes ------------------===//

#include "CodeSums.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Formula.h"
#include "refold/Target/Common/Float.h"

using namespace refold;
using namespace refold::cpu;

/// The most ops in a term that is spelt out.
constexpr int64_t mostOps = 256;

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
/// null. That may take a reshape. With no `builder`, the result only says
/// whether it is possible.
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
      isa<TensorType>(read->source.getType()) &&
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

/// Appends the products that `term` adds up, unless it adds anything else. Two
/// other summands might cancel exactly, and would swamp a total.
static bool collectProducts(Expr term, Exprs &products) {
  if (term->is<arith::AddFOp>())
    return collectProducts(term->operands[0], products) &&
           collectProducts(term->operands[1], products);
  products.push_back(term);
  return term->is<arith::MulFOp>() && std::ssize(products) <= mostOps;
}

Expr cpu::chainCodes(const Stage &stage, Expr step) {
  Expr term = summandOf(stage);
  Exprs products;
  if (!term || !matchCodes(stage) || !collectProducts(term, products))
    return step;
  Expr total = stage.pool->argument(0, term->type);
  for (Expr product : products)
    total = stage.pool->apply<math::FmaOp>(
        {product->operands[0], product->operands[1], total});
  return total;
}
