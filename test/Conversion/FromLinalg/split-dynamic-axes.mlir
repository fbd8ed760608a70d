// RUN: tensor-opt %s --refold-import --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @reader_of_a_collapse_splits(
// CHECK: %[[Z:.*]] = refold.map_reduce_post {{.*}} ins(%x0 = %arg0[%i0, %i1]
// CHECK: tensor.collapse_shape %[[Z]]
func.func @reader_of_a_collapse_splits(%x: tensor<?x?xf32>)
    -> tensor<?xf32> {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %z = arith.negf %flat : tensor<?xf32>
  return %z : tensor<?xf32>
}

// CHECK-LABEL: @reader_of_a_part_keeps_the_collapse(
// CHECK: %[[FLAT:.*]] = tensor.collapse_shape %arg0
// CHECK: %[[FLAT]][%i0]
func.func @reader_of_a_part_keeps_the_collapse(%x: tensor<?x?xf32>, %part: index)
    -> tensor<?xf32> {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %z = refold.map_reduce (%i = %part) ins(%a = %flat[%i] : tensor<?xf32>) {
    %negated = arith.negf %a : f32
    refold.yield %negated : f32
  } outs([%i] : tensor<?xf32>)
  return %z : tensor<?xf32>
}

// CHECK-LABEL: @other_operand_is_expanded(
// CHECK: %[[Y:.*]] = tensor.reshape %arg1
// CHECK: ins(%x0 = %arg0[%i0, %i1] {{.*}} = %[[Y]][%i0, %i1]
func.func @other_operand_is_expanded(%x: tensor<?x?xf32>, %y: tensor<?xf32>)
    -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xf32>
  %n = tensor.dim %x, %c1 : tensor<?x?xf32>
  %size = arith.muli %m, %n : index
  %length = tensor.dim %y, %c0 : tensor<?xf32>
  %equal = arith.cmpi eq, %size, %length : index
  cf.assert %equal, "y must have as many elements as x"
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %z = refold.map_reduce (%i = %size) ins(%a = %flat[%i] : tensor<?xf32>, %b = %y[%i] : tensor<?xf32>) {
    %sum = arith.addf %a, %b : f32
    refold.yield %sum : f32
  } outs([%i] : tensor<?xf32>)
  return %z : tensor<?xf32>
}

// CHECK-LABEL: @other_operand_that_may_be_longer_keeps_the_collapse(
// CHECK: %[[FLAT:.*]] = tensor.collapse_shape %arg0
// CHECK: %[[FLAT]][%i0]
func.func @other_operand_that_may_be_longer_keeps_the_collapse(%x: tensor<?x?xf32>, %y: tensor<?xf32>)
    -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xf32>
  %n = tensor.dim %x, %c1 : tensor<?x?xf32>
  %size = arith.muli %m, %n : index
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %z = refold.map_reduce (%i = %size) ins(%a = %flat[%i] : tensor<?xf32>, %b = %y[%i] : tensor<?xf32>) {
    %sum = arith.addf %a, %b : f32
    refold.yield %sum : f32
  } outs([%i] : tensor<?xf32>)
  return %z : tensor<?xf32>
}

// CHECK-LABEL: @assertion_that_may_not_run_keeps_the_collapse(
// CHECK: %[[FLAT:.*]] = tensor.collapse_shape %arg0
// CHECK: %[[FLAT]][%i0]
func.func @assertion_that_may_not_run_keeps_the_collapse(%x: tensor<?x?xf32>, %y: tensor<?xf32>,
    %checks: i1) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xf32>
  %n = tensor.dim %x, %c1 : tensor<?x?xf32>
  %size = arith.muli %m, %n : index
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %length = tensor.dim %y, %c0 : tensor<?xf32>
  %equal = arith.cmpi eq, %size, %length : index
  scf.if %checks {
    cf.assert %equal, "y must have as many elements as x"
  }
  %z = refold.map_reduce (%i = %size) ins(%a = %flat[%i] : tensor<?xf32>, %b = %y[%i] : tensor<?xf32>) {
    %sum = arith.addf %a, %b : f32
    refold.yield %sum : f32
  } outs([%i] : tensor<?xf32>)
  return %z : tensor<?xf32>
}

// CHECK-LABEL: @reshapes_cancel(
// CHECK-NOT: shape
// CHECK: %[[Z:.*]] = refold.map_reduce_post {{.*}} ins(%x0 = %arg0[%i0, %i1]
// CHECK-NOT: shape
// CHECK: return %[[Z]]
func.func @reshapes_cancel(%x: tensor<?x?xf32>)
    -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xf32>
  %n = tensor.dim %x, %c1 : tensor<?x?xf32>
  %size = arith.muli %m, %n : index
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %z = refold.map_reduce (%i = %size) ins(%a = %flat[%i] : tensor<?xf32>) {
    %negated = arith.negf %a : f32
    refold.yield %negated : f32
  } outs([%i] : tensor<?xf32>)
  %rows = tensor.expand_shape %z [[0, 1]] output_shape [%m, %n] : tensor<?xf32> into tensor<?x?xf32>
  return %rows : tensor<?x?xf32>
}

// CHECK-LABEL: @reshapes_with_swapped_extents_stay(
// CHECK: tensor.collapse_shape
// CHECK: tensor.reshape
func.func @reshapes_with_swapped_extents_stay(%x: tensor<?x?xf32>)
    -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xf32>
  %n = tensor.dim %x, %c1 : tensor<?x?xf32>
  %size = arith.muli %m, %n : index
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %rows = tensor.expand_shape %flat [[0, 1]] output_shape [%n, %m] : tensor<?xf32> into tensor<?x?xf32>
  return %rows : tensor<?x?xf32>
}

// CHECK-LABEL: @reshapes_with_an_unrelated_extent_stay(
// CHECK: tensor.reshape
// CHECK: a reshape must keep the number of elements
func.func @reshapes_with_an_unrelated_extent_stay(%x: tensor<?x?xf32>, %k: index)
    -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xf32>
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %rows = tensor.expand_shape %flat [[0, 1]] output_shape [%m, %k] : tensor<?xf32> into tensor<?x?xf32>
  return %rows : tensor<?x?xf32>
}

// CHECK-LABEL: @producer_of_an_expansion_splits(
// CHECK: %[[Y:.*]] = tensor.reshape %arg1
// CHECK: ins(%x0 = %[[Y]][%i0, %i1]
// CHECK-NEXT: arith.negf
func.func @producer_of_an_expansion_splits(%x: tensor<?x?xf32>, %y: tensor<?xf32>)
    -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xf32>
  %n = tensor.dim %x, %c1 : tensor<?x?xf32>
  %size = arith.muli %m, %n : index
  %length = tensor.dim %y, %c0 : tensor<?xf32>
  %equal = arith.cmpi eq, %size, %length : index
  cf.assert %equal, "y must have as many elements as x"
  %z = refold.map_reduce (%i = %size) ins(%a = %y[%i] : tensor<?xf32>) {
    %negated = arith.negf %a : f32
    refold.yield %negated : f32
  } outs([%i] : tensor<?xf32>)
  %rows = tensor.expand_shape %z [[0, 1]] output_shape [%m, %n] : tensor<?xf32> into tensor<?x?xf32>
  return %rows : tensor<?x?xf32>
}

// CHECK-LABEL: @producer_of_an_unrelated_extent_stays(
// CHECK: %[[Z:.*]] = refold.map_reduce_post {{.*}} ins(%x0 = %arg1[%i0]
// CHECK: tensor.reshape %[[Z]]
func.func @producer_of_an_unrelated_extent_stays(%x: tensor<?x?xf32>, %y: tensor<?xf32>, %k: index)
    -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xf32>
  %n = tensor.dim %x, %c1 : tensor<?x?xf32>
  %size = arith.muli %m, %n : index
  %length = tensor.dim %y, %c0 : tensor<?xf32>
  %equal = arith.cmpi eq, %size, %length : index
  cf.assert %equal, "y must have as many elements as x"
  %z = refold.map_reduce (%i = %size) ins(%a = %y[%i] : tensor<?xf32>) {
    %negated = arith.negf %a : f32
    refold.yield %negated : f32
  } outs([%i] : tensor<?xf32>)
  %rows = tensor.expand_shape %z [[0, 1]] output_shape [%m, %k] : tensor<?xf32> into tensor<?x?xf32>
  return %rows : tensor<?x?xf32>
}

// CHECK-LABEL: @extent_of_an_unranked_tensor_stays(
// CHECK: tensor.dim %arg0
// CHECK: arith.muli
func.func @extent_of_an_unranked_tensor_stays(%x: tensor<*xf32>) -> index {
  %one = arith.constant 1 : index
  %two = arith.constant 2 : i64
  %n = tensor.dim %x, %one : tensor<*xf32>
  %wide = arith.index_cast %n : index to i64
  %twice = arith.muli %wide, %two : i64
  %back = arith.index_cast %twice : i64 to index
  return %back : index
}
