//===- LowerStage.h - The code of one stage, for one thread -----*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_GPU_LOWERSTAGE_H
#define REFOLD_LIB_TARGET_GPU_LOWERSTAGE_H

#include "ThreadBlock.h"

namespace refold::simt {

/// Replaces `op`, which has a thread map.
void lowerStage(StageOp op, ThreadBlock &block);

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_LOWERSTAGE_H
