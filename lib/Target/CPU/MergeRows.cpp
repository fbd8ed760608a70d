//===- MergeRows.cpp - Short rows of a contraction, as one axis -----------===//

#include "MergeRows.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Contractions.h"

using namespace refold;

namespace {
struct Rows {
  unsigned outer, inner;
  AxisSet axes() const { return axisBit(outer) | axisBit(inner); }
};
} // namespace

/// The dimension of `outer`, if `inner` has the next one and neither has any
/// other.
static std::optional<unsigned>
findDim(ExprPool &pool, ArrayRef<AffineExpr> indices, Rows rows) {
  auto moves = [&](AffineExpr index) {
    return pool.index(index)->axes & rows.axes();
  };
  size_t dim = llvm::find(indices, pool.axis(rows.outer)) - indices.begin();
  if (dim + 1 >= indices.size() || indices[dim + 1] != pool.axis(rows.inner) ||
      llvm::count_if(indices, moves) != 2)
    return std::nullopt;
  return dim;
}

/// Whether `read` has `rows` only as `n * outer + inner`, with n inner indices.
static bool readsAsOne(const Stage &stage, Expr read, Rows rows) {
  int64_t run = stage.staticExtents()[rows.inner];
  return read->isRead() && llvm::all_of(read->indices, [&](AffineExpr index) {
           return coefficientOf(index, rows.outer) ==
                  run * coefficientOf(index, rows.inner);
         });
}

/// Whether every array that varies along `rows` has them as one run. Only
/// rows of codes that fill no two vectors are worth joining where import has
/// split them.
static bool areOneRun(const Stage &stage, Rows rows, bool isShort) {
  ExprPool &pool = *stage.pool;
  auto tellsApart = [&](Expr part) {
    if (!(part->axes & rows.axes()) || part->kind == ExprKind::Apply ||
        (isShort && readsAsOne(stage, part, rows)))
      return false;
    std::optional<unsigned> dim = findDim(pool, part->indices, rows);
    return !part->isRead() || part->attribute || !dim ||
           !isa<TensorType>(part->source.getType()) ||
           !cast<ShapedType>(part->source.getType()).hasStaticShape() ||
           cast<ShapedType>(part->source.getType()).getDimSize(*dim + 1) !=
               stage.staticExtents()[rows.inner];
  };
  return findDim(pool, stage.outputs[0].indices, rows) &&
         !anyPart(stage.roots(), tellsApart);
}

/// Groups `dim` and the next of `rank` dimensions.
static SmallVector<ReassociationIndices> groupsFor(int64_t rank, int64_t dim) {
  SmallVector<ReassociationIndices> groups;
  for (int64_t other : llvm::seq(rank))
    (other == dim + 1 ? groups.back() : groups.emplace_back()).push_back(other);
  return groups;
}

static void merge(PatternRewriter &rewriter, StageOp op, Stage &stage,
                  Rows rows) {
  ExprPool &pool = *stage.pool;
  auto dropOuter = [&](Indices &indices) {
    unsigned dim = *findDim(pool, indices, rows);
    indices.erase(&indices[dim]);
    return groupsFor(indices.size() + 1, dim);
  };
  auto collapse = [&](Expr part) -> Expr {
    // Building drops the outer axis.
    if (!part->isRead() || !part->uses(rows.inner) ||
        readsAsOne(stage, part, rows))
      return nullptr;
    Indices indices = part->indices;
    Value merged = rewriter.createOrFold<tensor::CollapseShapeOp>(
        stage.loc, part->source, dropOuter(indices));
    return pool.read(merged, indices);
  };
  stage.rewrite([&](Expr root) { return replace(root, collapse); });
  SmallVector<int64_t> extents = stage.staticExtents();
  stage.axes[rows.inner].extent =
      rewriter.getIndexAttr(extents[rows.outer] * extents[rows.inner]);
  // Building drops an axis of extent 1.
  stage.axes[rows.outer].extent = rewriter.getIndexAttr(1);
  stage.schedule = nullptr;
  auto groups = dropOuter(stage.outputs[0].indices);
  rewriter.replaceOpWithNewOp<tensor::ExpandShapeOp>(
      op, op.getType(0), stage.build(rewriter).getResult(0), groups);
}

LogicalResult cpu::mergeRows(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) {
  constexpr int64_t longRun = 512;
  std::optional<Contraction> product = matchContraction(stage);
  std::optional<ThinProduct> thin =
      product ? std::nullopt : matchThinProduct(stage);
  if (!(product || (thin && isCode(thin->matrix))) || op.getNumResults() != 1)
    return rewriter.notifyMatchFailure(op, "it is no single contraction");
  if (op->getParentOfType<LoopOp>())
    return rewriter.notifyMatchFailure(op, "it is a block already");
  if (product && (product->rows | product->columns) != stage.parallelAxes())
    return rewriter.notifyMatchFailure(
        op, "its batches need their group, which a reshape would end");
  if (!cast<ShapedType>(op.getType(0)).hasStaticShape())
    return rewriter.notifyMatchFailure(op, "an extent is dynamic");
  // The width of a register tile of f32, and a multiple of that of f64.
  int64_t twoVectors = TargetAttr::lookUp(op).getVectorBits() / 16;
  ArrayRef<AffineExpr> dims = stage.outputs[0].indices;
  for (auto [outer, inner] : llvm::zip(dims, dims.drop_front())) {
    if (!asAxis(outer) || !asAxis(inner))
      continue;
    Rows rows{*asAxis(outer), *asAxis(inner)};
    int64_t run = stage.staticExtents()[rows.inner];
    bool isShort =
        run < twoVectors && llvm::any_of(readsOf(stage.terms()), isCode);
    if (run % twoVectors != 0 && run <= longRun && (product || isShort) &&
        areOneRun(stage, rows, isShort)) {
      merge(rewriter, op, stage, rows);
      return success();
    }
  }
  return rewriter.notifyMatchFailure(op, "no short rows follow each other");
}
