//===- Triangles.h - Reductions under a triangular mask ---------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_TRIANGLES_H
#define REFOLD_ANALYSIS_TRIANGLES_H

#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/IndexTests.h"
#include "llvm/Support/Error.h"

namespace refold {

/// A reduction in which row i combines the terms j <= i, or j < i if it is
/// `strict`. Cumulative sums and causal linear attention are triangles.
///
/// Any other diagonal mask is reflected and shifted to this form, in which i
/// and j are called steps. For example, over 4 elements,
///
///   y[i] = sum_j (j > i ? x[j] : 0)
///
/// is `strict` and `reversed`. Row i is at step 3 - i, and the term at step j
/// is x[3 - j]. If the mask is offset or not square, some steps have no row or
/// no term in the source.
struct Triangle {
  /// The reduction, with a padded window turned into a mask.
  Stage source;
  Combiner combiner;
  /// The parallel axis of the rows, and the reduction axis of the columns.
  unsigned i, j;
  bool strict;
  /// Whether the source's terms are taken from the far end.
  bool reversed;
  /// The step of the source's row i.
  AffineExpr step;
  /// The term at steps i and j. Elementwise producers that use both are
  /// inlined.
  Expr term;

  ExprPool &pool() const { return *source.pool; }
  /// The mask, as an index that is >= 0 exactly where a term counts.
  AffineExpr test() const { return pool().axis(i) - pool().axis(j) - strict; }
  bool usesBoth(Expr value) const { return value->uses(i) && value->uses(j); }
  Expr at(Expr value, AffineExpr forI, AffineExpr forJ) const;
  /// `value` with the elementwise producers that use i and j inlined.
  Expr expand(Expr value) const;
  /// The first and the last step that the source has a row for.
  std::pair<AffineExpr, AffineExpr> steps() const {
    return extremesOf(step, source);
  }
  /// Which of i and j may reach a step that the source lacks, and need padding.
  AxisSet paddedAxes() const;
  /// Whether the steps are just the rows, and there is a term for each.
  bool isSquare() const;
};

/// `stage` as a strict and as a non-strict triangle, since j < i is j <= i - 1.
/// The strict one is first if its steps start at 0. Empty if the stage has no
/// mask on indices, and an error with the reason if its mask is no triangle.
llvm::Expected<SmallVector<Triangle, 2>> findTriangles(const Stage &stage);

/// The float sum that `read` reads, such as q . k, in the axes of `reader`. Its
/// reduction axes are added to those.
std::optional<Accumulator> openSum(Stage &reader, Expr read);

/// Whether `term` folds to the identity of `combiner`, taking 0 * x to be 0 and
/// x - inf to be -inf. The sign of a zero is ignored.
bool isIgnored(const Combiner &combiner, Expr term);

} // namespace refold

#endif // REFOLD_ANALYSIS_TRIANGLES_H
