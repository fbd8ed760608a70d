// RUN: tensor-opt %s --refold-export | %{run} | FileCheck %s

func.func private @printMemrefI32(tensor<*xi32>)

func.func @main() {
  %v = arith.constant dense<[[5, 50], [6, 60], [7, 70]]> : tensor<3x2xi32>
  %x = arith.constant dense<1> : tensor<3x2xi32>
  %i = arith.constant dense<[2, 0, 2]> : tensor<3xi64>

  // CHECK: [7, 61],
  // CHECK-NEXT: [1, 1],
  // CHECK-NEXT: [13, 121]
  %sums = refold.scatter %v into %x[%i : tensor<3xi64>] : tensor<3x2xi32> into tensor<3x2xi32>
      combine(%old: i32, %new: i32) {
    %sum = arith.addi %old, %new : i32
    refold.yield %sum : i32
  }
  %first = tensor.cast %sums : tensor<3x2xi32> to tensor<*xi32>
  call @printMemrefI32(%first) : (tensor<*xi32>) -> ()

  // Each row has indices of its own, and the last of equal ones wins.
  // CHECK: [50, 1],
  // CHECK-NEXT: [60, 6],
  // CHECK-NEXT: [1, 70]
  %j = arith.constant dense<[[0, 0], [1, 0], [1, 1]]> : tensor<3x2xi32>
  %replaced = refold.scatter %v into %x[%j : tensor<3x2xi32>] : tensor<3x2xi32> into tensor<3x2xi32>
  %second = tensor.cast %replaced : tensor<3x2xi32> to tensor<*xi32>
  call @printMemrefI32(%second) : (tensor<*xi32>) -> ()
  return
}
