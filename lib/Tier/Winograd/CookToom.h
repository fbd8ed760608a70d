//===- CookToom.h - Generating Winograd's transform matrices ----*- C++ -*-===//

#ifndef REFOLD_LIB_TIER_WINOGRAD_COOKTOOM_H
#define REFOLD_LIB_TIER_WINOGRAD_COOKTOOM_H

#include "llvm/ADT/SmallVector.h"

namespace refold::winograd {

/// Rows of coefficients. They are derived exactly, and rounded once.
using Matrix = llvm::SmallVector<llvm::SmallVector<double>>;

/// With more points than this, f32 would lose too many digits.
constexpr int64_t maxPoints = 8;

/// F(m, r), which makes m outputs of an r-tap filter g from t = m + r - 1
/// inputs d with t products:
///
///   y = output * ((filter * g) . (input * d))
///
/// The points are 0, then pairs p and -p, and last infinity.
struct CookToom {
  CookToom(int64_t outputs, int64_t taps);

  Matrix input, filter, output;
};

} // namespace refold::winograd

#endif // REFOLD_LIB_TIER_WINOGRAD_COOKTOOM_H
