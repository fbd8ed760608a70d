//===- Passes.td - Tidying of control flow -----------------*- tablegen -*-===//

#ifndef REFOLD_PASSES_CLEANUP_PASSES_TD
#define REFOLD_PASSES_CLEANUP_PASSES_TD

include "mlir/Pass/PassBase.td"

def EmptyBlockCollapsePass : Pass<"refold-empty-block-collapse"> {
  let summary = "Remove empty loops, branches and regions";
  let description = [{
    A loop, branch or plain region that holds nothing goes, if each result
    in use is one value on every path. An empty arm goes, and so does a block
    that only jumps. A loop that may never end stays, as does a `no_inline`
    region.
    Example: test/Passes/Cleanup/empty-block-collapse.mlir
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def RegionInlinePass : Pass<"refold-region-inline"> {
  let summary = "Flatten small regions that only enclose ops";
  let description = [{
    `scf.execute_region { A }` and `memref.alloca_scope { A }` become `A`.
    A `no_inline` region stays. So does a scope that gives stack memory back
    inside a loop, and a region of several blocks where only one may stand.
    Example: test/Passes/Cleanup/region-inline.mlir
  }];
  let options = [Option<"maxOps", "max-ops", "unsigned", "256",
                        "The most ops that a region may hold, at any depth">];
  let dependentDialects = ["::mlir::cf::ControlFlowDialect"];
}

def RegionPromoteSingletonBlockPass : Pass<"refold-region-promote-singleton-block"> {
  let summary = "Unwrap a region that only holds another region";
  let description = [{
    `scope { op { A } }` becomes `op { A }`, whatever the size of `A`. The
    other limits are those of `refold-region-inline`.
    Example: test/Passes/Cleanup/region-promote-singleton-block.mlir
  }];
  let dependentDialects = ["::mlir::cf::ControlFlowDialect"];
}

def IfConstantBranchEliminatePass : Pass<"refold-if-constant-branch-eliminate"> {
  let summary = "Keep the live arm of a constant condition";
  let description = [{
    `if true { A } else { B }` becomes `A`. This covers `scf.if`,
    `scf.index_switch`, `cf.cond_br`, `cf.switch`, and an `affine.if` that its
    constant operands decide. `refold-const-fold` turns other conditions into
    constants.
    Example: test/Passes/Cleanup/if-constant-branch-eliminate.mlir
  }];
}

def BranchCoalescePass : Pass<"refold-branch-coalesce"> {
  let summary = "Make one branch of nested branches that have no else";
  let description = [{
    `if a { P; if b { A } }` becomes `P; if a && b { A }`, where `P` is a few
    ops that are safe to run when `a` is false. The two are both `scf.if`, both
    `affine.if`, or both `cf.cond_br` with the same false edge.
    Example: test/Passes/Cleanup/branch-coalesce.mlir
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def BranchValueHoistPass : Pass<"refold-branch-value-hoist"> {
  let summary = "Move a prefix common to all arms before the branch";
  let description = [{
    `if c { P; A } else { P; B }` becomes `P; if c { A } else { B }`, in `scf`,
    `affine` and `cf`. The prefix ends at the first op that other threads or
    the outside may notice: a barrier, an atomic, a collective, a call or an
    unknown op.
    Example: test/Passes/Cleanup/branch-value-hoist.mlir
  }];
}

def TailDuplicationPass : Pass<"refold-tail-duplication"> {
  let summary = "Move a tail common to all arms after the branch";
  let description = [{
    `if c { A; T } else { B; T }` becomes `if c { A } else { B }; T`, in `scf`,
    `affine` and `cf`. `T` uses no value of `A` or `B`, and holds no op that
    would end the prefix of `refold-branch-value-hoist`.
    Example: test/Passes/Cleanup/tail-duplication.mlir
  }];
}

def NoopAssignEliminatePass : Pass<"refold-noop-assign-eliminate"> {
  let summary = "Remove assignments that change nothing";
  let description = [{
    Removes a copy of a buffer or a tensor to itself, and a store of what was
    loaded from the same place, unless something between the two may write
    there or involves other threads. A loop stops carrying a value that it never
    changes, and a branch stops yielding one that its arms agree on.
    Example: test/Passes/Cleanup/noop-assign-eliminate.mlir
  }];
}

def RematerializeCheapLetPass : Pass<"refold-rematerialize-cheap-let"> {
  let summary = "Recompute constants and ids where they are used";
  let description = [{
    A constant, or a thread or block id, is copied into each loop body or arm
    that uses it. A `gpu.launch` gets constants but no ids. It also gets a
    product, minimum or maximum of a constant and a value that it captures
    anyway, by upstream's `sinkOperationsIntoLaunchOp`. Tensors and buffer
    metadata stay.
    Example: test/Passes/Cleanup/rematerialize-cheap-let.mlir
  }];
  let options = [
    Option<"launchesOnly", "launches-only", "bool", "false",
           "Copy into launches, and not into loops and branches">,
    Option<"fixedSubgroups", "fixed-subgroups", "bool", "false",
           "A thread keeps its lane id and its subgroup size, so copy those too">
  ];
}

def BufferDeclSortPass : Pass<"refold-buffer-decl-sort"> {
  let summary = "Order globals and allocations canonically";
  let description = [{
    Globals go to the start of their module, in order of their names. An
    allocation goes just before the first op of its block that uses it. Those
    with no such op go to the end of the block, in order of their types.
    Nothing is renamed, and no allocation leaves its block.
    Example: test/Passes/Cleanup/buffer-decl-sort.mlir
  }];
}

def RegionFusionHintPass : Pass<"refold-region-fusion-hint"> {
  let summary = "Group the stages that should share a kernel";
  let description = [{
    Stages and loops that share parallel axes go into one `refold.group`,
    where the machine's model of traffic and balance says that this pays.
    A group grows from a stage towards its producers, up to 32 ops. A group that
    is there already stays as it is. `refold-autotune` gives each group its
    sizes, and `refold-tile` makes it one parallel loop.
    Example: test/Passes/Cleanup/region-fusion-hint.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect", "::mlir::scf::SCFDialect"];
}

#endif // REFOLD_PASSES_CLEANUP_PASSES_TD
