//===- JoinAxes.cpp - Undoing a reshape that nothing needs ----------------===//
//
//   collapse(f(expand(x)))  ->  f(x)
//
// A triangle or a window runs along one axis, and would not be found in two
// halves of it. `f` may be any number of ops. They change only if all their
// reshapes cancel.
//
//===----------------------------------------------------------------------===//

#include "Import.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

using namespace refold;
using linalg::GenericOp;

namespace {
/// The ops that run over the parts of one axis.
class Cluster {
public:
  explicit Cluster(size_t parts) : parts(parts) {}

  /// Whether the dimensions of `operand` from `first` on can be joined.
  bool grow(OpOperand &operand, int64_t first) {
    if (!addUse(operand, first))
      return false;
    for (size_t next = 0; next < loops.size(); ++next) {
      auto [op, own] = loops.begin()[next];
      for (OpOperand &other : op->getOpOperands())
        if (!addAround(op, other, own.front()))
          return false;
    }
    return true;
  }

  void join(RewriterBase &rewriter) const {
    for (auto [op, own] : loops) {
      rewriter.setInsertionPoint(op);
      FailureOr<linalg::CollapseResult> joined =
          linalg::collapseOpIterationDims(op, own, rewriter);
      if (succeeded(joined))
        rewriter.replaceOp(op, joined->results);
    }
  }

private:
  ReassociationIndices dimsFrom(int64_t first) const {
    return llvm::to_vector<2>(llvm::seq<int64_t>(first, first + parts));
  }

  /// A reduction keeps the order of its terms.
  bool mayJoin(GenericOp op, const ReassociationIndices &own) const {
    SmallVector<AffineMap> maps = op.getIndexingMapsArray();
    SmallVector<utils::IteratorType> kinds = op.getIteratorTypesArray();
    auto isFixed = [&](int64_t loop) {
      return ShapedType::isDynamic(op.getStaticLoopRanges()[loop]) ||
             llvm::any_of(op.getBody()->getOps<linalg::IndexOp>(),
                          [&](linalg::IndexOp index) {
                            return int64_t(index.getDim()) == loop;
                          });
    };
    return own == dimsFrom(own.front()) &&
           llvm::all_equal(ArrayRef(kinds).slice(own.front(), parts)) &&
           llvm::all_of(
               maps,
               [](AffineMap map) { return map.isProjectedPermutation(); }) &&
           linalg::areDimSequencesPreserved(maps, own) &&
           llvm::none_of(own, isFixed);
  }

  bool addUse(OpOperand &use, int64_t first) {
    if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(use.getOwner()))
      return llvm::is_contained(collapse.getReassociationIndices(),
                                dimsFrom(first));
    auto op = dyn_cast<GenericOp>(use.getOwner());
    if (!op || !op.hasPureTensorSemantics() ||
        !op.getMatchingIndexingMap(&use).isProjectedPermutation())
      return false;
    ReassociationIndices own = dimsFrom(first);
    for (int64_t &dim : own)
      dim = op.getMatchingIndexingMap(&use).getDimPosition(dim);
    return mayJoin(op, own) && loops.try_emplace(op, own).first->second == own;
  }

  bool addSource(Value value, int64_t first) {
    if (auto expand = value.getDefiningOp<tensor::ExpandShapeOp>())
      return llvm::is_contained(expand.getReassociationIndices(),
                                dimsFrom(first));
    if (auto op = value.getDefiningOp<GenericOp>())
      return addUse(*op.getTiedOpOperand(cast<OpResult>(value)), first);
    return isa_and_nonnull<tensor::EmptyOp, linalg::FillOp, arith::ConstantOp>(
        value.getDefiningOp());
  }

  /// Adds what makes `operand`, and what reads the result that starts from it.
  bool addAround(GenericOp op, OpOperand &operand, int64_t loop) {
    std::optional<unsigned> first =
        op.getMatchingIndexingMap(&operand).getResultPosition(
            getAffineDimExpr(loop, op.getContext()));
    if (!first)
      return true;
    return addSource(operand.get(), *first) &&
           (!op.isDpsInit(&operand) ||
            llvm::all_of(op.getTiedOpResult(&operand).getUses(),
                         [&](OpOperand &use) { return addUse(use, *first); }));
  }

  size_t parts;
  llvm::MapVector<GenericOp, ReassociationIndices> loops;
};

struct JoinAxes : OpRewritePattern<GenericOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(GenericOp op,
                                PatternRewriter &rewriter) const override {
    for (OpOperand &operand : op->getOpOperands()) {
      auto expand = operand.get().getDefiningOp<tensor::ExpandShapeOp>();
      if (!expand)
        continue;
      for (const ReassociationIndices &group : expand.getReassociationIndices())
        if (Cluster cluster(group.size());
            group.size() > 1 && cluster.grow(operand, group.front())) {
          cluster.join(rewriter);
          return success();
        }
    }
    return failure();
  }
};
} // namespace

LogicalResult refold::joinSplitAxes(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  RewritePatternSet patterns(context);
  patterns.add<JoinAxes>(context);
  tensor::CollapseShapeOp::getCanonicalizationPatterns(patterns, context);
  tensor::ExpandShapeOp::getCanonicalizationPatterns(patterns, context);
  linalg::FillOp::getCanonicalizationPatterns(patterns, context);
  return simplify(function, std::move(patterns));
}
