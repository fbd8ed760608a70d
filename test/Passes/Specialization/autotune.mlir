// DEFINE: %{cpu} = --refold-import --refold-attach-target='arch=haswell cores=8' --refold-autotune
// DEFINE: %{gpu} = --refold-import --refold-attach-target=arch=sm_80 --refold-autotune
// RUN: tensor-opt %s %{cpu} | FileCheck %s
// RUN: tensor-opt %s %{gpu} | FileCheck %s --check-prefix=GPU
// RUN: tensor-opt %s %{cpu} --refold-tile | FileCheck %s --check-prefix=TILES
// RUN: tensor-opt %s %{gpu} --refold-schedule --refold-gpu-launches | FileCheck %s --check-prefix=LAUNCH

// CHECK-LABEL: @rows(
// CHECK: refold.group tile {{\[[0-9]+\]}} -> tensor<4096xf32> {
// GPU-LABEL: @rows(
// GPU: refold.group tile {{\[[0-9]+\]}} warps {{[1248]}} ->
func.func @rows(%x: tensor<4096x512xf32>, %c: tensor<4096xf32>) -> tensor<4096xf32> {
  %y = linalg.reduce { arith.addf } ins(%x : tensor<4096x512xf32>) outs(%c : tensor<4096xf32>) dimensions = [1]
  return %y : tensor<4096xf32>
}

// CHECK-LABEL: @sizes_by_hand(
// CHECK: refold.group tile [0, 5] warps 2 ->
// GPU-LABEL: @sizes_by_hand(
// GPU: refold.group tile [0, 5] warps 2 ->
// TILES-LABEL: @sizes_by_hand(
// TILES: refold.loop parallel (%{{[a-z0-9_]*}}, %{{[a-z0-9_]*}}) = 512 by 5 carry
// LAUNCH-LABEL: @sizes_by_hand(
// LAUNCH: gpu.launch {{.*}} threads({{.*}}) in (%{{.*}} = %c64,
func.func @sizes_by_hand(%x: tensor<4x512xf32>) -> tensor<4x512xf32> {
  %y = scf.execute_region -> tensor<4x512xf32> no_inline {
    %e = math.exp %x : tensor<4x512xf32>
    scf.yield %e : tensor<4x512xf32>
  } {refold.tile_sizes = array<i64: 0, 5>, refold.warps = 2}
  return %y : tensor<4x512xf32>
}
