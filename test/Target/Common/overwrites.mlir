// RUN: tensor-opt %s --refold-bufferize --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=memref.alloc --implicit-check-not=refold.map_reduce_post

// CHECK-LABEL: @own_tile_is_updated_in_place(
// CHECK: %[[Y:.*]] = memref.alloc
// CHECK: scf.if
// CHECK-NEXT: refold.map_reduce_post {{.*}} %arg0[%i0]
// CHECK: refold.loop parallel (%[[AT:[^,]*]],
// CHECK-NEXT: refold.map_reduce_post {{.*}} %[[Y]][%i0 + %[[AT]]]
// CHECK: outs(%[[Y]][%i0 + %[[AT]]]
// CHECK: return %[[Y]]
func.func @own_tile_is_updated_in_place(%x: tensor<64xf32>) -> (tensor<64xf32> {refold.overwrites = 0}) {
  %empty = tensor.empty() : tensor<64xf32>
  %y = refold.loop parallel (%at, %size) = 64 by 8 carry(%into = %empty : tensor<64xf32>) {
    %tile = refold.map_reduce_post (%i = 8) ins(%e = %x[%at + %i] : tensor<64xf32>) {
      %minus = arith.negf %e : f32
      refold.yield %minus : f32
    } outs([%i] : tensor<8xf32>)
    %next = refold.accumulate %tile into %into[%at] : tensor<8xf32> into tensor<64xf32>
    refold.yield %next : tensor<64xf32>
  }
  return %y : tensor<64xf32>
}

// CHECK-LABEL: @one_row_is_all_that_is_written(
// CHECK: %[[Y:.*]] = memref.alloc
// CHECK: scf.if
// CHECK-NEXT: refold.map_reduce_post {{.*}} %arg0[%i0, %i1]
// CHECK: refold.map_reduce_post {{.*}} %arg1[%i0]
// CHECK: outs(%[[Y]][%arg2, %i0]
// CHECK: return %[[Y]]
func.func @one_row_is_all_that_is_written(%x: tensor<64x8xf32>, %row: tensor<8xf32>, %at: index)
    -> (tensor<64x8xf32> {refold.overwrites = 0}) {
  %y = refold.accumulate %row into %x[%at, 0] : tensor<8xf32> into tensor<64x8xf32>
  return %y : tensor<64x8xf32>
}

// CHECK-LABEL: @other_tile_is_read_first(
// CHECK: %[[Y:.*]] = memref.alloc
// CHECK: scf.if
// CHECK-NEXT: refold.map_reduce_post {{.*}} %arg0[%i0]
// CHECK: %[[OWN:.*]] = memref.alloc
// CHECK: refold.loop parallel
// CHECK-NEXT: refold.map_reduce_post {{.*}} %[[Y]][%i0]
// CHECK: outs(%[[OWN]]
// CHECK: refold.map_reduce_post {{.*}} %[[OWN]][%i0]
// CHECK: outs(%[[Y]][%i0]
// CHECK: return %[[Y]]
func.func @other_tile_is_read_first(%x: tensor<64xf32>) -> (tensor<64xf32> {refold.overwrites = 0}) {
  %empty = tensor.empty() : tensor<64xf32>
  %y = refold.loop parallel (%at, %size) = 64 by 8 carry(%into = %empty : tensor<64xf32>) {
    %tile = refold.map_reduce_post (%i = 8) ins(%e = %x[%i] : tensor<64xf32>) {
      %minus = arith.negf %e : f32
      refold.yield %minus : f32
    } outs([%i] : tensor<8xf32>)
    %next = refold.accumulate %tile into %into[%at] : tensor<8xf32> into tensor<64xf32>
    refold.yield %next : tensor<64xf32>
  }
  return %y : tensor<64xf32>
}

// -----

// expected-error @below {{result 0 overwrites 1 : i64, which is no input}}
func.func @no_such_input(%x: tensor<4xf32>) -> (tensor<4xf32> {refold.overwrites = 1}) {
  return %x : tensor<4xf32>
}

// -----

// expected-error @below {{must be tensors of one type}}
func.func @types_differ(%x: tensor<4xf32>, %y: tensor<5xf32>) -> (tensor<4xf32> {refold.overwrites = 1}) {
  return %x : tensor<4xf32>
}

// -----

// expected-error @below {{two results overwrite input 0}}
func.func @overwritten_twice(%x: tensor<4xf32>)
    -> (tensor<4xf32> {refold.overwrites = 0}, tensor<4xf32> {refold.overwrites = 0}) {
  return %x, %x : tensor<4xf32>, tensor<4xf32>
}
