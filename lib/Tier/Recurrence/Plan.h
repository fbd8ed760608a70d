//===- Plan.h - The form of a step that is affine in its state --*- C++ -*-===//
//
// A plan says that one step of a loop is
//
//   S' = decay * S  +  writes  +  sum_r row_r * w_r
//   w_r = column_r  +  sum_k read_r[k] * S[k]
//
// where only the w_r need the state. With no r the factor of S is diagonal, and
// otherwise diagonal plus low rank. The gated delta rule,
//
//   S' = g S + k (b (v - g k^T S))^T,
//
// has the decay g, and one r with the row k, the column b v and the read
// -b g k.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TIER_RECURRENCE_PLAN_H
#define REFOLD_LIB_TIER_RECURRENCE_PLAN_H

#include "Polynomial.h"
#include "refold/Machine/MachineModel.h"
#include "refold/Tier/Tier.h"
#include "llvm/Support/Error.h"

namespace refold::recurrence {

struct LowRankTerm {
  Monomial row;
  Polynomial column, read;
};

struct Plan {
  Value before() const { return loop.before(state); }
  Value init() const { return loop->getInits()[state]; }
  /// The type that the new arithmetic has.
  Type type() const;
  /// Whether a `select` may keep a part of the state, or a NaN, from a step.
  bool selects() const;
  /// Whether the state only adds up its writes.
  bool isSum() const;
  /// The axes that only `point` has, and those that only `readPoint` has.
  AxisSet rowAxes(const Domain &domain) const {
    return domain.axesOf(point) & ~domain.axesOf(readPoint);
  }
  AxisSet readAxes(const Domain &domain) const {
    return domain.axesOf(readPoint) & ~domain.axesOf(point);
  }

  StepLoop loop;
  unsigned state;
  /// The axes of the state. `readPoint` has others along the rows, which are
  /// the dimensions that a read sums over.
  Indices point, readPoint;
  Polynomial decay, writes;
  SmallVector<LowRankTerm, 1> ranks;
  /// Whether it takes the steps from the last to the first, as a gradient does.
  bool reversed = false;
};

/// A narrow value that is computed from wide ones, as an output is.
struct Readout {
  Indices point;
  Polynomial terms;
};

/// Loops that pass wide series to each other, and so are rewritten together. A
/// recurrence and its gradient are one family.
struct Family {
  Family(ExprPool &pool, StepLoop first);

  /// Any other loop is no recurrence, and needs no reason why it stays.
  bool hasFloatStates() const;
  /// Finds `plans`, or says why a step has none.
  llvm::Error makePlans();
  /// Finds `readouts`, or says why the states cannot be kept by chunks.
  llvm::Error planChunks();
  /// Says why the loop cannot be a scan.
  llvm::Error checkScan();

  Widths widths;
  /// In the order of their block.
  SmallVector<StepLoop, 2> loops;
  Domain domain;
  Expander expander;
  SmallVector<Plan, 2> plans;
  llvm::MapVector<Value, Readout> readouts;
};

/// Whether all elements of a state's matrix decay alike.
bool hasScalarDecay(const Family &family);
/// Whether a step sums over its state for each element of the next one.
bool multipliesDenseMatrix(const Family &family);
/// The steps in a chunk by the machine's model, or 0 if the loop is faster.
int64_t chooseChunk(Family &family, const MachineModel &machine);
int64_t chooseScanChunk(Family &family, const MachineModel &machine);
/// The steps in a slab, or 0 if all chunks can be computed at once.
int64_t chooseSlab(Family &family, int64_t chunk, const MachineModel &machine);

void buildSlabs(RewriterBase &rewriter, Family &family, int64_t size);
void buildChunks(RewriterBase &rewriter, Family &family, int64_t chunk,
                 const TierOptions &options);
/// Keeps the loops, and computes their steps from the plans.
void buildFactored(RewriterBase &rewriter, Family &family);
void buildScan(RewriterBase &rewriter, Family &family, int64_t chunk);
/// Replaces a loop that only adds up with sums over all its steps, if its terms
/// can be computed outside it.
LogicalResult buildSum(RewriterBase &rewriter, Family &family);

} // namespace refold::recurrence

#endif // REFOLD_LIB_TIER_RECURRENCE_PLAN_H
