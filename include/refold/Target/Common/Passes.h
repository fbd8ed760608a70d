//===- Passes.h - Passes that both back ends run ----------------*- C++ -*-===//

#ifndef REFOLD_TARGET_COMMON_PASSES_H
#define REFOLD_TARGET_COMMON_PASSES_H

#include "mlir/Pass/Pass.h"

namespace refold {
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "refold/Target/Common/Passes.h.inc"
} // namespace refold

#endif // REFOLD_TARGET_COMMON_PASSES_H
