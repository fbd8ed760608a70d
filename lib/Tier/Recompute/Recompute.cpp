//===- Recompute.cpp - The member that stores no square -------------------===//

#include "Plan.h"

#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/IndexTests.h"
#include "refold/Analysis/Masks.h"
#include "refold/Dialect/Refold/Neighbours.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Dialect/Refold/StepLoop.h"
#include "refold/Tier/Pieces.h"

using namespace refold;
using namespace refold::recompute;

/// Whether no side is kept by all the sinks. If one is, a tile of whole rows
/// holds all that they need, and the schedule finds that by itself.
static bool crosses(Family &family) {
  const Sink &first = family.sinks.front();
  return llvm::all_of(
      std::array{first, first.turned()}, [&](const Sink &leader) {
        return llvm::any_of(family.sinks, [&](const Sink &other) {
          return llvm::any_of(
              std::array{other, other.turned()}, [&](const Sink &sink) {
                return sink.isState() && !family.placeIn(leader, sink).empty();
              });
        });
      });
}

/// Whether something outside the one loop needs the squares too.
static bool repeats(Family &family, ArrayRef<Nest> nests) {
  auto isInNest = [&](Operation *op) {
    return llvm::any_of(nests[0],
                        [&](const Sink &sink) { return sink.op == op; });
  };
  auto escapes = [&](Operation *square) {
    return !isInNest(square) &&
           llvm::any_of(square->getUsers(), [&](Operation *user) {
             return !(family.members.contains(user) || isInNest(user)) ||
                    !family.onlyPulls(cast<StageOp>(user), square);
           });
  };
  return nests.size() > 1 || llvm::any_of(family.members, escapes);
}

namespace {
/// S[i, t[i]], S = Q K^T  ->  sum_d Q[i, d] K[t[i], d]
struct ComputeElements : StagePattern {
  ComputeElements(MLIRContext *context, const TierOptions &options)
      : StagePattern(context), options(options) {}

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    Squares squares(*stage.pool);
    auto compute = [&](Expr part) -> Expr {
      if (part->hasArgument || isWhole(stage, part) ||
          !squares.isSparse(stage, part) ||
          !paysToRecompute(squares, part->source, options))
        return nullptr;
      // A gather cannot be padded.
      const Stage &square =
          squares.stageOf(part->source.getDefiningOp<StageOp>());
      if (!part->isRead() &&
          llvm::any_of(readsOf(square.roots()),
                       [](Expr read) { return bool(read->attribute); }))
        return nullptr;
      return createElements(rewriter, stage, part);
    };
    if (!stage.rewrite([&](Expr root) { return replace(root, compute); }))
      return failure();
    options
        .report(op.getLoc(),
                Remark::applied()
                    << "a few elements of a square are computed on their own");
    stage.replace(rewriter, op);
    return success();
  }

  TierOptions options;
};

/// sum_j (j == t ? x : 0)  ->  0 <= t < n ? x : 0
///
/// The gradient of a log-softmax has this sum, where t is a row's label.
struct PickTerm : StagePattern {
  PickTerm(MLIRContext *context, const TierOptions &options)
      : StagePattern(context), options(options) {
    setDebugName("a sum over a square has only one term");
    addDebugLabels(explainedLabel);
  }

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    ExprPool &pool = *stage.pool;
    Squares squares(pool);
    Expr term = summandOf(stage);
    if (!term || !llvm::has_single_bit(stage.reductionAxes()) ||
        llvm::none_of(readsOf(term), [&](Expr read) {
          return paysToRecompute(squares, read->source, options);
        }))
      return failure();
    unsigned j = llvm::countr_zero(stage.reductionAxes());
    term = squares.expand(term);
    Zeros zeros{.masks = {.isCheap = [](Expr) { return true; }},
                .sides = axisBit(j),
                .tile = stage.allAxes()};
    Expr test = zeros.mayBeNonZero(term), column = pool.index(pool.axis(j));
    if (!test->is<arith::CmpIOp>())
      return failure();
    Expr label = test->operands[test->operands[0] == column];
    Expr value = assume(term, test);
    using arith::CmpIPredicate;
    if (label->type != column->type || label->uses(j) || value->uses(j) ||
        (test != compare(CmpIPredicate::eq, label, column) &&
         test != compare(CmpIPredicate::eq, column, label)))
      return failure();
    Expr extent = pool.index(pool.symbol(stage.axes[j].extent));
    stage.accumulators[0].term =
        select(compare(CmpIPredicate::ult, label, extent), value,
               pool.number(term->type, 0));
    // Building drops an axis of extent 1.
    stage.axes[j].extent = rewriter.getIndexAttr(1);
    stage.replace(rewriter, op);
    return success();
  }

  TierOptions options;
};

struct ShareTiles : StagePattern {
  ShareTiles(MLIRContext *context, const TierOptions &options,
             TargetAttr target)
      : StagePattern(context), options(options),
        machine(MachineModel::of(target)), insists(options.recomputeBlock),
        block(options.recomputeBlock.value_or(machine->block)) {}

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    if (!stage.reduces() || block == 0 || isInAlgorithm(op))
      return failure();
    Family family(*stage.pool, op);
    if (family.sinks.empty() ||
        !(insists || anySquare(family, &Squares::isLarger)))
      return failure();
    SmallVector<Nest, 2> nests = planNests(family, options, *machine);
    if (nests.empty() || llvm::any_of(nests, [&](const Nest &nest) {
          return estimate(nest[0].stage->axes[nest[0].cut()].extent) <=
                 stepOf(nest);
        }))
      return failure();
    if (!insists && failed(checkPayoff(rewriter, op, family, nests)))
      return failure();

    if (repeats(family, nests))
      for (Operation *square : family.members)
        if (!isElementwise(square))
          rewriter.modifyOpInPlace(
              square, [&] { cast<StageOp>(square).setPinned(true); });
    build(rewriter, family, nests);
    return success();
  }

  int64_t stepOf(const Nest &nest) const { return nest[0].stack ? 1 : block; }

  /// A square that fits in the cache costs nothing to store.
  bool anySquare(Family &family, bool (Squares::*test)(Value, double)) const {
    return llvm::any_of(family.members, [&](Operation *square) {
      return (family.squares.*test)(square->getResult(0),
                                    machine->memory[Chip::L2].bytes);
    });
  }

  /// Fails silently where the schedule needs no help.
  LogicalResult checkPayoff(PatternRewriter &rewriter, StageOp op,
                            Family &family, ArrayRef<Nest> nests) const {
    bool isFar = anySquare(family, &Squares::isFar);
    // The hidden layer of a narrow network is no square to speak of, and the
    // slope of its activation is no mask.
    const Sink &first = family.sinks.front();
    bool mayBeLayer = !isFar && first.stage->axes[first.along].extent !=
                                    first.stage->axes[first.across].extent;
    bool skips = llvm::all_of(nests, [&](const Nest &nest) {
      Exprs guards = findGuards(family, nest, options);
      auto isWhole = [&](Expr read) { return !(nest[0].tile & ~read->axes); };
      return !guards.empty() &&
             !(mayBeLayer && llvm::any_of(accessesOf(guards[0]), isWhole));
    });
    if (mayBeLayer && !skips)
      return failure();
    size_t products =
        llvm::count_if(family.members, std::not_fn(isElementwise));
    bool shares =
        isFar && nests.size() == 1 && (family.sinks.size() > 1 || products > 1);
    if (!crosses(family) && !shares &&
        !(skips && (family.isCostly || nests.size() == 1)))
      return failure();
    if (!isFar && repeats(family, nests))
      return rewriter.notifyMatchFailure(
          op, "its square is too small to be worth computing twice; set "
              "recompute-block to insist");
    return success();
  }

  void build(PatternRewriter &rewriter, Family &family,
             ArrayRef<Nest> nests) const {
    Operation *last = family.sinks.back().op;
    Block *parent = last->getBlock();
    rewriter.setInsertionPointAfter(last);
    Operation *origin = *llvm::min_element(
        family.members, std::mem_fn(&Operation::isBeforeInBlock));
    SmallVector<Value> results;
    for (const Nest &nest : nests) {
      Remark remark = Remark::applied();
      remark << "a square is computed by blocks of "
             << Remark::Figure{"block", stepOf(nest)} << ", for "
             << Remark::Figure{"readers", nest.size()}
             << (nest.size() > 1 ? " readers at once" : " reader");
      if (!findGuards(family, nest, options).empty())
        remark << ", and masked blocks are skipped";
      options.report(origin->getLoc(), remark);
      results.append(buildNest(rewriter, family, nest, stepOf(nest), options));
    }
    ValueRange rest = results;
    for (const Nest &nest : nests)
      for (const Sink &sink : nest) {
        size_t count = sink.op->getNumResults();
        replaceWithCasts(rewriter, sink.op, rest.take_front(count));
        rest = rest.drop_front(count);
      }
    // Readers of a result may have stood before the last of the sinks.
    restoreOrder(parent);
  }

  TierOptions options;
  std::unique_ptr<MachineModel> machine;
  /// Whether the user gave the size, and so wants the rewrite at any cost.
  bool insists;
  int64_t block;
};
} // namespace

TierMember refold::recomputeMember() {
  return {.name = "recompute",
          .enabled = std::mem_fn(&TierOptions::recompute),
          .patterns = [](RewritePatternSet &patterns,
                         const TierOptions &options, TargetAttr target) {
            patterns.add<ComputeElements, PickTerm>(patterns.getContext(),
                                                    options);
            patterns.add<ShareTiles>(patterns.getContext(), options, target);
            populateStatePatterns(patterns, options, target);
          }};
}
