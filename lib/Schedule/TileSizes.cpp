//===- TileSizes.cpp - The search for a group's tile sizes ----------------===//

#include "Group.h"
#include "refold/Analysis/Cost.h"

using namespace refold;

/// The sizes that may follow `size`. One that divides the extent leaves no
/// remainder, but in a long extent it has to suit the lanes as well.
static SmallVector<int64_t> largerSizes(int64_t size, OpFoldResult extent,
                                        const MachineModel &machine) {
  constexpr int64_t shortExtent = 64;
  int64_t whole = estimate(extent), twoVectors = 2 * machine.getLanes();
  SmallVector<int64_t> sizes;
  for (int64_t power : {1, 2})
    sizes.push_back(
        std::min<int64_t>(llvm::bit_floor<uint64_t>(size) << power, whole));
  if (isa<Value>(extent) || machine.traits.padsTilesToPowersOfTwo)
    return sizes;
  for (int64_t parts = 1; parts <= shortExtent && whole / parts > size; ++parts)
    if (int64_t part = whole / parts;
        whole % parts == 0 && part <= 4 * size &&
        (parts == 1 || whole <= shortExtent || part % twoVectors == 0))
      sizes.push_back(part);
  return sizes;
}

/// Halves one size, perhaps several times, to grow another, while that helps.
/// The size that grew first may have left too few tasks for the others to grow.
static void trade(Tiling &best, const Group &group, const MachineModel &machine,
                  function_ref<void(Tiling &)> evaluate) {
  int64_t twoVectors = 2 * machine.getLanes();
  for (Tiling start; start.sizes != best.sizes;) {
    start = best;
    for (auto [grows, extent] : llvm::enumerate(group.extents))
      for (int64_t size : largerSizes(start.sizes[grows], extent, machine))
        for (unsigned shrinks : llvm::seq(group.extents.size())) {
          Tiling traded = start;
          traded.sizes[grows] = size;
          while (shrinks != grows && size > start.sizes[grows] &&
                 traded.sizes[shrinks] % (2 * twoVectors) == 0) {
            traded.sizes[shrinks] /= 2;
            evaluate(traded);
            if (traded.cycles < 0.98 * start.cycles &&
                traded.cycles < best.cycles)
              best = traded;
          }
        }
  }
}

/// A task has memory for whole tiles, however short a dynamic extent proves to
/// be. With several such extents, that could be gigabytes for a tiny input.
static bool reservesTooMuch(const Workload &load, ArrayRef<int64_t> sizes) {
  constexpr double mostBytes = 32 << 20, fewPoints = 64;
  for (const Work &work : load.works)
    for (const Work::Access &access : work.accesses) {
      double bytes = access.elementBytes, unsure = 1;
      for (const Work::Access::Dim &dim : access.dims)
        for (unsigned axis : llvm::make_first_range(dim.axes)) {
          OpFoldResult extent = work.stage->axes[axis].extent;
          int cut = work.cuts[axis];
          int64_t size =
              cut == uncut ? boundOf(extent).value_or(1) : sizes[cut];
          bytes *= size;
          unsure *= cut != uncut && !boundOf(extent) ? size : 1;
        }
      if (access.local && bytes > mostBytes && unsure > fewPoints)
        return true;
    }
  return false;
}

// Grows whichever size helps most for how much it grows, while that helps. On a
// tie the innermost axis wins.
Tiling refold::chooseTiling(const Group &group, const MachineModel &machine,
                            std::optional<int64_t> cores) {
  Workload load = describeWork(group);
  MachineModel::Timer timeOf = machine.createTimer(load);
  auto evaluate = [&](Tiling &tiling) {
    tiling.tasks = 1;
    for (auto [extent, size] : llvm::zip(group.extents, tiling.sizes))
      tiling.tasks *= llvm::divideCeil(estimate(extent), size);
    tiling.cycles = timeOf(tiling, cores.value_or(machine.cores));
    if (reservesTooMuch(load, tiling.sizes))
      tiling.cycles = INFINITY;
  };
  Tiling best{SmallVector<int64_t>(group.extents.size(), 1)};
  for (const Group::Member &member : group.stages)
    if (std::optional<unsigned> axis = findSwitchAxis(*member.stage);
        axis && member.cuts[*axis] != uncut)
      best.sizes[member.cuts[*axis]] =
          estimate(member.stage->axes[*axis].extent);
  // Fewer rows or columns than a matrix instruction's would take just as long.
  int64_t leastSide = 1;
  for (const MatrixInstruction &instruction : machine.instructions)
    leastSide = std::max(leastSide, instruction.rows);
  for (const Work &work : load.works)
    if (work.contraction)
      for (AxisSet side : {work.contraction->rows, work.contraction->columns})
        if (int cut = work.cuts[longestOf(*work.stage, side)]; cut != uncut)
          best.sizes[cut] =
              std::max(best.sizes[cut],
                       std::min(leastSide, estimate(group.extents[cut])));
  evaluate(best);
  for (bool improved = true; improved;) {
    Tiling next = best;
    double bestGain = 0;
    for (auto [position, extent] : llvm::enumerate(group.extents))
      for (int64_t size : largerSizes(best.sizes[position], extent, machine)) {
        Tiling grown = best;
        grown.sizes[position] = size;
        evaluate(grown);
        double doublings = std::log2(double(size) / best.sizes[position]);
        double gain =
            std::log(best.cycles / grown.cycles) / std::max(1.0, doublings);
        if (gain >= bestGain) {
          bestGain = gain;
          next = grown;
        }
      }
    improved = next.cycles < 0.997 * best.cycles;
    if (improved)
      best = next;
  }

  trade(best, group, machine, evaluate);

  // Little work is better done by the calling thread.
  Tiling single{llvm::map_to_vector(group.extents, estimate)};
  evaluate(single);
  return single.cycles < best.cycles ? single : best;
}
