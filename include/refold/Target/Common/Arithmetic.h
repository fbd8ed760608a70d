//===- Arithmetic.h - Scalar code that LLVM can take ------------*- C++ -*-===//

#ifndef REFOLD_TARGET_COMMON_ARITHMETIC_H
#define REFOLD_TARGET_COMMON_ARITHMETIC_H

#include "mlir/IR/Operation.h"
#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// Computes narrow floats in f32, and spells out exp, exp2, expm1, log, log1p,
/// tanh and erf of f32. Those are within 3 ulp, and right for zeros, denormals,
/// infinities and NaN. An exponential with `afn` flushes results below 2^-126,
/// and overflows from 2^127.5. The remainder of f32 is spelt out exactly. A
/// target may have its `ownForm` of a part, or else gives null.
Expr expandMath(Expr root, function_ref<Expr(Expr)> ownForm = nullptr);

/// sum + a * b  ->  fma(a, b, sum)      where the sum is an accumulator
///
/// No other product is fused. One that also feeds a maximum has to round in the
/// same way wherever it is computed.
Expr contractStep(const Stage &stage, Expr step);

/// Makes every integer division and every conversion to an integer under `root`
/// defined, and expands the `math` ops that upstream cannot lower. Fails on a
/// float that no kernel has, with a message that names the `processor`.
mlir::LogicalResult legalizeArithmetic(mlir::Operation *root,
                                       llvm::StringRef processor);

} // namespace refold

#endif // REFOLD_TARGET_COMMON_ARITHMETIC_H
