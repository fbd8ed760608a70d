// The stock pipelines, and the only home of pass order.

compile.script {
  %cse = compile.pass "refold-cse"
  %dce = compile.pass "refold-dce"
  %internal-cleanup = compile.pass "refold-internal-cleanup"
  %lower-affine = compile.pass "lower-affine"
  %debug = compile.debug_phase

  //===--------------------------------------------------------------------===//
  // For any back end
  //===--------------------------------------------------------------------===//

  // Import sees through direct calls, and not into regions or loops of calls.
  %lam-spec = compile.pass "refold-lam-spec"
  %tail-calls = compile.pass "refold-tail-rec-elim"
  %live-arms = compile.pass "refold-if-constant-branch-eliminate"
  %region-inline = compile.pass "refold-region-inline"
  %import = compile.pass "refold-import"
  %to-formulas = compile.list(%lam-spec, %tail-calls, %live-arms, %region-inline, %import)
  %formulas = compile.phase "formulas" %to-formulas

  // The tier takes its block sizes from the target.
  %host = compile.pass "refold-attach-target" with {keep = true}
  %device = compile.pass "refold-attach-target" with {arch = "sm_80", keep = true}
  %tier = compile.pass "refold-tier" with {profile = "balanced"}

  // These two match formulas as import leaves them, before fusion hides their parts.
  %sort-ranks = compile.pass "refold-sort-ranks"
  %group-rows = compile.pass "refold-group-rows"

  // How a sum rounds is settled first, so that it cannot depend on what is fused.
  // A chain of maps has to be one stage before a reduction can pull it in whole.
  %rounding = compile.pass "refold-choose-rounding"
  %decoding = compile.pass "refold-fuse-decoding"
  %fusion = compile.pass "refold-fusion"
  %siblings = compile.pass "refold-fuse-cse" with {"traffic-only" = true}
  %open-loops = compile.pass "refold-open-loops"
  %order = compile.pass "refold-order-dimensions"
  %merge-rows = compile.pass "refold-merge-rows"
  %block-reductions = compile.pass "refold-block-reductions"
  %fuse = compile.list(
    %sort-ranks, %group-rows, %rounding, %decoding, %fusion, %siblings, %open-loops,
    %order, %merge-rows, %block-reductions, %fusion)

  // A loop is split before it can join a group. Groups and their sizes are then
  // recorded in the IR, and tiling obeys.
  %prepare-tiles = compile.pass "refold-prepare-tiles"
  %fusion-hint = compile.pass "refold-region-fusion-hint"
  %autotune = compile.pass "refold-autotune"
  %tile = compile.pass "refold-tile"
  %report-stored = compile.pass "refold-report-stored"
  %schedule = compile.list(
    %fuse : !compile.list, %prepare-tiles, %fusion-hint, %autotune, %tile, %report-stored)
  %tiles = compile.phase "tiles" %schedule

  // Layouts are chosen for the stages that will run, and no guard is one.
  %bufferize = compile.pass "refold-bufferize"
  %skip-blocks = compile.pass "refold-skip-blocks"
  %to-buffers = compile.list(%bufferize, %skip-blocks)

  // These lower the ops that import left as they were.
  %linalg = compile.pass "convert-linalg-to-loops"
  %complex = compile.pass "convert-complex-to-standard"
  %vectors = compile.pass "refold-lower-vectors"
  %leftovers = compile.list(%linalg, %complex, %vectors)

  // Only those have scalar loops as yet, so these are quick. Fusion brings a
  // store next to its load, and a forwarded store may leave its buffer dead.
  %trip-zero = compile.pass "refold-loop-trip-zero-eliminate"
  %loop-fusion = compile.pass "refold-loop-fusion"
  %forward = compile.pass "refold-store-to-load-forward"
  %dead-stores = compile.pass "refold-dead-store-elim"
  %dead-buffers = compile.pass "refold-dead-buffer-elim"
  %empty-blocks = compile.pass "refold-empty-block-collapse"
  %improve-nests = compile.list(
    %trip-zero, %loop-fusion, %forward, %dead-stores, %dead-buffers, %dce, %empty-blocks)

  // Both back ends end in affine loops, on which upstream's passes can run. The
  // arithmetic of their indices is then dead.
  %raise-affine = compile.pass "refold-raise-affine"
  %to-affine = compile.list(%raise-affine, %dce)

  %expand-reshapes = compile.pass "memref-expand"
  %math-to-funcs = compile.pass "convert-math-to-funcs"

  // An assertion can only return once control flow is branches.
  %expand-views = compile.pass "expand-strided-metadata"
  %scf-to-cf = compile.pass "convert-scf-to-cf"
  %to-branches = compile.list(%expand-views, %lower-affine, %scf-to-cf)

  %cpu-legalize = compile.pass "refold-cpu-legalize"
  %arith-expand = compile.pass "arith-expand" with {"include-bf16" = true}
  %legalize = compile.list(%cpu-legalize, %arith-expand)

  %convert = compile.pass "convert-to-llvm"
  %reconcile = compile.pass "reconcile-unrealized-casts"
  %to-llvm = compile.list(%convert, %reconcile)

  //===--------------------------------------------------------------------===//
  // CPU
  //===--------------------------------------------------------------------===//

  %cpu-derive = compile.list(%host, %tier)
  %cpu-algorithms = compile.phase "algorithms" %cpu-derive

  // Work on weights leaves before it can be fused with any other.
  %hoist-weights = compile.pass "refold-hoist-weights"
  %cpu-schedule = compile.list(%hoist-weights, %schedule : !compile.list)
  %cpu-tiles = compile.phase "tiles" %cpu-schedule

  // Vectorizing a nest needs its invariant loads outside.
  %licm = compile.pass "refold-loop-licm"
  %vectorize-nests = compile.pass "refold-vectorization"
  %cpu-layout = compile.pass "refold-cpu-layout"
  %cpu-vectorize = compile.pass "refold-cpu-vectorize"
  %to-loops = compile.list(
    %to-buffers : !compile.list, %leftovers : !compile.list,
    %improve-nests : !compile.list, %licm, %vectorize-nests, %cpu-layout,
    %cpu-vectorize, %dce, %cse, %internal-cleanup, %to-affine : !compile.list)
  %loops = compile.phase "loops" %to-loops

  // An affine op could not stay valid while its task becomes a function.
  %cpu-interface = compile.pass "refold-cpu-interface"
  %vector-to-llvm = compile.pass "convert-vector-to-llvm"
  %cpu-lower = compile.list(
    %lower-affine, %cse, %cpu-interface, %expand-reshapes, %math-to-funcs,
    %to-branches : !compile.list, %legalize : !compile.list, %cse,
    %vector-to-llvm, %to-llvm : !compile.list)
  %cpu-llvm = compile.phase "llvm" %cpu-lower

  %cpu = compile.pipeline "cpu" (%formulas, %debug, %cpu-algorithms, %cpu-tiles, %loops, %cpu-llvm, %debug)

  //===--------------------------------------------------------------------===//
  // GPU
  //===--------------------------------------------------------------------===//

  %gpu-derive = compile.list(%device, %tier)
  %gpu-algorithms = compile.phase "algorithms" %gpu-derive

  // Thread maps propagate while tiles are values. They do so again for the
  // copies and the tests of guards, which come later. A reshape loads its shape
  // from a buffer, and forwarding then keeps that shape on the host.
  %trim-loops = compile.pass "refold-trim-loops"
  %stage-operands = compile.pass "refold-gpu-stage-operands"
  %gpu-layout = compile.pass "refold-gpu-layout"
  %form-kernels = compile.pass "refold-gpu-form-kernels"
  %align-rows = compile.pass "refold-gpu-align-rows"
  %place-buffers = compile.pass "refold-gpu-place-buffers"
  %specialize = compile.pass "refold-gpu-specialize-warps"
  %synchronize = compile.pass "refold-gpu-synchronize"
  %launch = compile.pass "refold-gpu-launch"
  %elide-checks = compile.pass "refold-loop-redundant-bound-check-elide"
  %barriers = compile.pass "refold-barrier-coalesce"
  %to-launches = compile.list(
    %trim-loops, %stage-operands, %gpu-layout, %to-buffers : !compile.list,
    %leftovers : !compile.list, %expand-reshapes, %improve-nests : !compile.list,
    %form-kernels, %align-rows, %gpu-layout, %place-buffers, %specialize,
    %synchronize, %launch, %cse, %elide-checks, %barriers, %dce,
    %to-affine : !compile.list)
  %launches = compile.phase "gpu" %to-launches

  // Outlining gives the device its own copies of the math functions. The passes
  // for the host would expand what the device has instructions for.
  %rematerialize = compile.pass "refold-rematerialize-cheap-let" with {"launches-only" = true}
  %outline = compile.pass "refold-gpu-outline"
  %gpu-interface = compile.pass "refold-gpu-interface"
  %to-nvvm = compile.pass "refold-gpu-to-nvvm"
  %gpu-lower = compile.list(
    %lower-affine, %expand-reshapes, %math-to-funcs, %rematerialize, %outline,
    %gpu-interface, %to-branches : !compile.list, %to-nvvm,
    %legalize : !compile.list, %to-llvm : !compile.list)
  %gpu-llvm = compile.phase "llvm" %gpu-lower

  %gpu = compile.pipeline "gpu" (%formulas, %debug, %gpu-algorithms, %tiles, %launches, %gpu-llvm, %debug)

  compile.yield %cpu, %gpu
}
