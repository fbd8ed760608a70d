//===- Masks.h - Where a mask makes a value zero ----------------*- C++ -*-===//

#ifndef REFOLD_ANALYSIS_MASKS_H
#define REFOLD_ANALYSIS_MASKS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// The masks of scores x, whose weights are exp(sign * rate * (x - maximum)).
/// Each test errs towards true, and is the condition of a guard.
struct ScoreMasks {
  /// Whether `score` is near enough to `maximum` to have a weight.
  Expr isNear(Expr score, Expr maximum) const;
  /// False where `score` is known to be masked from its cheap parts alone. A
  /// finite fill counts as a mask only if it is far from a given `maximum`.
  Expr isLive(Expr score, Expr maximum) const;
  /// Whether no mask that is added to `score` may hide it, or null if there is
  /// none. Such a mask may be finite, and only the sum tells whether it masks.
  /// A score that is merely far from the maximum is not masked: its weight of 0
  /// still passes a NaN on.
  Expr escapesAddedMasks(Expr score) const;

  /// Whether a part can be tested without computing the scores.
  std::function<bool(Expr)> isCheap;
  /// A tensor is taken for a mask only if it varies along one of these.
  AxisSet maskAxes = 0;
  /// 1 for a maximum, and -1 for a minimum.
  double sign = 1;
  double rate = 1;
  /// Whether to test for infinities in such a tensor.
  bool readsMasks = true;
  /// Whether the scores may be taken to be finite.
  bool approximates = false;
};

/// Follows the zeros of masks through products, sums and exponentials. With
/// p = exp(select(c, s, -inf) - m) / l, the product p * (dp - d) is zero
/// wherever c is false, unless m is -inf or l is 0.
struct Zeros {
  /// False only where `value` is zero, or a product with a zero.
  Expr mayBeNonZero(Expr value) const;

  ScoreMasks masks;
  /// The two axes along which a tile is cut, and all those that it has.
  AxisSet sides = 0, tile = 0;
  /// Whether the test may compute the scores under an added mask.
  bool hasScores = false;
  /// Whether a mask may hide a whole row, whose weights are then all NaN.
  bool hasEmptyRows = true;
};

/// A score that is a positive constant times `score`. Rounding keeps the order
/// of such products, so the greatest of them is the product with the greatest.
struct ScaledScore {
  /// `value` times the constant, rounded as the source rounds it.
  Expr scaled(Expr value) const;
  double scale() const;

  Expr score;
  /// The source's multiplication or division, or null if there is none.
  Expr scaling = nullptr;
};

/// select(mask, c * y, -inf)  is  c * select(mask, y, -inf)      if 0 < c <= 1
///
/// `resolve` gives the expression that a part stands for.
ScaledScore peelScale(Expr score, function_ref<Expr(Expr)> resolve);

/// Whether `live` only tests indices, and holds along the diagonal of a square.
/// Then some row of `stage` shows what is at each index of the axis `columns`.
bool keepsDiagonal(const Stage &stage, unsigned columns, Expr live);

/// Creates whether any tensor of floats that `roots` read has an infinity or a
/// NaN. A skipped block would hide that from a result, but not from gradients.
Expr createHasNonFinite(OpBuilder &builder, Location loc, ArrayRef<Expr> roots);

} // namespace refold

#endif // REFOLD_ANALYSIS_MASKS_H
