// A reduction writes a transposed result itself. values.mlir runs one.

// RUN: tensor-opt %s --refold-import | FileCheck %s

!cube = tensor<2x3x4xf32>
!wide = tensor<2x3xf32>
!tall = tensor<3x2xf32>

func.func private @sum(%x: !cube) -> !wide {
  %zeros = arith.constant dense<0.0> : !wide
  %y = linalg.reduce { arith.addf } ins(%x : !cube) outs(%zeros : !wide) dimensions = [2]
  return %y : !wide
}

func.func private @transpose(%x: !wide) -> !tall {
  %empty = tensor.empty() : !tall
  %y = linalg.transpose ins(%x : !wide) outs(%empty : !tall) permutation = [1, 0]
  return %y : !tall
}

// CHECK-LABEL: @returned(
// CHECK: %[[SUM:.*]] = refold.map_reduce_post {{.*}} reduce
// CHECK: return %[[SUM]] : tensor<3x2xf32>
func.func @returned(%x: !cube) -> !tall {
  %s = call @sum(%x) : (!cube) -> !wide
  %y = call @transpose(%s) : (!wide) -> !tall
  return %y : !tall
}

// CHECK-LABEL: @collapsed(
// CHECK: %[[SUM:.*]] = refold.map_reduce_post {{.*}} reduce
// CHECK: tensor.collapse_shape %[[SUM]] {{.*}} : tensor<3x2xf32>
func.func @collapsed(%x: !cube) -> tensor<6xf32> {
  %s = call @sum(%x) : (!cube) -> !wide
  %y = call @transpose(%s) : (!wide) -> !tall
  %flat = tensor.collapse_shape %y [[0, 1]] : !tall into tensor<6xf32>
  return %flat : tensor<6xf32>
}

// Each of the others differs in one thing, and its sum keeps its order.

// CHECK-LABEL: @needed_in_both_orders(
// CHECK: reduce %
// CHECK-NOT: reduce %
// CHECK: outs({{.*}} : tensor<2x3xf32>)
// CHECK-NOT: reduce %
func.func @needed_in_both_orders(%x: !cube) -> (!tall, !wide) {
  %s = call @sum(%x) : (!cube) -> !wide
  %y = call @transpose(%s) : (!wide) -> !tall
  return %y, %s : !tall, !wide
}

// CHECK-LABEL: @read_by_a_stage(
// CHECK: outs({{.*}} : tensor<2x3xf32>)
func.func @read_by_a_stage(%x: !cube) -> !tall {
  %s = call @sum(%x) : (!cube) -> !wide
  %t = call @transpose(%s) : (!wide) -> !tall
  %y = math.exp %t : !tall
  return %y : !tall
}

// CHECK-LABEL: @sliced(
// CHECK: outs({{.*}} : tensor<2x3xf32>)
func.func @sliced(%x: !cube) -> tensor<2x2xf32> {
  %s = call @sum(%x) : (!cube) -> !wide
  %t = call @transpose(%s) : (!wide) -> !tall
  %y = tensor.extract_slice %t[0, 0] [2, 2] [1, 1] : !tall to tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// CHECK-LABEL: @broadcast(
// CHECK: outs({{.*}} : tensor<2x3xf32>)
func.func @broadcast(%x: !cube) -> tensor<3x2x5xf32> {
  %s = call @sum(%x) : (!cube) -> !wide
  %t = call @transpose(%s) : (!wide) -> !tall
  %empty = tensor.empty() : tensor<3x2x5xf32>
  %y = linalg.broadcast ins(%t : !tall) outs(%empty : tensor<3x2x5xf32>) dimensions = [2]
  return %y : tensor<3x2x5xf32>
}

// CHECK-LABEL: @in_a_branch(
// CHECK: outs({{.*}} : tensor<2x3xf32>)
func.func @in_a_branch(%x: !cube, %other: tensor<6xf32>, %which: i1) -> tensor<6xf32> {
  %s = call @sum(%x) : (!cube) -> !wide
  %y = scf.if %which -> tensor<6xf32> {
    %t = func.call @transpose(%s) : (!wide) -> !tall
    %flat = tensor.collapse_shape %t [[0, 1]] : !tall into tensor<6xf32>
    scf.yield %flat : tensor<6xf32>
  } else {
    scf.yield %other : tensor<6xf32>
  }
  return %y : tensor<6xf32>
}
