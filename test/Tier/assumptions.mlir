// An assumption outlives import. The tier, export and bufferization each erase
// it, and what only it has used.

// RUN: tensor-opt %s --refold-import --canonicalize -o %t
// RUN: FileCheck %s --check-prefix=KEPT < %t
// KEPT: math.sin
// KEPT: refold.assume_equal

// DEFINE: %{dropped} = FileCheck %s --implicit-check-not=assume_equal --implicit-check-not=math.sin
// RUN: tensor-opt %t --refold-tier | %{dropped}
// RUN: tensor-opt %t --refold-tier=exchange-sums | %{dropped}
// RUN: tensor-opt %t --refold-tier=profile=balanced | %{dropped}
// RUN: tensor-opt %t --refold-export | %{dropped}
// RUN: tensor-opt %t --refold-bufferize | %{dropped}

// CHECK-LABEL: @unused_promise(
// CHECK: math.exp
func.func @unused_promise(%x: tensor<8xf32>, %saved: tensor<8xf32>) -> tensor<8xf32> {
  %y = math.exp %x : tensor<8xf32>
  %formula = math.sin %y : tensor<8xf32>
  refold.assume_equal %formula, %saved : tensor<8xf32>, tensor<8xf32>
  return %y : tensor<8xf32>
}
