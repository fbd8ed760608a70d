//===- Passes.td - Into and out of the refold dialect ------*- tablegen -*-===//

#ifndef REFOLD_CONVERSION_PASSES_TD
#define REFOLD_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ImportPass : Pass<"refold-import", "::mlir::ModuleOp"> {
  let summary = "Convert linalg and loop nests to formulas in one normal form";
  let description = [{
    Inlines calls, and folds fills, broadcasts, transposes, slices, pads and
    iotas into their readers. Drops unit axes and dead results, and merges
    duplicates. Reshapes that cancel around linalg ops are removed, and any
    other splits an axis of the domain where it can. A constant mask that is a
    band becomes a predicate on the indices. Sums of narrow floats accumulate in
    f32. Dynamic extents that must agree are asserted to, and then share one
    value.

    Affine and scf nests over memrefs become stages and scans too, bit for bit,
    where dependences and aliasing allow. If the arguments of a function may
    overlap, it tests them at run time, and keeps its loops for that case.

    An op that this cannot express stays as it is.
    Example: test/Conversion/FromLinalg/moves.mlir
    Example: test/Conversion/FromLoops/reductions.mlir
  }];
  let options = [
    Option<"distinctArguments", "distinct-arguments", "bool", "false",
           "Mark the memrefs that public functions take as `llvm.noalias`">,
    Option<"explain", "explain", "bool", "false",
           "Say for each loop nest that it was raised, or why not">
  ];
  let dependentDialects = ["::refold::RefoldDialect",
                           "::mlir::bufferization::BufferizationDialect",
                           "::mlir::cf::ControlFlowDialect",
                           "::mlir::linalg::LinalgDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect"];
}

def ExportPass : Pass<"refold-export", "::mlir::ModuleOp"> {
  let summary = "Convert refold ops on tensors to upstream dialects";
  let description = [{
    A stage becomes `linalg.generic` on slices and pads of its inputs. A read
    that those cannot express becomes `tensor.extract` in the body. Loops, scans
    and scatters become `scf.for`, which runs blocks in order and tests guards.
    Licences, schedules, merges and the target are dropped.

    Stock tools run the result after `one-shot-bufferize` with
    `allow-return-allocs-from-loops`. An op on memrefs is an error.
    Example: test/Conversion/ToLinalg/stages.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect",
                           "::mlir::linalg::LinalgDialect",
                           "::mlir::scf::SCFDialect"];
}

#endif // REFOLD_CONVERSION_PASSES_TD
