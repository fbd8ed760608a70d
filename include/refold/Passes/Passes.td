//===- Passes.td - All categories of the catalogue ---------*- tablegen -*-===//

include "refold/Passes/Algebraic/Passes.td"
include "refold/Passes/Cleanup/Passes.td"
include "refold/Passes/Functions/Passes.td"
include "refold/Passes/FusionCse/Passes.td"
include "refold/Passes/Loops/Passes.td"
include "refold/Passes/Memory/Passes.td"
include "refold/Passes/Specialization/Passes.td"
include "refold/Passes/Sync/Passes.td"
