//===- Passes.h - From algorithms to tiles ----------------------*- C++ -*-===//

#ifndef REFOLD_SCHEDULE_PASSES_H
#define REFOLD_SCHEDULE_PASSES_H

#include "mlir/Pass/Pass.h"

namespace refold {
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "refold/Schedule/Passes.h.inc"
} // namespace refold

#endif // REFOLD_SCHEDULE_PASSES_H
