// RUN: tensor-opt %s --split-input-file --verify-diagnostics --refold-import \
// RUN:   --refold-attach-target=arch=sm_80 --refold-autotune --refold-tile
// RUN: echo | not tensor-opt --refold-autotune=mode=luck 2>&1 | FileCheck %s
// CHECK: the mode must be model or timing, but is 'luck'

func.func @too_few_sizes(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  // expected-error @below {{expects 2 tile sizes from 0}}
  %y = scf.execute_region -> tensor<4x8xf32> no_inline {
    %e = math.exp %x : tensor<4x8xf32>
    scf.yield %e : tensor<4x8xf32>
  } {refold.tile_sizes = array<i64: 2>}
  return %y : tensor<4x8xf32>
}

// -----

func.func @too_many_warps(%x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @below {{has 16 warps, but the target allows 8}}
  %y = scf.execute_region -> tensor<8xf32> no_inline {
    %e = math.exp %x : tensor<8xf32>
    scf.yield %e : tensor<8xf32>
  } {refold.warps = 16}
  return %y : tensor<8xf32>
}

// -----

func.func @sizes_are_no_array(%x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @below {{refold.tile_sizes must be an array<i64>, but is [2]}}
  %y = scf.execute_region -> tensor<8xf32> no_inline {
    %e = math.exp %x : tensor<8xf32>
    scf.yield %e : tensor<8xf32>
  } {refold.tile_sizes = [2]}
  return %y : tensor<8xf32>
}

// -----

func.func @row_is_needed_whole(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %y = scf.execute_region -> tensor<4x8xf32> no_inline {
    // expected-warning @below {{dimension 1 stays whole}}
    %e = linalg.softmax dimension(1) ins(%x : tensor<4x8xf32>) outs(%x : tensor<4x8xf32>) -> tensor<4x8xf32>
    scf.yield %e : tensor<4x8xf32>
  } {refold.tile_sizes = array<i64: 2, 2>}
  return %y : tensor<4x8xf32>
}

// -----

func.func private @observe(tensor<8xf32>)

func.func @not_only_stages(%x: tensor<8xf32>) {
  // expected-warning @below {{refold.tile_sizes is ignored}}
  scf.execute_region no_inline {
    %e = math.exp %x : tensor<8xf32>
    func.call @observe(%e) : (tensor<8xf32>) -> ()
    scf.yield
  } {refold.tile_sizes = array<i64: 2>}
  return
}
