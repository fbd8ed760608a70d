//===- CodeSums.h - Regrouping a sum over packed codes ----------*- C++ -*-===//
//
// Narrow weights are packed several to a word, and a few words to a group with
// one scale. These rewrites give a thin product of those a whole word in each
// lane.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TARGET_CPU_CODESUMS_H
#define REFOLD_LIB_TARGET_CPU_CODESUMS_H

#include "Accesses.h"
#include "mlir/IR/PatternMatch.h"

namespace refold::cpu {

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
/// Rewrites the `step` of a thin sum over codes, if its term adds only
/// products.
Expr chainCodes(const Stage &stage, Expr step);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_CODESUMS_H
