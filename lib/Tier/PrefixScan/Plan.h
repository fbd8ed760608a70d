//===- Plan.h - A triangle as a scan, or as a loop over chunks --*- C++ -*-===//
//
// A `Triangle` whose term does not depend on the row, y_i = sum_{j <= i} x_j,
// is a scan. The same holds for any combiner.
//
// A sum whose term is separable (see Separability.h) runs by chunks of rows.
// Each chunk takes earlier columns from a state S, and its own from a small
// triangle. With m the step before the chunk and m' its last one,
//
//   y_i = left(i, m) . S  +  sum_{m < j <= i} term(i, j)
//   S'  = decay(m', m) * S  +  sum_{m < j <= m'} right(m', j)
//
// For linear attention, tril(Q K^T) V, the state is the matrix sum_j k_j v_j^T.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TIER_PREFIXSCAN_PLAN_H
#define REFOLD_LIB_TIER_PREFIXSCAN_PLAN_H

#include "refold/Analysis/Formula.h"
#include "refold/Analysis/Separability.h"
#include "refold/Machine/MachineModel.h"
#include "refold/Tier/Tier.h"

namespace refold::scan {

/// The term of a triangle is
///
///   outer(i) * (test ? inner(i) * weight(i, j) : 0) * rest(j).
struct Plan {
  Plan(StageOp op, const Triangle &triangle, const TierOptions &options)
      : op(op), separator(triangle, options.approximates()),
        combiner(triangle.combiner), stateType(triangle.term->type) {}

  StageOp op;
  Separator separator;
  /// Factors of the row, hoisted out of the sum. `outer` is outside the mask,
  /// so it also applies to a row with no terms.
  SmallVector<Factor> outer, inner;
  Expr rest = nullptr;
  /// Combines the terms before the row's factors are applied. It is in f64 if
  /// the sum could overflow without them.
  Combiner combiner;
  /// Only a sum that runs by chunks has these. The products are those of the
  /// weight and the rest.
  Expr weight = nullptr;
  SmallVector<Product, 1> products;
  /// f64 if the products could cancel or overflow in the type of the sum, or
  /// have no features.
  Type stateType;
  /// Reductions that look for a column that makes the source NaN when masked.
  SmallVector<Stage, 0> spoilers;

  const Triangle &triangle() const { return separator.triangle; }
  Type sumType() const { return combiner.op->type; }
  ExprPool &pool() const { return triangle().pool(); }
  /// The axes that `product` is summed over, besides j.
  AxisSet summedAxes(const Product &product) const;
  /// The axes of the state of `product`.
  AxisSet stateAxes(const Product &product) const;
};

/// Empty if `op` has no mask on indices. An error gives the reason why a masked
/// reduction cannot be rewritten. Leaves the IR as it is.
llvm::Expected<std::optional<Plan>> makePlan(StageOp op, const Stage &stage,
                                             const TierOptions &options);

/// Makes the rows of `plan` NaN where the source's mask lets a NaN through.
void keepHiddenNans(Plan &plan);
/// `total`, or NaN if one of the plan's spoilers holds.
Expr spoil(OpBuilder &builder, const Plan &plan, Expr total);

/// The state of a product of an earlier sum, which another one reads too.
struct SharedState {
  unsigned plan, product;
  /// Where the axes of that sum lie among those of the reader.
  Indices point;
};

/// A state of `earlier` that holds just what `product` of `plan` needs. The
/// gradients of the keys and the values of linear attention have one.
std::optional<SharedState> findSharedState(ArrayRef<Plan> earlier,
                                           const Plan &plan,
                                           const Product &product);

/// Sums that can share one loop, and with it the scores of each chunk or a
/// state.
struct Family {
  std::vector<Plan> plans;
  /// Whether something else needs those scores whole.
  bool scoresEscape = false;
};
Family findFamily(const Plan &plan, const TierOptions &options,
                  const MachineModel &machine);

/// Creates the result of the plan's op. `total` is the combination of `start`
/// and the terms of row i, before the row's factors and the epilogue.
Value createResult(OpBuilder &builder, const Plan &plan, Expr total,
                   Expr start);

void buildScan(PatternRewriter &rewriter, const Plan &plan);
void buildChunks(PatternRewriter &rewriter, ArrayRef<Plan> plans,
                 int64_t chunk);

} // namespace refold::scan

#endif // REFOLD_LIB_TIER_PREFIXSCAN_PLAN_H
