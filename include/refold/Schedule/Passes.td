//===- Passes.td - From algorithms to tiles ----------------*- tablegen -*-===//

#ifndef REFOLD_SCHEDULE_PASSES_TD
#define REFOLD_SCHEDULE_PASSES_TD

include "mlir/Pass/PassBase.td"

def SortRanksPass : Pass<"refold-sort-ranks", "::mlir::func::FuncOp"> {
  let summary = "Count the keys that come before each key with a radix sort";
  let description = [{
    `rank[i] = sum_j (k[j] < k[i] or (k[j] == k[i] and j < i))` then takes linear
    time, and each row is a task. The keys are signed integers of 32 or 64
    bits, read from a tensor, and they may rise or fall. The count may be spelt in
    any way that compares only those and their positions. A row of up to 128 keys
    stays as it is. So does any in a loop over blocks, or on a GPU.
    Example: test/Schedule/sort-ranks.mlir
  }];
  let options = [Option<"explain", "explain", "bool", "false",
                        "Print the remarks, if nothing collects them">];
  let dependentDialects = ["::mlir::scf::SCFDialect",
                           "::mlir::tensor::TensorDialect",
                           "::refold::RefoldDialect"];
}

def GroupRowsPass : Pass<"refold-group-rows", "::mlir::func::FuncOp"> {
  let summary = "Multiply the rows that pick the same weights together";
  let description = [{
    `y[r, n] = sum_k x[r, k] * w[e[r], k, n]` becomes a counting sort of the rows
    by `e`, and an ordinary product for each block of rows with one `e`. So does
    its gradient `d[g, k, n] = sum_r (e[r] == g ? x[r, k] * y[r, n] : 0)`, which
    may be spelt as a scatter of outer products. A row whose terms are all masked
    takes no work. A product stays as it is if it has under 256 weights for each
    group, or far more groups than rows. So does any on a GPU or in a loop over
    blocks, and the first formula in a loop over time.
    Example: test/Schedule/group-rows.mlir
  }];
  let options = [Option<"explain", "explain", "bool", "false",
                        "Print the remarks, if nothing collects them">];
  let dependentDialects = ["::mlir::scf::SCFDialect",
                           "::mlir::tensor::TensorDialect",
                           "::refold::RefoldDialect"];
}

def HoistWeightsPass : Pass<"refold-hoist-weights", "::mlir::ModuleOp"> {
  let summary = "Move the work on weights alone to a preparing function";
  let description = [{
    An argument with `refold.weight` stays the same from call to call, as a
    constant does. Static stages that read only such tensors move to a function
    with `refold.prepares`, as do such parts of other stages. Nothing moves that
    would be larger than the weights that it is read in place of, unless the
    tier has asked for it. A weight that a product reuses gets `refold.reused`,
    which lets the back end pack it in that function.
    Example: test/Schedule/hoist-weights.mlir
  }];
  let dependentDialects = ["::mlir::func::FuncDialect", "::refold::RefoldDialect"];
}

def ChooseRoundingPass : Pass<"refold-choose-rounding", "::mlir::func::FuncOp"> {
  let summary = "Settle how sums and quotients round, before anything is fused";
  let description = [{
    A `wide` sum gets its total in f64, which is as good as exact whatever the
    length and the order. One of up to 9 terms stays in f32, and is pinned. So
    is one of up to 64 terms that reuse their operands, such as the distances
    between all pairs. On a CPU a longer one of those stays `wide`, for
    `refold-block-reductions`, and exponentials that a reordered sum divides
    are multiplied by its reciprocal. On a GPU the factors of products take the
    cheap forms that docs/numerics.md lists.
    Example: test/Schedule/choose-rounding.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect"];
}

def FuseDecodingPass : Pass<"refold-fuse-decoding", "::mlir::func::FuncOp"> {
  let summary = "Let a product read narrow weights, and decode them itself";
  let description = [{
    A factor that maps make from integers or 8-bit floats, and from small
    tensors such as scales, is spelt out in the product's term, so that its wide
    form is never stored. If the product may contract, is not pinned, and its
    total is rounded to a half, then the decoding skips its own roundings to that
    half. With more than 16 rows it keeps the last, and on a GPU it stays apart.
    Example: test/Schedule/fuse-decoding.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect"];
}

def OpenLoopsPass : Pass<"refold-open-loops", "::mlir::func::FuncOp"> {
  let summary = "Let the cores share each step of a loop that has few rows";
  let description = [{
    A loop over time is tiled whole, so that each task keeps the state of its
    own rows. If it has too few rows for that, or long steps, or ops that cannot
    be tiled, it becomes an `scf.for`. The stages of its body are then scheduled
    like any others.
    Example: test/Schedule/open-loops.mlir
  }];
  let dependentDialects = ["::mlir::scf::SCFDialect", "::refold::RefoldDialect"];
}

def OrderDimensionsPass : Pass<"refold-order-dimensions", "::mlir::func::FuncOp"> {
  let summary = "Store the channels of convolutions last";
  let description = [{
    If a window or a stride slides along the last dimension of a contraction's
    result, the dimension that the filter adds becomes the last. So it does in
    the maps and pools that follow. A tensor that anything but a stage uses
    stays as it is, and so does one with fewer channels than a vector has lanes.
    Example: test/Schedule/order-dimensions.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect"];
}

def MergeRowsPass : Pass<"refold-merge-rows", "::mlir::func::FuncOp"> {
  let summary = "Merge the short rows of a contraction into one axis";
  let description = [{
    Two static axes of a contraction become one, between reshapes, if every
    array has them side by side and the inner one is short and fills no whole
    register tile. A contraction with batch axes stays as it is. With few rows,
    the codes that share a word become one term, and short groups of words one
    axis. A product of bytes gets the signs that the dot instruction takes. On a
    GPU nothing changes.
    Example: test/Schedule/merge-rows.mlir
  }];
  let dependentDialects = ["::mlir::tensor::TensorDialect",
                           "::refold::RefoldDialect"];
}

def BlockReductionsPass : Pass<"refold-block-reductions", "::mlir::func::FuncOp"> {
  let summary = "Turn long reductions into loops over blocks";
  let description = [{
    A contraction is blocked so that its operands stay in cache, and pulls in
    the producers that it alone reads. A reduction with few results is blocked
    so that it can be split across threads. One over long rows that are hardly
    reused takes a few rows at a time, and so reads memory in order. A `wide` sum
    adds up blocks of 64 terms in f64. The best few terms of a long row are found
    in two rounds.
    Example: test/Schedule/block-reductions.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect"];
}

def PrepareTilesPass : Pass<"refold-prepare-tiles", "::mlir::func::FuncOp"> {
  let summary = "Turn scans and scatters into loops, and split starved loops";
  let description = [{
    A loop that can merge its states is split if there are too few tiles for
    the target's cores, in two passes if it has outputs. Its parts are tiled at
    once, by model. So is a loop whose tiles meet in an output. A map of an
    output moves into its loop. A scatter becomes a parallel loop. No merge
    region, scan or scatter remains.
    Example: test/Schedule/split.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect"];
}

def ReportStoredPass : Pass<"refold-report-stored", "::mlir::func::FuncOp"> {
  let summary = "Remark on each square that tiling has left whole";
  let description = [{
    That is an intermediate tensor of at least 1 MiB, which is at least four
    times as large as what it is made from. The remark has its `bytes`, if those
    are static, and says what needs it. The IR stays as it is.

    Example: test/Schedule/report-stored.mlir
  }];
  let options = [Option<"explain", "explain", "bool", "false",
                        "Print the remarks, if nothing collects them">];
}

def TilePass : Pass<"refold-tile"> {
  let summary = "Run each group of stages tile by tile";
  let description = [{
    Each `refold.group` becomes one parallel loop, with the sizes that
    `refold-autotune` or the user has recorded on it. This pass
    chooses nothing: without sizes, a group or a stage is one tile.
    Example: test/Schedule/tile.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect"];
}

#endif // REFOLD_SCHEDULE_PASSES_TD
