//===- Passes.td - The CPU back end ------------------------*- tablegen -*-===//

#ifndef REFOLD_TARGET_CPU_PASSES_TD
#define REFOLD_TARGET_CPU_PASSES_TD

include "mlir/Pass/PassBase.td"

def CpuLayoutPass : Pass<"refold-cpu-layout", "::mlir::ModuleOp"> {
  let summary = "Choose lanes, layouts, packing and register tiles";
  let description = [{
    Works on buffers. The stages of a task agree on one axis for the lanes, and
    its own buffers are laid out along that. An operand that is reused, and
    awkward where it lies, is packed: a weight or a constant by the preparing
    function. Each stage that has no schedule gets one.
    Example: test/Target/CPU/layout.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect"];
}

def CpuVectorizePass : Pass<"refold-cpu-vectorize", "::mlir::func::FuncOp"> {
  let summary = "Lower stages to loops of vector ops";
  let description = [{
    Follows each stage's schedule.
    Example: test/Target/CPU/vectorize.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect", "::mlir::LLVM::LLVMDialect"];
}

def CpuInterfacePass : Pass<"refold-cpu-interface", "::mlir::ModuleOp"> {
  let summary = "Give the public function the C interface of a kernel";
  let description = [{
    Places buffers in the caller's outputs and scratch memory, and turns the
    body of each parallel loop into a task. Fails if the shape of a result
    depends on more than the inputs' extents and scalars. A preparing function
    gets the same interface, with one block of bytes as its result.
    Example: test/Target/CPU/interface.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect", "::mlir::scf::SCFDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::cf::ControlFlowDialect",
                           "::mlir::bufferization::BufferizationDialect"];
}

def CpuLegalizePass : Pass<"refold-cpu-legalize", "::mlir::ModuleOp"> {
  let summary = "Remove what would trap, abort or lose accuracy in LLVM";
  let description = [{
    A failed assertion returns its message. An integer division never traps.
    Functions that LLVM has no exact form for call the C library.
    Example: test/Target/CPU/legalize.mlir
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::func::FuncDialect",
                           "::mlir::cf::ControlFlowDialect",
                           "::mlir::vector::VectorDialect"];
}

#endif // REFOLD_TARGET_CPU_PASSES_TD
