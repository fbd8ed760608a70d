//===- Work.h - What the models of a tiling's time look at ------*- C++ -*-===//

#ifndef REFOLD_LIB_SCHEDULE_WORK_H
#define REFOLD_LIB_SCHEDULE_WORK_H

#include "refold/Analysis/Contractions.h"
#include "refold/Schedule/Group.h"

namespace refold {

bool hasSymbols(AffineExpr index);

/// One stage, reduced to what does not depend on the tile sizes.
struct Work {
  struct Access {
    struct Dim {
      int64_t extent;
      /// The axes that index it, with their factors.
      SmallVector<std::pair<unsigned, int64_t>, 1> axes;
      /// How many neighbouring indices one point reads.
      int64_t width;
      /// Whether a loop moves along it.
      bool moves;
    };
    SmallVector<Dim> dims;
    double elementBytes;
    bool local;
    double repeats;
    /// Whether a task copies it into panels, and has to transpose it for that.
    bool packed = false, transposed = false;
    /// Whether it is a constant, which lies in such panels already.
    bool inPanels = false;
  };

  /// The extents of the stage in a tile.
  SmallVector<double> extentsIn(ArrayRef<int64_t> sizes) const;

  const Group::Member *member;
  std::optional<Contraction> contraction;
  double repeats = 1;
  bool skippable = false, reorders = false;
  double termCycles = 0, outputCycles = 0;
  SmallVector<Access> accesses;
};

struct Workload {
  explicit Workload(const Group &group);

  /// The larger a tile, the more of it a mask cuts through.
  double wasteOf(const Work &work, ArrayRef<int64_t> sizes) const;

  const Group &group;
  SmallVector<Work, 8> works;
  /// The extents along which a guard varies.
  llvm::SmallDenseSet<int> masked;
};

/// The cycles that all the tasks of `tiling` take, on threads or on warps.
double timeOnThreads(const Workload &load, const Tiling &tiling,
                     TargetAttr target);
double timeOnWarps(const Workload &load, const Tiling &tiling,
                   TargetAttr target);

} // namespace refold

#endif // REFOLD_LIB_SCHEDULE_WORK_H
