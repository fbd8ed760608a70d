//===- Upcoming.h - Prefetching under a contraction -------------*- C++ -*-===//
//
// A contraction waits for arithmetic, and the maps after it wait for memory. So
// the contraction asks for their lines, a few at a time. When it has done a
// third of its products, it has asked for a third of the lines. It asks for its
// own rows in the same way, with a head start.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_CPU_UPCOMING_H
#define REFOLD_LIB_TARGET_CPU_UPCOMING_H

#include "TileValues.h"

namespace refold::cpu {

/// The rows of a contraction, if its register tiles should cross all the
/// columns before they take the next rows. Otherwise none.
AxisSet findSweptRows(StageOp op, const Stage &stage);

class Upcoming {
public:
  /// Creates before `op` the addresses at which the lines start. `loops` are
  /// all the axes of `stage`, outermost first.
  Upcoming(ImplicitLocOpBuilder &builder, StageOp op, const Stage &stage,
           ArrayRef<unsigned> loops);

  /// A few lines are asked for before each run of the innermost loop. A
  /// processor drops a long burst, so more are spread over that loop's steps.
  enum class Pace { EachRun, EachStep };

  /// Whether the contraction's own rows are among the lines.
  bool hasOwnRows() const;
  /// Asks for the share of the lines that falls to `tile`.
  void prefetch(const Tile &tile, Pace pace) const;

private:
  /// The cache lines of a box in a buffer.
  struct Lines {
    struct Level {
      /// In elements.
      int64_t stride;
      int64_t count;
      /// That of the outermost loop that moves along it.
      int64_t depth;
    };
    int64_t size() const;

    /// Outermost first.
    SmallVector<Level> levels;
    /// That of the first element, in terms of symbols.
    AffineExpr address;
    Value elements, start;
    /// How many lines the prefetches are ahead, and the start of the box into
    /// which they run on.
    int64_t lead = 0;
    Value nextStart;
    /// Null if they are always wanted.
    Value wanted;
    Pace pace;
  };

  std::optional<Lines> findLines(const Stage &owner, Expr access,
                                 ArrayRef<unsigned> order) const;
  void prefetchLines(const Lines &box, Value first, int64_t count) const;

  ImplicitLocOpBuilder &builder;
  const Stage &stage;
  SmallVector<unsigned> loops;
  /// The products in one run of the innermost loop.
  double productsInRun = 0;
  SmallVector<Lines> boxes;
};

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_UPCOMING_H
