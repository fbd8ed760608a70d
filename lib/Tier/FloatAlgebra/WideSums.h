//===- WideSums.h - Which sums may accumulate in f64 ------------*- C++ -*-===//

#ifndef REFOLD_LIB_TIER_FLOATALGEBRA_WIDESUMS_H
#define REFOLD_LIB_TIER_FLOATALGEBRA_WIDESUMS_H

#include "refold/Dialect/Refold/RefoldOps.h"

namespace refold {

/// Marks the sums and scans of f32 as `wide`, apart from products of matrices
/// and what is inside a loop.
void markWideSums(Operation *root);

} // namespace refold

#endif // REFOLD_LIB_TIER_FLOATALGEBRA_WIDESUMS_H
