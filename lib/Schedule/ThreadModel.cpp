//===- ThreadModel.cpp - The time of a tiling, with a thread to a task ----===//
//
// A task pays for its arithmetic, for the cache lines that it fetches, and for
// each stage that it starts. Larger tiles fetch and start less, until their own
// values leave the cache or there are too few of them to keep the cores busy.
// All times are in cycles.
//
//===----------------------------------------------------------------------===//

#include "Work.h"
#include "refold/Analysis/Cost.h"

using namespace refold;

constexpr double l2LineCycles = 2, transposeCycles = 8;
/// The prefetcher has to find each run of lines anew.
constexpr double runCycles = 24, pageBytes = 4096;
constexpr double stageCycles = 40, taskCycles = 300, launchCycles = 5000;

/// One pass over a buffer of the task's own.
static double localTraffic(double bytes, TargetAttr target) {
  return bytes / lineBytes *
         (bytes <= target.getL1Bytes() / 2.0   ? 0
          : bytes <= target.getL2Bytes() / 2.0 ? l2LineCycles
          : bytes <= target.getL2Bytes() * 4.0 ? 2 * l2LineCycles
                                               : 6 * l2LineCycles);
}

static double traffic(const Work::Access &access, ArrayRef<double> extents,
                      TargetAttr target) {
  double runBytes = access.elementBytes, wholeBytes = runBytes, runs = 1;
  bool contiguous = true, streams = false;
  for (const auto &[extent, axes, width, moves] : llvm::reverse(access.dims)) {
    double span = width, points = width;
    for (auto [axis, factor] : axes) {
      span += factor * (extents[axis] - 1);
      points *= extents[axis];
    }
    (contiguous ? runBytes : runs) *=
        contiguous ? span : std::min(span, points);
    streams |= contiguous && moves;
    contiguous &= span >= extent;
    wholeBytes *= extent;
  }
  // A loop that takes less than a line at a time stays on the same runs, as
  // long as their next lines do not crowd each other out of L1.
  if (!access.local && access.repeats > 1 && streams && runBytes <= lineBytes &&
      runs * std::min(pageBytes,
                      access.dims.back().extent * access.elementBytes) <=
          target.getL1Bytes() / 2.0)
    return runs * runBytes / lineBytes * fetchCycles(wholeBytes, target);
  double bytes = runs * runBytes;
  if (access.local)
    return localTraffic(bytes, target);
  double fetching = runs * (runCycles + std::ceil(runBytes / lineBytes) *
                                            fetchCycles(wholeBytes, target));
  if (!access.packed)
    return fetching;
  return fetching + 2 * localTraffic(bytes, target) +
         (access.transposed ? bytes / lineBytes * transposeCycles : 0);
}

static double cycles(const Work &work, ArrayRef<int64_t> sizes,
                     TargetAttr target) {
  SmallVector<double> extents = work.extentsIn(sizes);
  double terms = 1, outputs = 1;
  for (auto [axis, extent] : llvm::zip(work.member->stage->axes, extents)) {
    terms *= extent;
    outputs *= axis.reduces ? 1 : extent;
  }
  double lanes = target.getVectorBits() / 32.0;
  double arithmetic = work.repeats *
                      (terms * work.termCycles + outputs * work.outputCycles) /
                      lanes;
  double total = work.repeats * stageCycles + arithmetic;
  for (const Work::Access &access : work.accesses) {
    double moving = access.repeats * traffic(access, extents, target);
    // A panel is read in the order of memory, so most of it arrives while the
    // arithmetic runs.
    if (access.inPanels)
      moving = std::max(moving / 8, moving - arithmetic);
    total += moving;
  }
  return total;
}

double refold::timeOnThreads(const Workload &load, const Tiling &tiling,
                             TargetAttr target) {
  double task = taskCycles;
  for (const Work &work : load.works)
    task += cycles(work, tiling.sizes, target) *
            (1 + load.wasteOf(work, tiling.sizes));
  if (tiling.tasks == 1)
    return task;
  return launchCycles +
         task * (std::ceil(tiling.tasks / target.getCores()) + 0.25);
}
