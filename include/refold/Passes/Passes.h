//===- Passes.h - The passes of the catalogue -------------------*- C++ -*-===//
//
// The file of a pass includes this last, after defining the `GEN_PASS_DEF_`
// macro that asks for its base class.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_PASSES_PASSES_H
#define REFOLD_PASSES_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace refold {
#define GEN_PASS_DECL
#include "refold/Passes/Passes.h.inc"
} // namespace refold

#endif // REFOLD_PASSES_PASSES_H
