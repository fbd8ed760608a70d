//===- Plan.cpp - Which sinks share a loop --------------------------------===//

#include "Plan.h"

#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::recompute;

bool recompute::mayRegroup(const Stage &stage, const TierOptions &options) {
  std::optional<Combiner> combiner =
      stage.accumulators.size() == 1 ? combinerOf(stage) : std::nullopt;
  return combiner && (!combiner->rounds ||
                      (summandOf(stage) && options.fpReorder && !stage.pinned));
}

AxisSet recompute::keptAxes(Family &family, const Sink &sink,
                            const TierOptions &options) {
  const Stage &stage = *sink.stage;
  AxisSet kept = stage.parallelAxes();
  if (!mayRegroup(stage, options) || !(sink.sides() & ~kept))
    return kept;
  // A result of this size is no larger than what the squares are made from.
  double room = 0;
  for (const auto &[node, place] : family.coneOf(sink)) {
    auto op = cast<StageOp>(node.first);
    const Stage &square = family.squares.stageOf(op);
    for (Expr read : readsOf(square.roots()))
      if (!family.findPulled(op, read))
        room = std::max(room, volumeOf(square, read->axes));
  }
  AxisSet others = sink.tile & ~kept & ~sink.sides();
  if (sink.isState())
    kept |= axisBit(sink.across);
  for (AffineExpr axis : stage.indicesOf(others))
    if (volumeOf(stage, kept | axisBit(*asAxis(axis))) <= room)
      kept |= axisBit(*asAxis(axis));
  return kept;
}

/// Whether the loop can compute `sink`, by blocks along its first side.
static bool fits(const Sink &sink, const TierOptions &options) {
  const Stage &stage = *sink.stage;
  if (!sink.isState())
    return stage.reduces() ? mayRegroup(stage, options)
                           : stage.outputs.size() == 1;
  // Any other reduction goes on from block to block, in its own order.
  return mayRegroup(stage, options) ||
         (!(stage.pinned && summandOf(stage)) &&
          !stage.axes[sink.across].reduces &&
          llvm::countr_zero(stage.reductionAxes()) == int(sink.cut()));
}

/// Whether tiles that meet in `sink` leave enough tasks for all the cores.
static bool mayMeet(Family &family, const Sink &sink,
                    const TierOptions &options, const MachineModel &machine) {
  double tasks = volumeOf(*sink.stage, keptAxes(family, sink, options) &
                                           sink.tile & ~sink.sides());
  return tasks * machine.traits.mostPrivateCopies >= machine.cores;
}

/// The sinks of `waiting` that could share the blocks of `seed`.
static Nest gather(Family &family, const Sink &seed, ArrayRef<Sink> waiting,
                   const TierOptions &options, const MachineModel &machine) {
  Nest states, outputs;
  for (const Sink &other : waiting)
    for (const Sink &sink : {other, other.turned()}) {
      if (sink.level != seed.level || family.placeIn(seed, sink).empty() ||
          (sink.op == seed.op && sink.along != seed.along))
        continue;
      if (fits(sink, options) &&
          (!sink.meets() || mayMeet(family, sink, options, machine)))
        (sink.isState() ? states : outputs).push_back(sink);
      break;
    }
  if (!states.empty())
    states.append(outputs);
  return states;
}

SmallVector<Nest, 2> recompute::planNests(Family &family,
                                          const TierOptions &options,
                                          const MachineModel &machine) {
  // The more sinks the better, and then the less that tiles add up in memory.
  auto merit = [](const Nest &nest) {
    double shared = 0;
    for (const Sink &sink : nest)
      shared +=
          sink.meets() ? volumeOf(*sink.stage, sink.stage->parallelAxes()) : 0;
    return std::pair(nest.size(), -shared);
  };
  SmallVector<Nest, 2> nests;
  Nest waiting = family.sinks;
  for (const Sink &seed : family.sinks) {
    if (llvm::none_of(waiting,
                      [&](const Sink &sink) { return sink.op == seed.op; }))
      continue;
    Nest nest = std::ranges::max(
        gather(family, seed, waiting, options, machine),
        gather(family, seed.turned(), waiting, options, machine), {}, merit);
    for (const Sink &taken : nest)
      llvm::erase_if(waiting,
                     [&](const Sink &sink) { return sink.op == taken.op; });
    if (!nest.empty())
      nests.push_back(nest);
  }
  // A sum over a stack of squares keeps both sides, so only the stack is left.
  for (Sink sink : waiting) {
    AxisSet stacks = sink.tile & sink.stage->reductionAxes();
    if (nests.empty() || !stacks || (stacks & sink.sides()) ||
        mayMeet(family, sink, options, machine))
      continue;
    sink.stack = longestOf(*sink.stage, stacks);
    if (fits(sink, options))
      nests.push_back({sink});
  }
  return nests;
}
