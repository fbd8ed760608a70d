// DEFINE: %{hint} = tensor-opt %s --refold-import --refold-attach-target='arch=haswell cores=8' \
// DEFINE:   --refold-region-fusion-hint
// RUN: %{hint} | FileCheck %s --implicit-check-not=refold.group
// RUN: %{hint} --refold-region-fusion-hint | FileCheck %s --implicit-check-not=refold.group
// RUN: %{hint} --refold-export | %{run} | FileCheck %s --check-prefix=VALUE
// RUN: tensor-opt %s --refold-import --refold-export | %{run} | FileCheck %s --check-prefix=VALUE

!big = tensor<4096x512xf32>

// CHECK-LABEL: @stages_that_share_rows(
// CHECK: refold.group -> tensor<4096x512xf32> {
// CHECK-COUNT-2: reduce %{{.*}} = 512
// CHECK: arith.divf
// CHECK: refold.yield {{.*}} : tensor<4096x512xf32>
func.func @stages_that_share_rows(%x: !big) -> !big attributes {no_inline} {
  %y = linalg.softmax dimension(1) ins(%x : !big) outs(%x : !big) -> !big
  return %y : !big
}

// CHECK-LABEL: @columns_then_rows(
// CHECK-COUNT-2: refold.map_reduce_post
func.func @columns_then_rows(%x: !big, %c: tensor<512xf32>, %r: tensor<4096xf32>) -> tensor<4096xf32> {
  %sums = linalg.reduce { arith.addf } ins(%x : !big) outs(%c : tensor<512xf32>) dimensions = [0]
  %y = linalg.matvec ins(%x, %sums : !big, tensor<512xf32>) outs(%r : tensor<4096xf32>) -> tensor<4096xf32>
  return %y : tensor<4096xf32>
}

// CHECK-LABEL: @producer_is_needed_earlier(
// CHECK: math.exp
// CHECK: vector.print
// CHECK: arith.negf
func.func @producer_is_needed_earlier(%x: !big, %i: index) -> !big {
  %e = math.exp %x : !big
  %one = tensor.extract %e[%i, %i] : !big
  vector.print %one : f32
  %y = arith.negf %e : !big
  return %y : !big
}

// VALUE: 0.00195312
func.func @main() {
  %x = arith.constant dense<3.0> : !big
  %y = call @stages_that_share_rows(%x) : (!big) -> !big
  %i = arith.constant 511 : index
  %e = tensor.extract %y[%i, %i] : !big
  vector.print %e : f32
  return
}
