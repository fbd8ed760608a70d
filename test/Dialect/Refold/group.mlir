// RUN: tensor-opt %s --split-input-file --verify-diagnostics | tensor-opt --split-input-file | FileCheck %s

// CHECK-LABEL: @round_trip(
// CHECK: refold.group tile [4] warps 2 -> tensor<8xf32> {
func.func @round_trip(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = refold.group tile [4] warps 2 -> tensor<8xf32> {
    %n = refold.map_reduce_post (%i = 8) ins(%e = %x[%i] : tensor<8xf32>) {
      %minus = arith.negf %e : f32
      refold.yield %minus : f32
    } outs([%i] : tensor<8xf32>)
    refold.yield %n : tensor<8xf32>
  }
  return %y : tensor<8xf32>
}

// -----

func.func @group_c1_other_op_uses_a_member(%x: tensor<8xf32>) {
  // expected-error @below {{expects stages and loops of them}}
  %y = refold.group -> tensor<8xf32> {
    %n = refold.map_reduce_post (%i = 8) ins(%e = %x[%i] : tensor<8xf32>) {
      %minus = arith.negf %e : f32
      refold.yield %minus : f32
    } outs([%i] : tensor<8xf32>)
    %e = math.exp %n : tensor<8xf32>
    refold.yield %n : tensor<8xf32>
  }
  return
}

// -----

func.func @group_c2_other_type(%x: tensor<8xf32>) {
  // expected-error @below {{body}}
  %y = refold.group -> tensor<9xf32> {
    %n = refold.map_reduce_post (%i = 8) ins(%e = %x[%i] : tensor<8xf32>) {
      %minus = arith.negf %e : f32
      refold.yield %minus : f32
    } outs([%i] : tensor<8xf32>)
    refold.yield %n : tensor<8xf32>
  }
  return
}

// -----

func.func @group_c3_too_many_sizes(%x: tensor<8xf32>) {
  // expected-error @below {{expects 1 tile sizes from 0}}
  %y = refold.group tile [4, 4] -> tensor<8xf32> {
    %n = refold.map_reduce_post (%i = 8) ins(%e = %x[%i] : tensor<8xf32>) {
      %minus = arith.negf %e : f32
      refold.yield %minus : f32
    } outs([%i] : tensor<8xf32>)
    refold.yield %n : tensor<8xf32>
  }
  return
}

// -----

func.func @group_c3_negative_size(%x: tensor<8xf32>) {
  // expected-error @below {{expects 1 tile sizes from 0}}
  %y = refold.group tile [-1] -> tensor<8xf32> {
    %n = refold.map_reduce_post (%i = 8) ins(%e = %x[%i] : tensor<8xf32>) {
      %minus = arith.negf %e : f32
      refold.yield %minus : f32
    } outs([%i] : tensor<8xf32>)
    refold.yield %n : tensor<8xf32>
  }
  return
}

// -----

func.func @group_c4_odd_warps(%x: tensor<8xf32>) {
  // expected-error @below {{power of two, but has 3}}
  %y = refold.group warps 3 -> tensor<8xf32> {
    %n = refold.map_reduce_post (%i = 8) ins(%e = %x[%i] : tensor<8xf32>) {
      %minus = arith.negf %e : f32
      refold.yield %minus : f32
    } outs([%i] : tensor<8xf32>)
    refold.yield %n : tensor<8xf32>
  }
  return
}
