//===- GroupProduct.h - A contraction that warps start together -*- C++ -*-===//
//
// Four warps that lie along the rows of a contraction hold 64 rows of its sums
// in just the registers in which `wgmma` wants them. So the thread map is one
// that `mma.sync` can serve too, and does wherever `wgmma` cannot.
//
// The unit reads the right factor from shared memory by itself, and the left
// one from there or from registers.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_GPU_GROUPPRODUCT_H
#define REFOLD_LIB_TARGET_GPU_GROUPPRODUCT_H

#include "Model.h"
#include "ThreadMap.h"

namespace refold::simt {

/// The unit takes a tile in panels: strips of columns that are at most this
/// wide, each in one piece and with a fixed swizzle. A panel starts on a
/// multiple of eight such rows.
constexpr int64_t panelBytes = 128, panelAlignment = 8 * panelBytes;

struct GroupProduct {
  /// Nothing unless the chip, the thread map and the right factor all suit.
  static std::optional<GroupProduct> match(const Stage &stage,
                                           const Model &machine);

  const MatrixInstruction *instruction;
  /// The factors, as halves.
  Expr left, right;
  /// Whether `left` is a tile in shared memory, as `right` is.
  bool readsLeft;
  /// How many neighbouring columns one group holds.
  int64_t columns;
  /// Whether no step has terms beyond the stage. The unit cannot mask those,
  /// and a tile may hold a NaN there, so such a step is left to `mma.sync`.
  bool hasWholeTerms;
};

/// The bits of a group's warps, for a contraction whose rows are on `row`.
ThreadBits groupWarps(int64_t row);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_GROUPPRODUCT_H
