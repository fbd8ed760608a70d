//===- Passes.td - Choices for one target ------------------*- tablegen -*-===//

#ifndef REFOLD_PASSES_SPECIALIZATION_PASSES_TD
#define REFOLD_PASSES_SPECIALIZATION_PASSES_TD

include "mlir/Pass/PassBase.td"

def AutotunePass : Pass<"refold-autotune", "::mlir::ModuleOp"> {
  let summary = "Choose the sizes of tiles and workgroups";
  let description = [{
    Records `tile` on each `refold.group`, and for a GPU `warps`. A stage that is
    in no group gets one of its own. Either attribute stays if it is there
    already, and `refold-tile` obeys them. `mode=timing` runs candidates around
    the model's choice, and caches the outcome. See docs/autotune.md.
    Example: test/Passes/Specialization/autotune.mlir
  }];
  let options = [Option<"mode", "mode", "std::string", "\"model\"", "model or timing">];
  let dependentDialects = ["::refold::RefoldDialect"];
}

#endif // REFOLD_PASSES_SPECIALIZATION_PASSES_TD
