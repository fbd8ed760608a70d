// RUN: tensor-opt %s --refold-import | FileCheck %s

// CHECK-LABEL: @through_a_loop(
// CHECK: refold.loop {{.*}} : tensor<3x?xf32>)
// CHECK-NOT: tensor.cast
// CHECK: refold.yield %{{.*}} : tensor<3x?xf32>
func.func @through_a_loop(%given: tensor<3x?xf32>) -> tensor<?x?xf32> {
  %x = tensor.cast %given : tensor<3x?xf32> to tensor<?x?xf32>
  %y = refold.loop (%at, %size) = 9 by 1 carry(%state = %x : tensor<?x?xf32>) {
    %next = math.sin %state : tensor<?x?xf32>
    refold.yield %next : tensor<?x?xf32>
  }
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @through_a_scan(
// CHECK: refold.scan (%{{.*}} : tensor<3x?xf32>)
func.func @through_a_scan(%given: tensor<3x?xf32>, %zero: f32) -> tensor<?x?xf32> {
  %x = tensor.cast %given : tensor<3x?xf32> to tensor<?x?xf32>
  %y = refold.scan (%x : tensor<?x?xf32>) axis 1 from(%zero : f32) combine(%a: f32, %b: f32) {
    %sum = arith.addf %a, %b : f32
    refold.yield %sum : f32
  }
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @through_a_scatter(
// CHECK: refold.scatter {{.*}} : tensor<?x4xf32> into tensor<300x4xf32>
func.func @through_a_scatter(%given: tensor<300x4xf32>, %rows: tensor<?x4xf32>, %at: tensor<?xi64>)
    -> tensor<?x?xf32> {
  %x = tensor.cast %given : tensor<300x4xf32> to tensor<?x?xf32>
  %v = tensor.cast %rows : tensor<?x4xf32> to tensor<?x?xf32>
  %y = refold.scatter %v into %x[%at : tensor<?xi64>] : tensor<?x?xf32> into tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @columns_that_differ_stay_an_assertion(
// CHECK: cf.assert %false
func.func @columns_that_differ_stay_an_assertion(
    %given: tensor<300x4xf32>, %rows: tensor<?x5xf32>, %at: tensor<?xi64>) -> tensor<?x?xf32> {
  %x = tensor.cast %given : tensor<300x4xf32> to tensor<?x?xf32>
  %v = tensor.cast %rows : tensor<?x5xf32> to tensor<?x?xf32>
  %y = refold.scatter %v into %x[%at : tensor<?xi64>] : tensor<?x?xf32> into tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @through_a_reshape(
// CHECK-NOT: tensor.reshape
// CHECK: tensor.collapse_shape {{.*}} into tensor<6x4xf32>
func.func @through_a_reshape(%given: tensor<2x3x4xf32>) -> tensor<?x?xf32> {
  %x = tensor.cast %given : tensor<2x3x4xf32> to tensor<?x?x?xf32>
  %shape = arith.constant dense<[6, 4]> : tensor<2xi64>
  %y = tensor.reshape %x(%shape) : (tensor<?x?x?xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @not_through_a_reshape_of_another_size(
// CHECK: a reshape must keep the number of elements
func.func @not_through_a_reshape_of_another_size(%given: tensor<2x3x4xf32>) -> tensor<?x?xf32> {
  %x = tensor.cast %given : tensor<2x3x4xf32> to tensor<?x?x?xf32>
  %shape = arith.constant dense<[6, 5]> : tensor<2xi64>
  %y = tensor.reshape %x(%shape) : (tensor<?x?x?xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}
