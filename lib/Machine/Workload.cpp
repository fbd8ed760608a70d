//===- Workload.cpp - A group, as a machine model sees it -----------------===//

#include "refold/Machine/Workload.h"
#include "refold/Analysis/Cost.h"

using namespace refold;

Work::Access::Spans Work::Access::spansIn(ArrayRef<double> extents) const {
  Spans spans{.bytes = elementBytes, .arrayBytes = elementBytes};
  bool contiguous = true;
  for (const auto &[extent, axes, width, moves] : llvm::reverse(dims)) {
    double reach = width, points = width;
    for (auto [axis, factor] : axes) {
      reach += factor * (extents[axis] - 1);
      points *= extents[axis];
    }
    (contiguous ? spans.bytes : spans.count) *=
        contiguous ? reach : std::min(reach, points);
    spans.streams |= contiguous && moves;
    contiguous &= reach >= extent;
    spans.arrayBytes *= extent;
  }
  return spans;
}

SmallVector<double> Work::extentsIn(ArrayRef<int64_t> sizes) const {
  SmallVector<double> extents;
  for (auto [axis, cut] : llvm::zip(stage->axes, cuts))
    extents.push_back(cut == uncut ? estimate(axis.extent) : sizes[cut]);
  return extents;
}

double Workload::maskedPoints(const Work &work, ArrayRef<int64_t> sizes) const {
  double points = work.skippable;
  for (int cut : masked)
    points *= sizes[cut];
  return points;
}
