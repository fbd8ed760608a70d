//===- Reciprocals.h - One division for a row of weights --------*- C++ -*-===//

#ifndef REFOLD_LIB_SCHEDULE_RECIPROCALS_H
#define REFOLD_LIB_SCHEDULE_RECIPROCALS_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

void multiplyByReciprocals(RewriterBase &rewriter, StageOp op);

} // namespace refold

#endif // REFOLD_LIB_SCHEDULE_RECIPROCALS_H
