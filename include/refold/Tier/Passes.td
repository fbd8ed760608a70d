//===- Passes.td - The rewrite tier ------------------------*- tablegen -*-===//

#ifndef REFOLD_TIER_PASSES_TD
#define REFOLD_TIER_PASSES_TD

include "mlir/Pass/PassBase.td"

class Switch<string variable, string key, string text>
    : Option<variable, key, "std::string", "\"profile\"",
             text # " (true, false, or as the profile has it)",
             "::llvm::cl::ValueOptional">;
class Size<string variable, string key, string text>
    : Option<variable, key, "std::string", "\"auto\"", text>;

def TierPass : Pass<"refold-tier", "::mlir::ModuleOp"> {
  let summary = "Derive better algorithms for formulas";
  let description = [{
    Runs the enabled members to a fixpoint. With no option it is the identity.
    A key that is given overrides the profile.
    Example: test/Tier/OnlineSoftmax/fold.mlir
  }];
  let options = [
    Option<"profile", "profile", "std::string", "\"reproducible\"",
           "reproducible, balanced or approximate">,
    Switch<"recurrence", "recurrence",
           "Turn a loop whose step is affine into chunks or a scan">,
    Size<"recurrenceChunk", "recurrence-chunk",
         "Steps in such a chunk: auto, a size, or 0 to keep the loop">,
    Switch<"splitSeams", "split-seams",
           "Compute slices and concatenations of a square piece by piece">,
    Switch<"exchangeSums", "exchange-sums",
           "Regroup a sum over a square around a sum that exists">,
    Switch<"onlineSoftmax", "online-softmax",
           "Fuse a maximum with the sums that depend on it">,
    Size<"onlineSoftmaxBlock", "online-softmax-block",
         "Terms in a block: auto, a size, or 0 for no blocks">,
    Switch<"winograd", "winograd", "Use Winograd convolution">,
    Size<"winogradTile", "winograd-tile", "Winograd's output tile">,
    Switch<"prefixScan", "prefix-scan", "Turn triangular reductions into scans">,
    Size<"prefixScanChunk", "prefix-scan-chunk", "Terms in a scan's chunk">,
    Switch<"recompute", "recompute",
           "Let the readers of a square compute it by tiles, and share those">,
    Size<"recomputeBlock", "recompute-block", "Rows in such a tile">,
    Switch<"fpContract", "fp-contract", "Fuse multiply and add">,
    Switch<"fpReorder", "fp-reorder", "Reorder the terms of a reduction">,
    Switch<"fpReassociate", "fp-reassociate", "Regroup scalar expressions">,
    Switch<"fpFiniteMath", "fp-finite-math", "Take inputs to be finite">,
    Switch<"tf32", "tf32", "Let a GPU round the factors of a contraction to TF32">,
    Switch<"training", "training",
           "Let no mask hide a NaN that the gradients would still meet">,
    Option<"maxRounds", "max-rounds", "unsigned", "8",
           "Refuse a member that still rewrites after this many rounds">,
    Option<"explain", "explain", "bool", "false",
           "Remark on what fired, and on each near miss">,
    ListOption<"require", "require", "std::string",
               "Make it an error if this member does not fire">,
    ListOption<"disable", "disable", "std::string",
               "Leave this member out, whatever the other keys say">
  ];
  let dependentDialects = ["::mlir::bufferization::BufferizationDialect",
                           "::refold::RefoldDialect"];
}

#endif // REFOLD_TIER_PASSES_TD
