//===- JoinAxes.cpp - Undoing a reshape that nothing needs ----------------===//
//
//   collapse(f(expand(x)))  ->  f(x)
//
// A triangle or a window runs along one axis, and would not be found in two
// halves of it. `f` may be any number of ops. They change only if all their
// reshapes cancel.
//
// Two neighbouring dimensions, or loops, are named by the outer one.
//
//===----------------------------------------------------------------------===//

#include "Import.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

using namespace refold;
using linalg::LinalgOp;

/// Whether `reshape` has two dimensions in one group.
template <typename ReshapeOp>
static bool joins(ReshapeOp reshape, int64_t dim) {
  return llvm::any_of(reshape.getReassociationIndices(),
                      [&](const ReassociationIndices &group) {
                        return group.front() <= dim && dim < group.back();
                      });
}

/// Whether two loops only ever run together, and in that order.
static bool mayJoin(LinalgOp op, int64_t loop) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<utils::IteratorType> kinds = op.getIteratorTypesArray();
  ReassociationIndices both{loop, loop + 1};
  auto isCounted = [&](linalg::IndexOp index) {
    return llvm::is_contained(both, index.getDim());
  };
  return kinds[loop] == kinds[loop + 1] &&
         linalg::areDimSequencesPreserved(maps, both) &&
         ShapedType::isStaticShape(
             ArrayRef(op.getStaticLoopRanges()).slice(loop, 2)) &&
         llvm::none_of(op.getBlock()->getOps<linalg::IndexOp>(), isCounted);
}

namespace {
/// The ops that run over the halves of one axis.
class Cluster {
public:
  /// Adds the neighbours of its ops. Like the rest, it says whether the cluster
  /// can still be joined.
  bool grow() {
    for (size_t next = 0; next < loops.size(); ++next) {
      auto [op, loop] = loops.begin()[next];
      for (OpOperand &other : op->getOpOperands())
        if (!addAround(op, other, loop))
          return false;
    }
    return true;
  }

  bool addUse(OpOperand &use, int64_t dim) {
    if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(use.getOwner()))
      return joins(collapse, dim);
    auto op = dyn_cast<LinalgOp>(use.getOwner());
    // Upstream cannot make a generic op of a map.
    if (!op || isa<linalg::MapOp>(op) || !op.hasPureTensorSemantics() ||
        !llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
          return map.isProjectedPermutation();
        }))
      return false;
    AffineMap map = op.getMatchingIndexingMap(&use);
    int64_t loop = map.getDimPosition(dim);
    return map.getDimPosition(dim + 1) == loop + 1 && mayJoin(op, loop) &&
           loops.try_emplace(op, loop).first->second == loop;
  }

  /// The outer loop of each op that has been met.
  llvm::MapVector<LinalgOp, int64_t> loops;

private:
  bool addSource(Value value, int64_t dim) {
    if (auto expand = value.getDefiningOp<tensor::ExpandShapeOp>())
      return joins(expand, dim);
    // Any other constant may be a mask, and would lose its pattern.
    if (SplatElementsAttr splat;
        matchPattern(value, m_Constant(&splat)) ||
        isa_and_nonnull<tensor::EmptyOp, linalg::FillOp>(value.getDefiningOp()))
      return true;
    auto op = value.getDefiningOp<LinalgOp>();
    return op && addUse(*op.getDpsInitOperand(
                            cast<OpResult>(value).getResultNumber()),
                        dim);
  }

  /// Adds what makes `operand`, and what reads the result that starts from it.
  bool addAround(LinalgOp op, OpOperand &operand, int64_t loop) {
    std::optional<unsigned> dim =
        op.getMatchingIndexingMap(&operand).getResultPosition(
            getAffineDimExpr(loop, op.getContext()));
    if (!dim)
      return true;
    return addSource(operand.get(), *dim) &&
           (!op.isDpsInit(&operand) ||
            llvm::all_of(op.getTiedOpResult(&operand).getUses(),
                         [&](OpOperand &use) { return addUse(use, *dim); }));
  }
};

} // namespace

/// The loops of some clusters that can be joined, and that share no op.
static llvm::MapVector<LinalgOp, int64_t> findJoins(func::FuncOp function) {
  llvm::MapVector<LinalgOp, int64_t> found;
  DenseSet<std::pair<LinalgOp, int64_t>> tried;
  auto attempt = [&](OpOperand &use, int64_t dim) {
    Cluster cluster;
    if (!cluster.addUse(use, dim) || cluster.loops.empty() ||
        tried.contains(cluster.loops.front()))
      return;
    if (cluster.grow() && llvm::none_of(cluster.loops.keys(), [&](LinalgOp op) {
          return found.contains(op);
        }))
      for (auto entry : cluster.loops)
        found.insert(entry);
    tried.insert_range(cluster.loops);
  };
  function.walk([&](tensor::ExpandShapeOp expand) {
    for (OpOperand &use : expand->getUses())
      for (int64_t dim : llvm::seq(expand.getType().getRank()))
        // The reshape of a fill moves up to its empty tensor, and stays there.
        if (joins(expand, dim) && !isa<linalg::FillOp>(use.getOwner()))
          attempt(use, dim);
  });
  return found;
}

static LogicalResult join(LinalgOp op, int64_t loop) {
  IRRewriter rewriter(op);
  FailureOr<linalg::GenericOp> generic =
      isa<linalg::GenericOp>(op) ? cast<linalg::GenericOp>(op)
                                 : linalg::generalizeNamedOp(rewriter, op);
  if (failed(generic))
    return failure();
  rewriter.setInsertionPoint(*generic);
  FailureOr<linalg::CollapseResult> joined = linalg::collapseOpIterationDims(
      *generic, ReassociationIndices{loop, loop + 1}, rewriter);
  if (succeeded(joined))
    rewriter.replaceOp(*generic, joined->results);
  return joined;
}

LogicalResult refold::joinSplitAxes(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  RewritePatternSet reshapes(context);
  tensor::CollapseShapeOp::getCanonicalizationPatterns(reshapes, context);
  tensor::ExpandShapeOp::getCanonicalizationPatterns(reshapes, context);
  linalg::FillOp::getCanonicalizationPatterns(reshapes, context);
  FrozenRewritePatternSet cancel(std::move(reshapes));
  // Each join leaves its op with one loop less, so this ends.
  for (bool changed = true; changed;) {
    changed = false;
    for (auto [op, loop] : findJoins(function))
      changed |= succeeded(join(op, loop));
    if (changed && failed(simplify(function, cancel)))
      return failure();
  }
  return success();
}
