//===- ClosedForm.h - A state at any step of a chunk ------------*- C++ -*-===//
//
// With S_0 the state that a chunk starts from, the state before its step t is
//
//   G(t, start) S_0  +  sum_(j < t) G(t, j) write(j)
//
// where G(t, j) is the product of the decays of the steps between j and t. A
// decay only ever relates two steps. Nothing is divided and no logarithm is
// taken, so a gate may be tiny, 0 or negative.
//
// The w of a low-rank term reads that state, and is part of each later write.
// So the w of a chunk solve a unit lower triangular system,
// w = f + L w + B S_0. Its inverse T is found for all chunks at once. Only
// w = T f + (T B) S_0, and the next S_0, are left for a loop over the chunks.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TIER_RECURRENCE_CLOSEDFORM_H
#define REFOLD_LIB_TIER_RECURRENCE_CLOSEDFORM_H

#include "Grid.h"
#include "Network.h"

namespace refold::recurrence {

class ClosedForm {
public:
  /// Creates the loop over chunks, and what it needs. The factors of `plan`
  /// have the chunk and the step as axes already.
  ClosedForm(OpBuilder &builder, Domain &domain, const Grid &grid,
             const Plan &plan, bool finite);

  /// The element `indices` of the state before the step, or `after` it. The
  /// first or the `second` state of a monomial sums over axes that are not
  /// `taken`, and adds them to those.
  Polynomial at(ArrayRef<AffineExpr> indices, bool after, bool second,
                AxisSet &taken);
  /// The state after the last step.
  Value last;

private:
  /// One factor of the decay at step t, and its products: over the steps before
  /// t, between j and t, after t, and over all of a chunk.
  struct Decay {
    Expr own, before, between, after, total;
  };
  /// w = solved + sum_k weights[k] S_0[k]
  struct Solution {
    Expr row, solved, weights;
  };
  /// What some chunks multiply a state by. It is a matrix along the state's
  /// rows, if there are any.
  struct Transition {
    Indices rows, columns, point;
    Expr identity;
  };

  /// The index that is not negative if `earlier` is `gap` or more steps before
  /// the step.
  AffineExpr order(unsigned earlier, int64_t gap) const;
  void createDecays();
  Decay createDecay(Expr factor);
  Expr createProducts(Expr factor, bool reversed);
  Monomial pick(Expr Decay::*part) const;
  /// `write` as it reaches the step, from each earlier one. With `after`, the
  /// step itself has been taken too.
  Monomial fromEarlier(const Monomial &write, bool after = false) const;
  Solution solve();
  Expr createInverse(Expr system);
  Transition planTransition(const Solution &solution);
  void createMerge(LoopOp loop, const Transition &transition);
  void createLoop(const Solution &solution);
  Expr advance(Expr state, const Solution &solution, bool hasInputs,
               ArrayRef<AffineExpr> chunk, Expr &written);

  OpBuilder &builder;
  Domain &domain;
  ExprPool &pool;
  Grid grid;
  Plan plan;
  Network network;
  SmallVector<Decay, 1> decays;
  /// At the plan's point: the state that the chunk starts from, and all that a
  /// step writes.
  Expr start = nullptr;
  Polynomial writes;
};

} // namespace refold::recurrence

#endif // REFOLD_LIB_TIER_RECURRENCE_CLOSEDFORM_H
