//===- SplitSeams.cpp - Squares that are sliced or joined -----------------===//
//
// A reader can only compute a square by tiles if it reads all of it, and no
// more. So a slice of a square becomes a stage of its own, and a reduction over
// a concatenation or a padding is split at the seam. For a sink column c,
//
//   max_j concat(S, c)[i, j]  ->  max(max_j S[i, j], c)
//
//===----------------------------------------------------------------------===//

#include "Ranges.h"

#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Formula.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Dialect/Refold/StepLoop.h"
#include "refold/Tier/Pieces.h"

using namespace refold;
using namespace refold::seams;

namespace {
/// The squares that are worth computing piece by piece.
class Candidates {
public:
  Candidates(ExprPool &pool, StageOp op, const TierOptions &options)
      : squares(pool), block(op->getBlock()), options(options) {}

  bool contains(Value value) {
    auto [entry, isNew] = known.try_emplace(value);
    if (isNew && value.getParentBlock() == block)
      entry->second = paysToRecompute(squares, value, options);
    return entry->second;
  }

  Squares squares;

private:
  Block *block;
  const TierOptions &options;
  DenseMap<Value, bool> known;
};

/// Gives each slice of a square a stage of its own.
class Slicer {
public:
  Slicer(RewriterBase &rewriter, Candidates &candidates)
      : rewriter(rewriter), candidates(candidates) {}

  /// Returns whether `stage` read any slice.
  bool narrow(Stage &stage) {
    return stage.rewrite([&](Expr root) {
      return replace(root, [&](Expr part) {
        return isSlice(stage, part) ? createSlice(stage, part) : nullptr;
      });
    });
  }

private:
  /// Whether no axis moves `read` along two dimensions, as on a diagonal.
  static bool isBox(Expr read) {
    int axes = 0;
    for (AffineExpr index : read->indices)
      axes += llvm::popcount(read->pool->index(index)->axes);
    return axes == llvm::popcount(read->axes);
  }

  bool isSlice(const Stage &stage, Expr read) {
    StageOp op = producerOf(read);
    if (!op || isWhole(stage, read) || !isBox(read) ||
        !candidates.contains(read->source))
      return false;
    // The slices of a stencil overlap, and would each compute the square.
    constexpr double mostCopies = 1.5;
    const Stage &square = candidates.squares.stageOf(op);
    double elements = 0;
    for (Expr other : readsOf(stage.roots()))
      elements +=
          other->source == read->source ? volumeOf(stage, other->axes) : 0;
    return elements <= mostCopies * volumeOf(square, square.parallelAxes());
  }

  Expr createSlice(const Stage &stage, Expr read) {
    // A slice is known by its first element, its steps and its extents.
    ExprPool &pool = *stage.pool;
    Indices own = stage.identity(), key, axes;
    for (auto [dim, index] : llvm::enumerate(read->indices))
      for (AffineExpr axis : stage.indicesOf(pool.index(index)->axes)) {
        own[*asAxis(axis)] = pool.axis(axes.size());
        axes.push_back(axis);
        key.push_back(pool.symbol(stage.axes[*asAxis(axis)].extent));
      }
    Expr box = substitute(read, own);
    for (const auto &[oldBox, oldKey, slice] : made)
      if (oldBox == box && oldKey == key)
        return substitute(slice, axes);

    Expr slice = createElements(rewriter, stage, read, [&](Stage &piece) {
      settleTests(rewriter, piece);
      narrow(piece);
    });
    made.emplace_back(box, key, substitute(slice, own));
    return slice;
  }

  RewriterBase &rewriter;
  Candidates &candidates;
  std::vector<std::tuple<Expr, Indices, Expr>> made;
};

struct Seam {
  unsigned axis;
  /// The first index after it.
  AffineExpr at;
};
} // namespace

/// A place where `stage` passes the edge of a padded square.
static std::optional<Seam> findSeam(const Stage &stage,
                                    Candidates &candidates) {
  ExprPool &pool = *stage.pool;
  for (Expr read : readsOf(candidates.squares.expand(stage.terms()[0]))) {
    if (!read->attribute || !candidates.contains(read->source))
      continue;
    // A stage has explicit extents, so this creates nothing.
    OpBuilder unused(pool.getContext());
    for (auto [index, extent] :
         llvm::zip(read->indices, extentsOf(unused, read->source))) {
      AxisSet axes = pool.index(index)->axes;
      unsigned axis = llvm::countr_zero(axes);
      if (!llvm::has_single_bit(axes) || coefficientOf(index, axis) != 1)
        continue;
      for (AffineExpr edge : {index * 0, pool.symbol(extent)}) {
        AffineExpr at = spellOut(pool, edge + pool.axis(axis) - index),
                   rest = spellOut(pool,
                                   pool.symbol(stage.axes[axis].extent) - at);
        if (at != 0 && rest != 0 && holds(stage, at) && holds(stage, rest))
          return Seam{axis, at};
      }
    }
  }
  return std::nullopt;
}

/// Replaces `op` with a reduction on each side of `seam`, and a map of the two.
static void splitAt(RewriterBase &rewriter, StageOp op, Stage stage,
                    Seam seam) {
  ExprPool &pool = *stage.pool;
  bool reduces = stage.axes[seam.axis].reduces;
  AffineExpr along = pool.axis(seam.axis),
             end = pool.symbol(stage.axes[seam.axis].extent);

  auto createSide = [&](AffineExpr first, AffineExpr last) {
    Stage side = stage;
    Indices moved = stage.identity();
    moved[seam.axis] = along + first;
    side.axes[seam.axis].extent = getAsOpFoldResult(createIndex(
        rewriter, stage.loc, pool, spellOut(pool, last - first), {}));
    side.outputs.clear();
    Indices place = stage.outputs[0].indices;
    for (auto [number, own] : llvm::enumerate(side.accumulators)) {
      own.init = reduces && first != 0 ? identityOf(stage, number)
                                       : substitute(own.init, moved);
      own.term = substitute(own.term, moved);
      side.outputs.push_back({pool.argument(number, own.init->type), place});
    }
    settleTests(rewriter, side);
    moved[seam.axis] = along - first;
    Exprs totals;
    for (auto [number, result] :
         llvm::enumerate(side.build(rewriter).getResults()))
      totals.push_back(
          reduces ? pool.read(result, place)
                  : substitute(pool.read(result, place,
                                         identityOf(stage, number)->attribute),
                               moved));
    return totals;
  };
  Exprs sides = createSide(along * 0, seam.at), totals;
  sides.append(createSide(seam.at, end));
  for (auto [number, own] : llvm::enumerate(stage.accumulators))
    totals.push_back(reduces ? bind(own.combine, sides)
                             : select(nonNegative(pool, along - seam.at),
                                      sides[sides.size() / 2 + number],
                                      sides[number]));
  for (Output &output : stage.outputs)
    output.value = bind(output.value, totals);
  stage.replace(rewriter, op);
}

namespace {
struct SplitSeams : StagePattern {
  SplitSeams(MLIRContext *context, const TierOptions &options)
      : StagePattern(context), options(options) {}

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    if (isInAlgorithm(op))
      return failure();
    Candidates candidates(*stage.pool, op, options);
    if (Slicer(rewriter, candidates).narrow(stage)) {
      options.report(op.getLoc(),
                     Remark::applied()
                         << "a slice of a square is computed on its own");
      stage.replace(rewriter, op);
      return success();
    }

    if (!stage.reduces())
      return failure();
    std::optional<Seam> seam = findSeam(stage, candidates);
    if (!seam)
      return failure();
    if (!maySplit(stage, *seam))
      return rewriter.notifyMatchFailure(op, "its terms have to stay in order");
    options.report(op.getLoc(),
                   Remark::applied()
                       << "a reduction takes the pieces of a square apart");
    splitAt(rewriter, op, stage, *seam);
    return success();
  }

  bool maySplit(const Stage &stage, Seam seam) const {
    return llvm::all_of(llvm::seq(stage.accumulators.size()), [&](unsigned n) {
      std::optional<Combiner> combiner = combinerOf(stage, n);
      bool regroups =
          combiner && combiner->rounds && stage.axes[seam.axis].reduces;
      return identityOf(stage, n) &&
             (!regroups ||
              (!stage.pinned && options.fpReorder && summandOf(stage)));
    });
  }

  TierOptions options;
};
} // namespace

TierMember refold::splitSeamsMember() {
  return {.name = "split-seams",
          .enabled = std::mem_fn(&TierOptions::splitSeams),
          .patterns =
              [](RewritePatternSet &patterns, const TierOptions &options,
                 TargetAttr) {
                patterns.add<SplitSeams>(patterns.getContext(), options);
              },
          .keepsAssumptions = true};
}
