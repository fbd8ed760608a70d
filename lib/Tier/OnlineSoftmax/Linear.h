//===- Linear.h - Expressions that are linear in the score ------*- C++ -*-===//

#ifndef REFOLD_LIB_TIER_ONLINESOFTMAX_LINEAR_H
#define REFOLD_LIB_TIER_ONLINESOFTMAX_LINEAR_H

#include "refold/Dialect/Refold/Expr.h"

namespace refold::softmax {

bool isCast(Expr value);
bool contains(Expr root, Expr wanted);

/// `value`, given that `condition` holds.
Expr assume(Expr value, Expr condition);

/// The factor of `variable` in `value`, as a `type`. Null unless `value` is
/// linear in it.
Expr slope(Expr value, Expr variable, Type type);

/// Whether `exponent` is a multiple of `x - other`, with nothing added.
bool isDifference(Expr exponent, Expr x, Expr other);

} // namespace refold::softmax

#endif // REFOLD_LIB_TIER_ONLINESOFTMAX_LINEAR_H
