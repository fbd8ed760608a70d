//===- Convolution.h - Recognizing a convolution for Winograd ---*- C++ -*-===//
//
// Winograd's minimal filtering (Lavin and Gray, 2015). A sum
//
//   y[h] = sum_c sum_r d[c, h + r] * g[c, r]
//
// is cut into tiles of m outputs, h = m * u + i. With the matrices of F(m, r),
//
//   V[p, u, c] = sum_a input[p, a] * d[c, m * u + a]
//   U[p, c]    = sum_r filter[p, r] * g[c, r]
//   M[p, u]    = sum_c V[p, u, c] * U[p, c]
//   y[h]       = sum_p output[i, p] * M[p, u]
//
// so a tile takes m + r - 1 products in place of m * r. Each further window is
// transformed in turn, and all other axes are carried along. The rounding error
// grows with m, and an infinite input spoils its whole tile.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_TIER_WINOGRAD_CONVOLUTION_H
#define REFOLD_LIB_TIER_WINOGRAD_CONVOLUTION_H

#include "refold/Dialect/Refold/Stage.h"
#include "refold/Machine/MachineModel.h"

namespace refold::winograd {

/// Rows of coefficients. They are derived exactly, and rounded once.
using Matrix = SmallVector<SmallVector<double>>;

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

/// One spatial dimension: the axes h and r, where the data is read at h + r.
struct Window {
  unsigned position, tap;
  int64_t taps;
};

struct Convolution {
  /// Its axes run: groups, taps, batches, positions, channels, filters. Each
  /// intermediate then has its channels or its filters innermost.
  Stage stage;
  Expr data, filter;
  /// Scalar factors of each term.
  Exprs scales;
  SmallVector<Window, 2> windows;
  /// Whether the preparing function transforms the filter, once.
  bool isPrepared = false;

  AxisSet positions() const;
  AxisSet taps() const;
};

/// Matches `stage`, or reports why it almost does. Leaves the IR as it is.
FailureOr<Convolution> findConvolution(PatternRewriter &rewriter, StageOp op,
                                       const Stage &stage);

/// The estimated times, in cycles.
double directCycles(const Convolution &convolution,
                    const MachineModel &machine);
double winogradCycles(const Convolution &convolution, int64_t tile,
                      const MachineModel &machine);

void buildWinograd(PatternRewriter &rewriter, StageOp op,
                   const Convolution &convolution, int64_t tile);

} // namespace refold::winograd

#endif // REFOLD_LIB_TIER_WINOGRAD_CONVOLUTION_H
