//===- MathFunctions.h - Scalar functions as vector arithmetic --*- C++ -*-===//

#ifndef REFOLD_TARGET_COMMON_MATHFUNCTIONS_H
#define REFOLD_TARGET_COMMON_MATHFUNCTIONS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// Computes narrow floats in f32, and spells out exp, exp2, expm1, log, log1p,
/// tanh and erf of f32. Those are within 3 ulp, and right for zeros, denormals,
/// infinities and NaN. An exponential with `afn` flushes results below 2^-126,
/// and overflows from 2^127.5. A target may have its `ownForm` of a part, or
/// else gives null.
Expr expandMath(Expr root, function_ref<Expr(Expr)> ownForm = nullptr);

/// sum + a * b  ->  fma(a, b, sum)      where the sum is an accumulator
///
/// No other product is fused. One that also feeds a maximum has to round in the
/// same way wherever it is computed.
Expr contractStep(const Stage &stage, Expr step);

} // namespace refold

#endif // REFOLD_TARGET_COMMON_MATHFUNCTIONS_H
