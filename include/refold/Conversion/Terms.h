//===- Terms.h - The step of a reduction, taken apart -----------*- C++ -*-===//

#ifndef REFOLD_CONVERSION_TERMS_H
#define REFOLD_CONVERSION_TERMS_H

#include "refold/Analysis/Combiners.h"

namespace refold {

Expr zeroOf(ExprPool &pool, Type type);

/// The term of `step`, if that combines `accumulator` with one by a known law.
/// Otherwise null.
Expr termOf(Expr step, Expr accumulator);

/// select(c, a + x, a)  ->  a + select(c, x, 0), for the accumulator `a` that
/// starts from `init`, and any combiner with an identity.
Expr moveMasksToTerms(Expr step, Expr accumulator, Expr init);

/// Cuts a reduction's body into terms and a combiner. Argument `n` of `body`
/// is accumulator `n`. A term that is not simply combined with one accumulator,
/// as in argmax, rides on an accumulator of its own that never changes.
void separateTerms(Stage &stage, ArrayRef<Expr> inits, Exprs body);

} // namespace refold

#endif // REFOLD_CONVERSION_TERMS_H
