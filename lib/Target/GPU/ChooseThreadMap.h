//===- ChooseThreadMap.h - The thread map of one stage ----------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_GPU_CHOOSETHREADMAP_H
#define REFOLD_LIB_TARGET_GPU_CHOOSETHREADMAP_H

#include "Model.h"
#include "ThreadMap.h"

namespace refold::simt {

/// Lanes lie side by side in memory, in the largest of `accesses`.
ThreadMap coalesce(const Stage &stage, ArrayRef<Expr> accesses, unsigned bits);

/// What the stages around a contraction would like of its thread map.
struct Wishes {
  /// The thread maps of its arrays, over its axes, most important first.
  SmallVector<ThreadBits, 2> maps;
  /// The axes that another stage reduces, which should not cross warps.
  AxisSet reducedLater = 0;
  /// The axis along which the result is stored.
  AxisSet stored = 0;
};

/// Fragments of the matrix unit, or else a tile of sums in each thread.
ThreadMap tileContraction(const Stage &stage, Contraction contraction,
                          const Wishes &wishes, unsigned bits,
                          const Model &machine);

/// Chooses the steps for given bits.
ThreadMap inherit(const Stage &stage, const ThreadBits &bits);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_CHOOSETHREADMAP_H
