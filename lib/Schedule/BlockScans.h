//===- BlockScans.h - A scan as a loop over blocks --------------*- C++ -*-===//

#ifndef REFOLD_LIB_SCHEDULE_BLOCKSCANS_H
#define REFOLD_LIB_SCHEDULE_BLOCKSCANS_H

#include "refold/Machine/MachineModel.h"

namespace refold {

/// Turns a scan with a known combiner into a loop over blocks, split if that
/// pays. Leaves any other as it is.
void blockScan(RewriterBase &rewriter, ScanOp op, const MachineModel &machine);

} // namespace refold

#endif // REFOLD_LIB_SCHEDULE_BLOCKSCANS_H
