//===- ThinProducts.h - Products that wait for memory -----------*- C++ -*-===//
//
// A product with few rows meets each weight once. If the terms lie along the
// matrix's rows in memory, so do the lanes, and the matrix is one stream that
// is read in order.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_CPU_THINPRODUCTS_H
#define REFOLD_LIB_TARGET_CPU_THINPRODUCTS_H

#include "Accesses.h"

namespace refold::cpu {

/// Whether `stage` is a thin product with long rows of terms in memory.
bool streamsItsMatrix(const Stage &stage);

/// The thin product whose matrix `stage` reads in order, with `vectorAxis`
/// along the lanes.
std::optional<ThinProduct> matchStream(const Stage &stage, int vectorAxis);

/// How far to unroll each axis of such a stream, with `lanes` terms in a
/// vector.
SmallVector<int64_t> chooseStreamTile(const Stage &stage,
                                      const ThinProduct &product,
                                      unsigned vectorAxis, int64_t lanes,
                                      TargetAttr target);

/// Bytes of a stream that one step of a register tile asks for.
struct StreamPrefetch {
  Expr first;
  int64_t bytes;
};

/// `stage` has its schedule, and a step covers `terms` of its vector axis.
std::optional<StreamPrefetch> findMatrixPrefetch(const Stage &stage,
                                                 int64_t terms);

/// What each register tile asks for of the arrays that have a short row for
/// each column, such as the scales of its groups.
SmallVector<StreamPrefetch> findSidePrefetches(const Stage &stage,
                                               const ThinProduct &product);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_THINPRODUCTS_H
