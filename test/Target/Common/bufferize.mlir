// RUN: tensor-opt %s --refold-bufferize --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=memref.alloc --implicit-check-not=refold.map_reduce_post

// CHECK-LABEL: @tile_is_computed_in_place(
// CHECK: %[[Y:.*]] = memref.alloc
// CHECK: refold.loop parallel (%[[AT:[^,]*]],
// CHECK-NEXT: refold.map_reduce_post
// CHECK: outs(%[[Y]][%i0 + %[[AT]]]
// CHECK: return %[[Y]]
func.func @tile_is_computed_in_place(%x: f32) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %y = refold.loop parallel (%at, %size) = 64 by 8 carry(%into = %empty : tensor<64xf32>) {
    %tile = refold.map_reduce_post (%i = 8) {
      refold.yield %x : f32
    } outs([%i] : tensor<8xf32>)
    %next = refold.accumulate %tile into %into[%at] : tensor<8xf32> into tensor<64xf32>
    refold.yield %next : tensor<64xf32>
  }
  return %y : tensor<64xf32>
}

// The state is a copy of the argument, and each step updates it in place.
// CHECK-LABEL: @state_is_updated_in_place(
// CHECK: %[[STATE:.*]] = memref.alloc
// CHECK: refold.map_reduce_post {{.*}} %arg0[%i0]
// CHECK: refold.loop
// CHECK-NEXT: refold.map_reduce_post {{.*}} %[[STATE]][%i0]
// CHECK: outs(%[[STATE]][%i0]
func.func @state_is_updated_in_place(%x: tensor<8xf32>, %n: index) -> tensor<8xf32> {
  %y = refold.loop (%at, %size) = %n by 1 carry(%state = %x : tensor<8xf32>) {
    %next = refold.map_reduce_post (%i = 8) ins(%e = %state[%i] : tensor<8xf32>) {
      %negated = arith.negf %e : f32
      refold.yield %negated : f32
    } outs([%i] : tensor<8xf32>)
    refold.yield %next : tensor<8xf32>
  }
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @state_read_elsewhere_is_copied(
// CHECK: memref.alloc
// CHECK: refold.map_reduce_post
// CHECK: refold.loop
// CHECK: memref.alloc
// CHECK-COUNT-2: refold.map_reduce_post
func.func @state_read_elsewhere_is_copied(%x: tensor<8xf32>, %n: index) -> tensor<8xf32> {
  %y = refold.loop (%at, %size) = %n by 1 carry(%state = %x : tensor<8xf32>) {
    %next = refold.map_reduce_post (%i = 8) ins(%e = %state[7 - %i] : tensor<8xf32>) {
      %negated = arith.negf %e : f32
      refold.yield %negated : f32
    } outs([%i] : tensor<8xf32>)
    refold.yield %next : tensor<8xf32>
  }
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @argument_is_returned_as_a_copy(
// CHECK: %[[COPY:.*]] = memref.alloc
// CHECK: refold.map_reduce_post
// CHECK: return %[[COPY]]
func.func @argument_is_returned_as_a_copy(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @each_result_has_its_own_buffer(
// CHECK: %[[FIRST:.*]] = memref.alloc
// CHECK: %[[SECOND:.*]] = memref.alloc
// CHECK: refold.map_reduce_post
// CHECK: return %[[FIRST]], %[[SECOND]]
func.func @each_result_has_its_own_buffer(%x: f32) -> (tensor<8xf32>, tensor<8xf32>) {
  %y = tensor.splat %x : tensor<8xf32>
  return %y, %y : tensor<8xf32>, tensor<8xf32>
}

// CHECK-LABEL: @signs_are_dropped(%arg0: i8) -> i8
// CHECK-NEXT: return %arg0
func.func @signs_are_dropped(%x: ui8) -> i8 {
  %y = builtin.unrealized_conversion_cast %x : ui8 to i8
  return %y : i8
}

// CHECK-LABEL: @op_that_writes_a_diagonal_keeps_the_rest(
// CHECK: %[[COPY:.*]] = memref.alloc
// CHECK: refold.map_reduce_post {{.*}} %arg1[%i0, %i1]
// CHECK: linalg.generic {{.*}} outs(%[[COPY]]
func.func @op_that_writes_a_diagonal_keeps_the_rest(%x: f32, %init: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      outs(%init : tensor<4x4xf32>) {
  ^bb0(%old: f32):
    linalg.yield %x : f32
  } -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// -----

func.func @loop_that_can_merge(%x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @below {{must be scheduled before it is bufferized}}
  %y = refold.loop (%at, %size) = 8 by 1 carry(%state = %x : tensor<8xf32>) {
    refold.yield %state : tensor<8xf32>
  } merge(%a: tensor<8xf32>, %b: tensor<8xf32>) {
    refold.yield %b : tensor<8xf32>
  }
  return %y : tensor<8xf32>
}

// -----

func.func @op_with_no_lowering(%x: tensor<3x4xf32>, %rows: tensor<2x1xindex>) -> tensor<2x4xf32> {
  // expected-error @below {{'tensor.gather' op cannot be compiled; lower it to linalg first}}
  %y = tensor.gather %x[%rows] gather_dims([0]) : (tensor<3x4xf32>, tensor<2x1xindex>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}
