//===- Extremes.h - A maximum or a minimum as comparisons -------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_EXTREMES_H
#define REFOLD_LIB_TARGET_CPU_EXTREMES_H

#include "refold/Dialect/Refold/Expr.h"

namespace refold::cpu {

/// `part`, with -0 less than +0 if it is a maximum or a minimum.
Expr orderZeros(Expr part);

/// A faster form of a maximum or a minimum of two variables, or null.
Expr expandExtreme(Expr part);

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_EXTREMES_H
