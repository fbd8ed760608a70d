//===- Passes.td - Fusion, and redundant work --------------*- tablegen -*-===//

#ifndef REFOLD_PASSES_FUSIONCSE_PASSES_TD
#define REFOLD_PASSES_FUSIONCSE_PASSES_TD

include "mlir/Pass/PassBase.td"

def CsePass : Pass<"refold-cse"> {
  let summary = "Merge ops that compute the same value";
  let description = [{
    An op gives way to an equal one that dominates it, and an unused op goes.
    Reads merge, into nested loops and branches too, unless a write between
    them may reach their elements or there are more than 64 to ask about.
    Allocations, atomics, calls, unknown ops, collectives and the lane id never
    merge.
    Example: test/Passes/FusionCse/cse.mlir
  }];
}

def DcePass : Pass<"refold-dce"> {
  let summary = "Remove code that nothing observable needs";
  let description = [{
    Removes unreachable blocks, ops whose results are not needed, and the
    results of a `for` or a branch that are not needed, even if they feed their
    own next trip. Writes, atomics, barriers, collectives, calls, assertions,
    unknown ops and loops that may never end stay.
    Example: test/Passes/FusionCse/dce.mlir
  }];
}

def FusionPass : Pass<"refold-fusion"> {
  let summary = "Merge elementwise stages into their neighbours";
  let description = [{
    `g(t[i])` with `t[i] = f(x[i])` becomes `g(f(x[i]))`. A map with one reader
    moves into that reader, unless it would be computed more often or reads a
    buffer. A light map of a reduction's result becomes its epilogue. For a GPU,
    a contraction also takes in the widening of a half. A sum of up to 4 terms
    over pairs is spelt out in the one reduction that reads it. Arithmetic of 64
    bits that is the same along a row leaves the row's stage. It works on
    Refold's stages, so `refold-import` comes first.
    Example: test/Passes/FusionCse/fusion.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect"];
}

def FuseCsePass : Pass<"refold-fuse-cse"> {
  let summary = "Merge sibling stages that read the same elements";
  let description = [{
    `a = sum(x[i])` and `b = sum(x[i] * x[i])` become one stage with two
    results, which loads `x[i]` once and computes what they share once. They need
    the same axes and licences, and neither may need the other's result. A
    contraction stays alone, and so does a stage that reads a buffer. A stage
    gets at most 8 results. But a reduction always joins one that has all its
    accumulators already, as a maximum joins an argmax. It works on Refold's
    stages, so `refold-import` comes first.
    Example: test/Passes/FusionCse/fuse-cse.mlir
  }];
  let options = [
    Option<"trafficOnly", "traffic-only", "bool", "false",
           "Merge only reductions: of an argument that is larger than L2, or in a step of a recurrence">
  ];
  let dependentDialects = ["::refold::RefoldDialect"];
}

#endif // REFOLD_PASSES_FUSIONCSE_PASSES_TD
