//===- RowGroups.h - Products whose rows fall into groups -------*- C++ -*-===//
//
// In a mixture of experts, each token is a row, and `e[r]` says which expert it
// goes to. That is its group. The layer and the gradient of its weights are
//
//   y[r, n]    = sum_k x[r, k] * w[e[r], k, n]
//   d[g, k, n] = sum_r (e[r] == g ? x[r, k] * y[r, n] : 0)
//
// As written, the first reuses no weight, and the second takes every row for
// every group. For the rows of one group, both are ordinary products.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_SCHEDULE_ROWGROUPS_H
#define REFOLD_LIB_SCHEDULE_ROWGROUPS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

struct RowGroups {
  /// The sum, with an axis for the groups, and without the test or the gather
  /// that ties a row to its group. It only has a meaning for a group's rows.
  Stage product;
  /// A reshape may have split the rows, which are then in row-major order.
  AxisSet rowAxes;
  unsigned groupAxis;
  /// An index that depends only on the row.
  Expr group;
  /// Whether the row is in any group. Otherwise its terms are zeros.
  Expr isMember;

  bool sumsRows() const { return rowAxes & product.reductionAxes(); }
};

/// Matches either formula, with any further axes and arithmetic.
std::optional<RowGroups> matchRowGroups(OpBuilder &builder, const Stage &stage);

/// sum_(j, k) f(w[e[r, j], k, n])  ->  sum_j t[r, j, n]
///
/// A token may add up several experts in one sum. Each pair of a token and an
/// expert is then a row of `t`. Leaves any other stage as it is.
void separateChoices(RewriterBase &rewriter, StageOp op);

/// Replaces a scatter that adds the outer product of each row to its group with
/// the second formula. Leaves any other as it is.
void spellOutGroupSums(RewriterBase &rewriter, ScatterOp op);

} // namespace refold

#endif // REFOLD_LIB_SCHEDULE_ROWGROUPS_H
