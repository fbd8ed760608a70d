//===- Workload.h - A group, as a machine model sees it ---------*- C++ -*-===//
//
// The search for tile sizes asks for the time of hundreds of tilings. So the
// schedule first reduces a group to the facts that do not depend on the sizes.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_MACHINE_WORKLOAD_H
#define REFOLD_MACHINE_WORKLOAD_H

#include "refold/Analysis/Contractions.h"

namespace refold {

/// For each axis or dimension, which tile size cuts it, or `uncut`.
using Cuts = SmallVector<int, 6>;
constexpr int uncut = -1;

/// One stage of a group.
struct Work {
  /// An array that it reads or writes.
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
    /// What one tile touches. For 8 x 16 of a matrix of 512 x 512 in f32, that
    /// is 8 spans of 64 bytes.
    struct Spans {
      double count = 1, bytes = 0;
      /// The size of the whole array.
      double arrayBytes = 0;
      /// Whether the next block of a loop continues each span.
      bool streams = false;
    };
    Spans spansIn(ArrayRef<double> extents) const;

    SmallVector<Dim> dims;
    double elementBytes;
    /// Whether the array belongs to the task.
    bool local;
    /// How often a task makes the access.
    double repeats;
    /// Null for a gather or an output.
    Expr read;
  };

  /// The extents of the stage in a tile of `sizes`.
  SmallVector<double> extentsIn(ArrayRef<int64_t> sizes) const;

  StageOp op;
  const Stage *stage;
  Cuts cuts;
  std::optional<Contraction> contraction;
  /// Whether it is in a loop of the group, and another reduction is in there.
  bool inLoop = false, sharesLoop = false;
  /// How often a task runs it.
  double repeats = 1;
  /// Whether a guard may skip it, and whether it may reorder its terms.
  bool skippable = false, reorders = false;
  /// The simple ops for each term, and for each output.
  double termOps = 0, outputOps = 0;
  /// The axes of each factor that a task decodes as it packs it, and the ops
  /// for each of its elements.
  SmallVector<std::pair<AxisSet, double>, 1> decodings;
  SmallVector<Access> accesses;
};

struct Workload {
  /// The points of a tile that a mask's edge may cross, or 0 with no mask.
  double maskedPoints(const Work &work, ArrayRef<int64_t> sizes) const;

  SmallVector<Work, 8> works;
  /// The tensors that the group defines.
  DenseSet<Value> locals;
  /// The tile sizes along which a guard varies.
  llvm::SmallDenseSet<int> masked;
};

} // namespace refold

#endif // REFOLD_MACHINE_WORKLOAD_H
