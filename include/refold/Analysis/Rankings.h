//===- Rankings.h - Counts over all pairs of keys ---------------*- C++ -*-===//
//
// A sort is written as a count, for each key, of the keys that come before it:
//
//   rank[i] = sum_j (k[j] < k[i] or (k[j] == k[i] and j < i))
//
// The schedule finds those counts in linear time, if it meets them in this
// form. So the rewrites before it leave the keys and their two axes whole.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_ANALYSIS_RANKINGS_H
#define REFOLD_ANALYSIS_RANKINGS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// A sum of integers that compares each key with all the keys of its row.
struct Ranking {
  /// The axes i and j.
  unsigned own, other;
  /// The reads k[i] and k[j].
  Expr ownKey, otherKey;
};

/// Matches a stage that has just one such pair of reads.
std::optional<Ranking> matchRanking(const Stage &stage);

/// Whether `term` is 1 where the other key comes first in a stable sort, and 0
/// elsewhere. The keys are signed.
bool countsEarlierKeys(Expr term, const Ranking &ranking, bool descending);

} // namespace refold

#endif // REFOLD_ANALYSIS_RANKINGS_H
