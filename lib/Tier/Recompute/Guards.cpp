//===- Guards.cpp - Skipping the blocks that add nothing ------------------===//

#include "Plan.h"

#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Masks.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace refold;
using namespace refold::recompute;
using Kind = arith::AtomicRMWKind;

/// `zeros`, for the axes of `sink`.
static Zeros zerosIn(const Sink &sink, Zeros zeros) {
  zeros.tile = sink.tile;
  zeros.masks.maskAxes = zeros.sides = sink.sides();
  return zeros;
}

static Expr termOf(Family &family, const Sink &sink) {
  const Stage &stage = *sink.stage;
  return family.squares.expand(stage.reduces() ? stage.terms()[0]
                                               : stage.values()[0]);
}

/// Whether some weight in `sink` may be zero along a whole row. Its maximum or
/// its divisor then makes it NaN, whatever the masks of the other weights are.
static bool mayLoseRow(Family &family, const Sink &sink, const Zeros &zeros) {
  Indices diagonal = sink.stage->identity();
  diagonal[sink.across] = diagonal[sink.along];
  return anyPart(termOf(family, sink), [&](Expr part) {
    return part->is<math::ExpOp, math::Exp2Op, arith::DivFOp>() &&
           !substitute(zerosIn(sink, zeros).mayBeNonZero(part), diagonal)
                ->isBool(true);
  });
}

/// False only where `sink` gets nothing from a point.
static Expr mayCount(Family &family, const Sink &sink, Zeros zeros) {
  const Stage &stage = *sink.stage;
  Expr term = termOf(family, sink);
  zeros = zerosIn(sink, zeros);
  if (stage.reduces() ? bool(summandOf(stage)) : isa<FloatType>(term->type))
    return zeros.mayBeNonZero(term);
  std::optional<Combiner> combiner =
      stage.accumulators.size() == 1 ? combinerOf(stage) : std::nullopt;
  if (!combiner ||
      !llvm::is_contained({Kind::maximumf, Kind::minimumf}, combiner->kind))
    return stage.pool->boolean(true);
  zeros.masks.sign = combiner->kind == Kind::maximumf ? 1 : -1;
  return zeros.masks.isLive(term, nullptr);
}

/// The same for all the sinks, over the axes of the first.
static Expr mayCount(Family &family, const Nest &nest, const Zeros &zeros) {
  ExprPool &pool = *nest[0].stage->pool;
  Expr any = pool.boolean(false);
  for (const Sink &sink : nest) {
    Expr live = mayCount(family, sink, zeros);
    Indices place = family.placeIn(nest[0], sink);
    for (auto [axis, index] : llvm::enumerate(place)) {
      if (!index && live->uses(axis))
        return pool.boolean(true);
      index = index ? index : pool.axis(0);
    }
    any = either(any,
                 place.empty() ? pool.boolean(true) : substitute(live, place));
  }
  return any;
}

/// `live`, taking each test of data that varies along both `sides` to hold.
static Expr withoutScans(Expr live, AxisSet sides) {
  return replace(live, [&](Expr part) -> Expr {
    if (part->is<arith::AndIOp, arith::OrIOp>())
      return nullptr;
    return (sides & ~part->axes) || accessesOf(part).empty()
               ? part
               : part->pool->boolean(true);
  });
}

Exprs recompute::findGuards(Family &family, const Nest &nest,
                            const TierOptions &options) {
  auto isCheap = [&](Expr value) {
    return !anyPart(value, [&](Expr part) {
      return part->isRead() &&
             family.members.contains(part->source.getDefiningOp());
    });
  };
  Zeros zeros{.masks = {.isCheap = isCheap,
                        .readsMasks = family.isCostly,
                        .approximates = options.approximates()},
              .hasEmptyRows = false};
  const Sink &leader = nest[0];
  Expr live = mayCount(family, nest, zeros);
  zeros.hasEmptyRows = live->isBool(true) ||
                       !keepsDiagonal(*leader.stage, leader.along, live) ||
                       llvm::any_of(nest, [&](const Sink &sink) {
                         return mayLoseRow(family, sink, zeros);
                       });
  live = mayCount(family, nest, zeros);
  zeros.hasScores = family.isCostly;

  // Each test is dearer than the one before it.
  llvm::SmallSetVector<Expr, 2> guards;
  for (Expr guard : {withoutScans(live, leader.sides()), live,
                     mayCount(family, nest, zeros)})
    if (!guard->isBool(true))
      guards.insert(guard);
  return guards.takeVector();
}

Expr recompute::createVeto(OpBuilder &builder, Family &family, const Nest &nest,
                           Expr guard) {
  const Stage &leader = *nest[0].stage;
  Exprs operands;
  if (!keepsDiagonal(leader, nest[0].along, guard))
    for (const Sink &sink : nest)
      for (const auto &[node, place] : family.coneOf(sink))
        if (auto op = cast<StageOp>(node.first); !op.getInits().empty())
          for (Expr read : readsOf(family.squares.stageOf(op).terms()))
            if (!family.findPulled(op, read))
              operands.push_back(read);
  return operands.empty() ? leader.pool->boolean(false)
                          : createHasNonFinite(builder, leader.loc, operands);
}
