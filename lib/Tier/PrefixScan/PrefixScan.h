//===- PrefixScan.h - What other members may ask of this one ----*- C++ -*-===//

#ifndef REFOLD_LIB_TIER_PREFIXSCAN_PREFIXSCAN_H
#define REFOLD_LIB_TIER_PREFIXSCAN_PREFIXSCAN_H

#include "refold/Analysis/Formula.h"
#include "refold/Tier/Tier.h"

namespace refold::scan {

/// Whether the sum `op` will run by chunks, once the sums `leaving` are gone.
/// Chunks never form the source's weights, and so do not round them to halves.
bool willRunByChunks(StageOp op, ArrayRef<StageOp> leaving,
                     const TierOptions &options, TargetAttr target);

} // namespace refold::scan

#endif // REFOLD_LIB_TIER_PREFIXSCAN_PREFIXSCAN_H
