//===- RefoldBase.td - The dialect and its attributes ------*- tablegen -*-===//

#ifndef REFOLD_DIALECT_REFOLD_REFOLDBASE_TD
#define REFOLD_DIALECT_REFOLD_REFOLDBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Refold_Dialect : Dialect {
  let name = "refold";
  let cppNamespace = "::refold";
  let summary = "Tensor formulas, and the algorithms derived from them";
  let description = [{
    The same few ops describe a formula over whole tensors, the algorithm that
    the tier derives from it, and the tiles that a back end compiles. They have
    value semantics until they are bufferized.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::math::MathDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::tensor::TensorDialect"
  ];
  let useDefaultAttributePrinterParser = 1;
}

def Refold_Licence : I32BitEnum<"Licence",
    "what lowering may do that changes rounding", [
      I32BitEnumCaseNone<"None", "none">,
      I32BitEnumCaseBit<"Contract", 0, "contract">,
      I32BitEnumCaseBit<"Reorder", 1, "reorder">,
      I32BitEnumCaseBit<"Tf32", 2, "tf32">,
      I32BitEnumCaseBit<"Split", 3, "split">]> {
  let cppNamespace = "::refold";
  let separator = ", ";
}

def Refold_LicenceAttr : EnumAttr<Refold_Dialect, Refold_Licence, "licence"> {
  let assemblyFormat = "`<` $value `>`";
}

def Refold_ScheduleAttr : AttrDef<Refold_Dialect, "Schedule"> {
  let mnemonic = "schedule";
  let summary = "How one tile uses the registers";
  let description = [{
    Axis `vector` lies along the lanes; -1 means scalar code. One step of axis
    `a` covers `unroll[a]` elements, or that many vectors.

    On a GPU, threads share that step. Bit `b` of a thread's number moves it
    `strides[b]` elements along axis `threads[b]`, or nowhere if that is -1. The
    other elements are in its registers. `matrix` names the rows, the columns
    and the terms of a contraction that runs on the matrix unit.
  }];
  let parameters = (ins "int64_t":$vector,
                        OptionalArrayRefParameter<"int64_t">:$unroll,
                        OptionalArrayRefParameter<"int64_t">:$threads,
                        OptionalArrayRefParameter<"int64_t">:$strides,
                        OptionalArrayRefParameter<"int64_t">:$matrix);
  let builders = [
    AttrBuilder<(ins "int64_t":$vector, "::llvm::ArrayRef<int64_t>":$unroll), [{
      ::llvm::ArrayRef<int64_t> none;
      return $_get($_ctxt, vector, unroll, none, none, none);
    }]>
  ];
  let assemblyFormat = [{
    `<` `vector` $vector (`unroll` ` ` `[` $unroll^ `]`)?
    (`threads` ` ` `[` $threads^ `]` `by` ` ` `[` $strides `]`)?
    (`matrix` ` ` `[` $matrix^ `]`)? `>`
  }];
}

def Refold_TargetAttr : AttrDef<Refold_Dialect, "Target"> {
  let mnemonic = "target";
  let summary = "The limits of a machine";
  let description = [{
    A module carries this as `refold.target`. `block` is the automatic block
    size of a fold, and 0 declines automatic sizes.

    On a GPU, a core is a multiprocessor, a vector is a warp, and the first
    cache is the shared memory of a task. Up to `warps` of them work on one
    task, and each has a matrix unit. On a CPU, `warps` is 0.

    `dot_terms` is the number of bf16 products that one instruction of a CPU adds
    to each lane. `chip` names a row of the target's table, which supplies rates
    and instructions. A name that the table lacks stands for its last row.
  }];
  let parameters = (ins "int64_t":$vector_bits, "int64_t":$vector_registers,
                        "int64_t":$l1_bytes, "int64_t":$l2_bytes,
                        "int64_t":$cores, "int64_t":$block,
                        DefaultValuedParameter<"int64_t", "0">:$warps,
                        DefaultValuedParameter<"int64_t", "1">:$dot_terms,
                        StringRefParameter<"", [{""}]>:$chip);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral attributeName = "refold.target";

    /// The tier and the schedule ask their `MachineModel` instead.
    bool isGpu() const { return getWarps() != 0; }

    /// The target of the module around `op`, or else the conservative one.
    static TargetAttr lookUp(::mlir::Operation *op);
  }];
}

#endif // REFOLD_DIALECT_REFOLD_REFOLDBASE_TD
