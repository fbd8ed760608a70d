//===- Reciprocals.h - One division for a row of weights --------*- C++ -*-===//

#ifndef REFOLD_LIB_SCHEDULE_RECIPROCALS_H
#define REFOLD_LIB_SCHEDULE_RECIPROCALS_H

#include "mlir/IR/PatternMatch.h"

namespace refold {

void populateReciprocalPatterns(mlir::RewritePatternSet &patterns);

} // namespace refold

#endif // REFOLD_LIB_SCHEDULE_RECIPROCALS_H
