//===- RefoldOps.td - The ops of the refold dialect --------*- tablegen -*-===//

#ifndef REFOLD_DIALECT_REFOLD_REFOLDOPS_TD
#define REFOLD_DIALECT_REFOLD_REFOLDOPS_TD

include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "refold/Dialect/Refold/RefoldBase.td"

class Refold_Op<string mnemonic, list<Trait> traits = []>
    : Op<Refold_Dialect, mnemonic, traits> {
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
}

def Refold_Scalar : AnyTypeOf<[AnyFloat, AnySignlessInteger, Index]>;
def Refold_Tensor : RankedTensorOf<[Refold_Scalar]>;
def Refold_Buffer : MemRefOf<[Refold_Scalar]>;
def Refold_Array : AnyTypeOf<[Refold_Tensor, Refold_Buffer]>;

defvar NamesArguments =
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>;

defvar DomainAndInputs = (ins
  DenseI64ArrayAttr:$static_extents, Variadic<Index>:$dynamic_extents,
  DenseBoolArrayAttr:$reductions, Variadic<Index>:$symbols,
  AffineMapArrayAttr:$maps, ArrayAttr:$fills,
  DefaultValuedOptionalAttr<Refold_LicenceAttr, "Licence::None">:$licence,
  UnitAttr:$pinned, UnitAttr:$wide, Variadic<Refold_Array>:$inputs,
  Variadic<AnyTypeOf<[Refold_Scalar, Refold_Array]>>:$inits);

def Refold_MapReduceOp : Refold_Op<"map_reduce",
    [AttrSizedOperandSegments, NoMemoryEffect, NamesArguments]> {
  let summary = "A map, then a reduction, over a box of indices";
  let description = [{
    The short form of `refold.map_reduce_post`, with the same constraints. It
    has no epilogue and no schedule, and canonicalizes to the full form.

    ```mlir
    %c = refold.map_reduce (%i = 4, %j = %n, reduce %k = 8)
        ins(%x = %a[%i, %k] : tensor<4x8xf32>, %y = %b[%k, %j] : tensor<8x?xf32>) {
      %product = arith.mulf %x, %y : f32
      refold.yield %product : f32
    } from(%zero : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } outs([%i, %j] : tensor<4x?xf32>)
    ```
  }];
  let arguments = DomainAndInputs;
  let results = (outs Variadic<Refold_Tensor>:$results);
  let regions = (region SizedRegion<1>:$map, MaxSizedRegion<1>:$combine);
  let hasCanonicalizeMethod = 1;
}

def Refold_MapReducePostOp : Refold_Op<"map_reduce_post",
    [AttrSizedOperandSegments, NamesArguments,
     DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "A map, a reduction and an epilogue, over a box of indices";
  let description = [{
    For each point `p` of the parallel axes,

        out[p] = post(p, combine(... combine(init[p], map(p, r0)) ..., map(p, rn)))

    where `r0 ... rn` are the points of the reduction axes in row-major order.
    An empty reduction gives `post(p, init[p])`. With no reduction axis, there
    is no `from` and no `combine`. With no `post`, the epilogue is the identity.

    An input with `else` reads as that constant outside its bounds; any other
    access must be in bounds. A body may also read at an index that is data,
    with `tensor.extract`. Once bufferized, the op writes into memrefs in
    `outs`, at any offset, and has no results.

    A `pinned` op has the same bits in any kernel and any tile. It takes its
    terms in one fixed order, whatever its licence, and the tier does not rewrite
    it. Pin a value that is computed in two places and then compared. A `wide` op
    may add its f32 terms in f64, and round only the total.

    - (C1) No extent is negative, and there are at most 32 axes.
    - (C2) An access has one index for each dimension, linear in the axes and
      in values from outside.
    - (C3) Where its indices and shape are static, it is in bounds or padded.
    - (C4) Initial values, epilogue inputs and outputs use no reduction axis.
    - (C5) The dimensions of a result are the parallel axes in some order, and
      unit dimensions indexed by 0.
    - (C6) There is a combiner exactly if there is a reduction axis.
    - (C7) Each body takes and yields the element types around it.
    - (C8) A body holds scalar ops with one result, no region and no write.
    - (C9) A schedule names one of the axes, and unrolls each at least once.
    - (C10) Its threads take distinct powers of two, within those steps.

    The mean of each row of a matrix with 8 columns:

    ```mlir
    %mean = refold.map_reduce_post (%i = 4, reduce %j = 8)
        ins(%x = %a[%i, %j] : tensor<4x8xf32>) {
      refold.yield %x : f32
    } from(%zero : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } post(%sum: f32) {
      %quotient = arith.divf %sum, %eight : f32
      refold.yield %quotient : f32
    } outs([%i] : tensor<4xf32>)
    ```
  }];
  let arguments = !con(DomainAndInputs, (ins
    Variadic<Refold_Array>:$post_inputs, Variadic<Refold_Buffer>:$outputs,
    OptionalAttr<Refold_ScheduleAttr>:$schedule));
  let results = (outs Variadic<Refold_Tensor>:$results);
  let regions = (region SizedRegion<1>:$map, MaxSizedRegion<1>:$combine,
                        MaxSizedRegion<1>:$post);
}

def Refold_ScanOp : Refold_Op<"scan", [Pure, SameVariadicOperandSize]> {
  let summary = "A running combination along one axis";
  let description = [{
    `result[i]` combines the initial values with `input[0 .. i]` in order. An
    `exclusive` scan leaves out `input[i]`, and a `reverse` one starts from the
    far end. The combiner is associative, and may carry several values. An empty
    axis stays empty. Float terms are regrouped only under the `reorder` licence.
    A `wide` scan may keep its f32 state in f64, and round only the results.

    - (C1) The inputs share a shape, and each result has its input's type.
    - (C2) `0 <= axis < rank`.
    - (C3) Each input has an initial value of its element type.
    - (C4) The combiner takes two such tuples and yields one.

    This maps [3, 1, 2] to [3, 4, 6]:

    ```mlir
    %sums = refold.scan (%x : tensor<3xi32>) axis 0
        from(%zero : i32) combine(%sum: i32, %term: i32) {
      %next = arith.addi %sum, %term : i32
      refold.yield %next : i32
    }
    ```
  }];
  let arguments = (ins Variadic<Refold_Tensor>:$inputs,
                       Variadic<Refold_Scalar>:$inits, I64Attr:$axis,
                       UnitAttr:$exclusive, UnitAttr:$reverse,
                       DefaultValuedOptionalAttr<Refold_LicenceAttr, "Licence::None">:$licence,
                       UnitAttr:$wide);
  let results = (outs Variadic<Refold_Tensor>:$results);
  let regions = (region SizedRegion<1>:$combine);
}

def Refold_ScatterOp : Refold_Op<"scatter",
    [NoMemoryEffect, AllTypesMatch<["dest", "result"]>]> {
  let summary = "A tensor with values combined into the rows that indices pick";
  let description = [{
    The result starts as `dest`. Then, for each `m` in order,

        result[b..., i, w...] = combine(result[b..., i, w...], values[b..., m, w...])

    where `i` is `indices[b..., m]`. With no combiner the value replaces the
    element, so the last of equal indices wins. With no index, the result is
    `dest`. Each index must be in bounds, which import asserts.

    - (C1) `values` and `dest` share an element type and a rank.
    - (C2) `indices` has at least one dimension, and the shape of `values` starts
      with its shape.
    - (C3) `values` and `dest` have the same extents, except along `m`.
    - (C4) The combiner takes two elements and yields one.

    This maps [5, 6, 7], [2, 0, 2] and [1, 1, 1, 1] to [7, 1, 13, 1]:

    ```mlir
    %y = refold.scatter %v into %x[%i : tensor<3xi64>] : tensor<3xf32> into tensor<4xf32>
        combine(%old: f32, %new: f32) {
      %sum = arith.addf %old, %new : f32
      refold.yield %sum : f32
    }
    ```
  }];
  let arguments = (ins Refold_Tensor:$values, Refold_Tensor:$dest,
                       RankedTensorOf<[I32, I64, Index]>:$indices);
  let results = (outs Refold_Tensor:$result);
  let regions = (region MaxSizedRegion<1>:$combine);
  let hasCustomAssemblyFormat = 0;
  let assemblyFormat = [{
    $values `into` $dest `[` $indices `:` type($indices) `]` attr-dict `:`
    type($values) `into` type($dest) `` custom<Combiner>($combine)
  }];
  let extraClassDeclaration = [{
    /// The dimension of `m`, which is that of `i` too.
    unsigned getAxis() { return getIndices().getType().getRank() - 1; }
  }];
}

def Refold_LoopOp : Refold_Op<"loop",
    [AffineScope, AttrSizedOperandSegments, RecursiveMemoryEffects,
     NamesArguments]> {
  let summary = "A loop over blocks, which carries tensors";
  let description = [{
    Cuts each extent into blocks of its step, and runs the body on each block in
    row-major order. The body gets the block's offsets and sizes; only a last
    block is smaller than the step. What it yields is carried to the next block.
    With no block, the results are the initial values.

    In a `parallel` loop each block only fills its own slice of the carried
    tensors, so blocks may run at the same time. A `merge` region joins the
    states of two consecutive runs of blocks that both started from the initial
    values, which are its identity. A schedule may then split the loop.

    A carried tensor that each block only accumulates into is an output. `merge`
    passes an output through, and a split then takes two passes. If a block's
    reduction is accumulated with its own combiner, a schedule may cut that
    reduction into tiles, which then meet in the output.

    A sequential loop of step 1 is a recurrence, which import and the tier may
    rewrite. A `derived` one is a part of an algorithm that the tier has made of
    a recurrence, and they leave it as it is.

    - (C1) Each extent has a positive step, and is not negative.
    - (C2) The body takes an offset and a size for each extent, then the carried
      values. It yields those, and the results have their types.
    - (C3) `merge` takes two states and yields one. A parallel loop has none.
    - (C4) Each carried tensor of a parallel loop is an output, which an inner
      loop may write.

    A copy, 64 elements at a time:

    ```mlir
    %y = refold.loop parallel (%at, %size) = %n by 64
        carry(%into = %empty : tensor<?xf32>) {
      %block = refold.map_reduce (%i = %size) ins(%e = %x[%at + %i] : tensor<?xf32>) {
        refold.yield %e : f32
      } outs([%i] : tensor<?xf32>)
      %next = refold.accumulate %block into %into[%at] : tensor<?xf32> into tensor<?xf32>
      refold.yield %next : tensor<?xf32>
    }
    ```
  }];
  let arguments = (ins DenseI64ArrayAttr:$static_extents,
                       Variadic<Index>:$dynamic_extents,
                       DenseI64ArrayAttr:$steps, UnitAttr:$parallel,
                       UnitAttr:$derived, Variadic<Refold_Tensor>:$inits);
  let results = (outs Variadic<Refold_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region, MaxSizedRegion<1>:$merge);
  let builders = [
    // The body has its arguments, and no terminator yet.
    OpBuilder<(ins "::llvm::ArrayRef<::mlir::OpFoldResult>":$extents,
                   "::llvm::ArrayRef<int64_t>":$steps, "bool":$parallel,
                   "::mlir::ValueRange":$inits)>
  ];
  let extraClassDeclaration = [{
    /// A parallel loop may have the `warps` of its group under this name.
    static constexpr ::llvm::StringLiteral warpsName = "refold.warps";

    ::mlir::Block *getBody() { return &getRegion().front(); }
    unsigned getRank() { return getSteps().size(); }
    ::llvm::SmallVector<::mlir::OpFoldResult> getExtents();
    /// Only for a loop with one extent.
    void setExtent(::mlir::OpFoldResult extent);
    ::mlir::BlockArgument getOffset(unsigned dim) {
      return getBody()->getArgument(2 * dim);
    }
    /// A constant if all blocks have the same size.
    ::mlir::OpFoldResult getSize(unsigned dim);
    ::mlir::Block::BlockArgListType getCarried() {
      return getBody()->getArguments().drop_front(2 * getRank());
    }
    YieldOp getYield();
    /// Starts the merge region, moves `builder` into it, and returns its states.
    std::pair<::mlir::ValueRange, ::mlir::ValueRange>
    createMerge(::mlir::OpBuilder &builder);
  }];
}

def Refold_GroupOp : Refold_Op<"group", [NoRegionArguments, RecursiveMemoryEffects]> {
  let summary = "Stages that are tiled together";
  let description = [{
    Runs its body once, and returns what that yields. `refold-tile` turns it
    into one parallel loop, so that the tensors between its members only ever
    exist one tile at a time. `tile` has a size for each dimension of the last
    result, where 0 leaves one whole. On a GPU, `warps` share each tile. A group
    that yields anything but its members' results, as after constant folding,
    is taken apart and its members are scheduled anew.

    - (C1) The members are stages on tensors and sequential loops of them. Any
      other op in the body has no region, writes nothing, and uses no member.
    - (C2) The yielded values have the types of the results.
    - (C3) `tile` has one size, from 0, for each dimension of the last result.
    - (C4) `warps` is a power of two.

    A negation that will run 32 rows at a time:

    ```mlir
    %y = refold.group tile [32, 0] -> tensor<512x64xf32> {
      %n = refold.map_reduce_post (%i = 512, %j = 64)
          ins(%e = %x[%i, %j] : tensor<512x64xf32>) {
        %minus = arith.negf %e : f32
        refold.yield %minus : f32
      } outs([%i, %j] : tensor<512x64xf32>)
      refold.yield %n : tensor<512x64xf32>
    }
    ```
  }];
  let arguments = (ins OptionalAttr<DenseI64ArrayAttr>:$tile,
                       OptionalAttr<I64Attr>:$warps);
  let results = (outs Variadic<Refold_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let hasCustomAssemblyFormat = 0;
  let assemblyFormat = [{
    (`tile` $tile^)? (`warps` $warps^)? (`->` type($results)^)? $region attr-dict
  }];
  let extraClassDeclaration = [{
    /// Whether `op` could be a member.
    static bool admits(::mlir::Operation *op);
    /// Whether `body` satisfies C1, has members, and yields only their results.
    static bool admits(::mlir::Block &body);

    ::mlir::Block *getBody() { return &getRegion().front(); }
    /// Replaces the group with its body.
    void dissolve(::mlir::RewriterBase &rewriter);
  }];
}

def Refold_AccumulateOp : Refold_Op<"accumulate",
    [NoMemoryEffect, AllTypesMatch<["dest", "result"]>]> {
  let summary = "A tensor with a value combined into one slice";
  let description = [{
    The result is `dest`, except that `result[offsets + i]` is
    `combine(dest[offsets + i], value[i])`. With no combiner it is `value[i]`.

    - (C1) `value` and `dest` share an element type, and there is an offset for
      each dimension of `dest`.
    - (C2) `value` has at most that rank. It spans the last dimensions.
    - (C3) Where it is static, the slice is in bounds.
    - (C4) The combiner takes two elements and yields one.

    This maps [1, 1, 1, 1] and [5, 6] to [1, 6, 7, 1]:

    ```mlir
    %y = refold.accumulate %v into %x[1] : tensor<2xf32> into tensor<4xf32>
        combine(%old: f32, %new: f32) {
      %sum = arith.addf %old, %new : f32
      refold.yield %sum : f32
    }
    ```
  }];
  let arguments = (ins Refold_Tensor:$value, Refold_Tensor:$dest,
                       DenseI64ArrayAttr:$static_offsets,
                       Variadic<Index>:$dynamic_offsets);
  let results = (outs Refold_Tensor:$result);
  let regions = (region MaxSizedRegion<1>:$combine);
  let hasCustomAssemblyFormat = 0;
  let assemblyFormat = [{
    $value `into` $dest `` custom<DynamicIndexList>($dynamic_offsets, $static_offsets)
    attr-dict `:` type($value) `into` type($dest) `` custom<Combiner>($combine)
  }];
  let builders = [
    OpBuilder<(ins "::mlir::Value":$value, "::mlir::Value":$dest,
                   "::llvm::ArrayRef<::mlir::OpFoldResult>":$offsets)>
  ];
  let extraClassDeclaration = [{
    ::llvm::SmallVector<::mlir::OpFoldResult> getOffsets();
  }];
}

def Refold_AssumeEqualOp : Op<Refold_Dialect, "assume_equal",
    [SameOperandsElementType, SameOperandsShape]> {
  let summary = "Promises that a formula's value is at hand";
  let description = [{
    `saved` holds the value of `formula`, up to rounding. A rewrite that wants
    that value may then read `saved`. The op computes nothing, and the tier
    erases it. This is how a backward pass that is a function of its own learns
    what the results of its forward pass were.

    - (C1) The operands share an element type and a shape.

    ```mlir
    refold.assume_equal %weighted, %output : tensor<8x64xf32>, tensor<8x64xf32>
    ```
  }];
  let arguments = (ins Refold_Tensor:$formula, Refold_Tensor:$saved);
  let assemblyFormat = "operands attr-dict `:` type(operands)";
}

def Refold_YieldOp : Op<Refold_Dialect, "yield",
    [AttrSizedOperandSegments, Pure, Terminator,
     ParentOneOf<["MapReduceOp", "MapReducePostOp", "ScanOp", "LoopOp",
                  "AccumulateOp", "GroupOp", "ScatterOp"]>]> {
  let summary = "Ends a region";
  let description = [{
    The body of a loop may name guards, which are tensors of `i1`. Where all the
    elements of one guard are false, the block changes nothing that is carried,
    so it may be skipped. The guards are tested in order. A guard starts with
    the dimensions of the first carried tensor, and is tiled along with it.

    - (C1) Only the body of a loop that is not parallel has guards.
    - (C2) The shape of a guard starts with that of the first yielded tensor.

    ```mlir
    refold.yield %max, %sum : tensor<8xf32>, tensor<8xf32> if %live : tensor<8x64xi1>
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$values,
                       Variadic<AnyTypeOf<[RankedTensorOf<[I1]>, MemRefOf<[I1]>]>>:$guards);
  let assemblyFormat = [{
    attr-dict ($values^ `:` type($values))? (`if` $guards^ `:` type($guards))?
  }];
  let builders = [
    OpBuilder<(ins "::mlir::ValueRange":$values), [{
      build($_builder, $_state, values, ::mlir::ValueRange());
    }]>
  ];
  let hasVerifier = 1;
}

#endif // REFOLD_DIALECT_REFOLD_REFOLDOPS_TD
