//===- Passes.td - Passes that both back ends run ----------*- tablegen -*-===//

#ifndef REFOLD_TARGET_COMMON_PASSES_TD
#define REFOLD_TARGET_COMMON_PASSES_TD

include "mlir/Pass/PassBase.td"

def BufferizePass : Pass<"refold-bufferize", "::mlir::ModuleOp"> {
  let summary = "Bufferize tiles, and compute each result where it is needed";
  let description = [{
    Runs one-shot bufferization, which never writes to an argument here. A
    buffer that is only copied to another one is then replaced by that.

    A result with `refold.overwrites = n` may be given the memory of argument
    `n`. It is computed in that place if no element is read after it is written,
    and is otherwise copied there at the end.
    Example: test/Target/Common/bufferize.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect", "::mlir::scf::SCFDialect",
                           "::mlir::cf::ControlFlowDialect",
                           "::mlir::bufferization::BufferizationDialect"];
}

def SkipBlocksPass : Pass<"refold-skip-blocks", "::mlir::func::FuncOp"> {
  let summary = "Branch around empty blocks, and around masks in full ones";
  let description = [{
    Works on buffers. A guard on indices is decided from the corners of the
    tile, and one on data by a reduction. A stage gets a second copy for the
    tiles that its mask leaves whole, and for when a flag that the loop only
    reads is clear. On a GPU no product is copied, and maps share a branch.
    Example: test/Target/Common/skip-blocks.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect", "::mlir::scf::SCFDialect"];
}

def RaiseAffinePass : Pass<"refold-raise-affine", "::mlir::func::FuncOp"> {
  let summary = "Use affine loops and accesses wherever they can say the same";
  let description = [{
    An `scf.for` with a constant step and affine bounds becomes an `affine.for`,
    and so does a sequential `refold.loop` whose blocks are equally large. A
    load, a store or a prefetch at affine indices becomes its affine form. A
    task and a launch are affine scopes, so their offsets and sizes are symbols.
    Masked accesses and gathers stay, since the affine dialect has none.
    Example: test/Target/Common/raise-affine.mlir
  }];
  let dependentDialects = ["::mlir::affine::AffineDialect", "::mlir::scf::SCFDialect"];
}

def LowerVectorsPass : Pass<"refold-lower-vectors", "::mlir::ModuleOp"> {
  let summary = "Reduce a source's vector ops to those that a back end converts";
  let description = [{
    Contractions, reductions, scans and vectors of several dimensions become ops
    on rows. For a CPU, a load or a store of one contiguous row stays. Any other
    access, and for a GPU each elementwise op, becomes a scalar op for each
    lane. The accesses must be to memrefs, and launches are left as they are.

    Scalable vectors, `vector.print` and `vector.type_cast` are errors.
    Example: test/Target/Common/lower-vectors.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect",
                           "::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

#endif // REFOLD_TARGET_COMMON_PASSES_TD
