//===- Terms.h - Separating a reduction's terms and combiner ----*- C++ -*-===//

#ifndef REFOLD_CONVERSION_TERMS_H
#define REFOLD_CONVERSION_TERMS_H

#include "refold/Analysis/Combiners.h"

namespace refold {

Expr zeroOf(ExprPool &pool, Type type);

/// x, if `step` is `accumulator + x`, with any `Combiner` in the place of +.
/// Otherwise null.
Expr termOf(Expr step, Expr accumulator);

/// select(c, a + x, a)  ->  a + select(c, x, 0), for the accumulator `a` that
/// starts from `init`, and any combiner with an identity.
Expr moveMasksToTerms(Expr step, Expr accumulator, Expr init);

/// Splits a reduction's body into terms and a combiner. Argument `n` of `body`
/// is accumulator `n`. A stage has one term for each accumulator, so any extra
/// term, as in argmax, reaches the combiner through a dummy accumulator.
void separateTerms(Stage &stage, ArrayRef<Expr> inits, Exprs body);

} // namespace refold

#endif // REFOLD_CONVERSION_TERMS_H
