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
#include "mlir/IR/PatternMatch.h"

namespace refold::cpu {

/// Whether `stage` is a thin product with long rows of terms in memory.
bool streamsItsMatrix(const Stage &stage);

/// The thin product whose matrix `stage` reads in order, with `vectorAxis`
/// along the lanes.
std::optional<ThinProduct> matchStream(const Stage &stage, int vectorAxis);

/// sum_(j, p < 2) f(w[j], p) x[2j + p]
///   ->  sum_j f(w[j], 0) x[2j] + f(w[j], 1) x[2j + 1]
///
/// The codes that share a word then share its load, and each has constant
/// shifts.
LogicalResult spellOutCodes(StageOp op, Stage &stage,
                            PatternRewriter &rewriter);

/// sum_(g, j < 4) f(w[4g + j], s[g])  ->  sum_i f(w[i], s[i / 4])
///
/// A group with fewer words than a vector has lanes would leave some empty.
LogicalResult joinShortGroups(StageOp op, Stage &stage,
                              PatternRewriter &rewriter);

/// total + (a b + c d)  ->  fma(c, d, fma(a, b, total))
///
/// Rewrites the `step` of a sum whose codes are spelt out, and no other.
Expr chainCodes(const Stage &stage, Expr step);

/// How far to unroll each axis of such a stream, with `lanes` terms in a
/// vector.
SmallVector<int64_t> chooseStreamTile(const Stage &stage,
                                      const ThinProduct &product,
                                      unsigned vectorAxis, int64_t lanes,
                                      TargetAttr target);

/// Bytes of a stream that one step of a register tile asks for.
struct Lookahead {
  Expr first;
  int64_t bytes;
};

/// `stage` has its schedule, and a step covers `terms` of its vector axis.
std::optional<Lookahead> findLookahead(const Stage &stage, int64_t terms);

/// What each register tile asks for of the arrays that have a short row for
/// each column, such as the scales of its groups.
SmallVector<Lookahead> findSideStreams(const Stage &stage,
                                       const ThinProduct &product);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_THINPRODUCTS_H
