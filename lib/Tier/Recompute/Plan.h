//===- Plan.h - The readers of squares, and their loops ---------*- C++ -*-===//
//
// A square (see Squares.h) is never stored. Its readers run in a loop over
// blocks of one of its sides, which computes each block once for all of them.
// In the gradient of attention, with blocks of the queries i,
//
//   S = Q[block] K^T      P = exp(S - m) / l      dS = P * (dO[block] V^T - D)
//   dV += P^T dO[block]   dK += dS^T Q[block]     dQ[block] += dS K
//
// A reader that sums along the cut side is a state of the loop, as dK and dV
// are. Any other is an output, as dQ is. The schedule then cuts the other side,
// and the tiles of the keys meet in dQ. Where that would leave cores idle, dQ
// gets a loop of its own, over blocks of the keys. The gradient of a bias that
// the heads share, sum_h dS, then gets one over the heads.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TIER_RECOMPUTE_PLAN_H
#define REFOLD_LIB_TIER_RECOMPUTE_PLAN_H

#include "refold/Analysis/Squares.h"
#include "refold/Machine/MachineModel.h"
#include "refold/Tier/Tier.h"

namespace refold::recompute {

/// A stage that reads squares, and whose result has to be stored.
struct Sink {
  /// The same with its sides exchanged.
  Sink turned() const { return {op, stage, across, along, tile, level}; }

  /// The axis that the loop runs along.
  unsigned cut() const { return stack.value_or(along); }
  AxisSet sides() const { return axisBit(along) | axisBit(across); }
  /// Whether the loop carries its totals. Otherwise it is an output.
  bool isState() const { return stage->axes[cut()].reduces; }
  /// Whether tiles have to add their results up, because it is an output.
  bool meets() const { return !isState() && stage->reduces(); }

  StageOp op;
  const Stage *stage;
  /// The side that the loop cuts into blocks, and the other one.
  unsigned along, across;
  /// The axes of the squares that it reads.
  AxisSet tile = 0;
  /// It may need the results of sinks with a lower level.
  unsigned level = 0;
  /// An axis that is no side, such as the heads, if the loop runs along that
  /// instead. Each step then takes one whole square.
  std::optional<unsigned> stack = std::nullopt;
};

/// The sinks of one loop. The first is a state.
using Nest = SmallVector<Sink, 4>;

/// A square, and its axis that the loop cuts.
using Node = std::pair<Operation *, unsigned>;

/// Squares that are made from one another, and the stages that read them.
class Family {
public:
  /// The family of the squares that `op` reads. It may be empty.
  Family(ExprPool &pool, StageOp op);

  /// The square whose tile `reader` computes for `read`, or null.
  StageOp findPulled(StageOp reader, Expr read);

  /// Whether `reader` computes its own tile for each access to `square`.
  bool onlyPulls(StageOp reader, Operation *square);

  /// The axis of `square` that is the reader's `axis` in `read`.
  unsigned axisIn(StageOp square, Expr read, unsigned axis);

  /// Each square behind `sink`, and where its axes lie among those of the sink.
  llvm::MapVector<Node, Indices> coneOf(const Sink &sink);

  /// Where the axes of `sink` lie among those of `leader`, with null for an
  /// axis of its own. Empty unless their blocks have a square in common.
  Indices placeIn(const Sink &leader, const Sink &sink);

  Squares squares;
  /// The costly squares if there are any, and otherwise all of them.
  llvm::SetVector<Operation *> members;
  /// In the order of their block.
  SmallVector<Sink, 4> sinks;
  bool isCostly = false;

private:
  /// The axes of `op` along the sides of its square, or of the one it reads.
  std::optional<std::array<unsigned, 2>> sidesOf(StageOp op);
  SmallVector<StageOp> pulledBy(StageOp reader);
  bool readsCostly(StageOp op);
  void visitUsers(StageOp square);
  void addSink(StageOp op);
  void findLevels();
};

/// Whether the terms of `stage` may be combined by blocks, in any order.
bool mayRegroup(const Stage &stage, const TierOptions &options);

/// The axes that a sink's result keeps in the loop. It keeps some that it
/// reduces, such as the heads of a temperature's gradient, so that tasks do not
/// meet in it. A last stage then reduces those.
AxisSet keptAxes(Family &family, const Sink &sink, const TierOptions &options);

/// Puts the sinks into as few loops as their order and the machine allow.
SmallVector<Nest, 2> planNests(Family &family, const TierOptions &options,
                               const MachineModel &machine);

/// Conditions for the guards of `nest`, over the axes of its first sink.
Exprs findGuards(Family &family, const Nest &nest, const TierOptions &options);

/// Creates the test that turns skipping off. In training, a NaN in a skipped
/// block would leave the result finite while it spoils the gradients.
Expr createVeto(OpBuilder &builder, Family &family, const Nest &nest,
                Expr guard);

/// Creates the loop, and returns the new results of each sink in turn.
SmallVector<Value> buildNest(OpBuilder &builder, Family &family,
                             const Nest &nest, int64_t block,
                             const TierOptions &options);

/// The patterns for the states of a loop over time.
void populateStatePatterns(RewritePatternSet &patterns,
                           const TierOptions &options, TargetAttr target);

} // namespace refold::recompute

#endif // REFOLD_LIB_TIER_RECOMPUTE_PLAN_H
