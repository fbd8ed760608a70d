// Scatters that become stages, and their near misses.

// RUN: cat %S/../../Tier/Inputs/squares.mlir %S/../../Tier/Inputs/data.mlir %s > %t
// RUN: tensor-opt %t --refold-import | FileCheck %s

// RUN: tensor-opt %t --refold-import --refold-export | %{run} | FileCheck %s --check-prefix=VALUES

!values = tensor<1024xf32>
!indices = tensor<1024xi32>

// CHECK-LABEL: @few_indices(
// CHECK-NOT: refold.scatter
// CHECK: return
func.func @few_indices(%v: tensor<16xf32>, %x: !row, %i: tensor<16xi32>) -> !row attributes {no_inline} {
  %y = refold.scatter %v into %x[%i : tensor<16xi32>] : tensor<16xf32> into !row
  return %y : !row
}

// CHECK-LABEL: @many_indices(
// CHECK: refold.scatter
func.func @many_indices(%v: tensor<17xf32>, %x: !row, %i: tensor<17xi32>) -> !row {
  %y = refold.scatter %v into %x[%i : tensor<17xi32>] : tensor<17xf32> into !row
  return %y : !row
}

// CHECK-LABEL: @whole_rows(
// CHECK: refold.scatter
func.func @whole_rows(%v: tensor<3x2xf32>, %x: !tokens, %i: tensor<3xi32>) -> !tokens {
  %y = refold.scatter %v into %x[%i : tensor<3xi32>] : tensor<3x2xf32> into !tokens
  return %y : !tokens
}

func.func private @flat_scores(%q: !tokens, %k: !tokens) -> !values {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %v = tensor.collapse_shape %s [[0, 1]] : !square into !values
  return %v : !values
}

// CHECK-LABEL: @square_into_few_rows(
// CHECK-NOT: refold.scatter
// CHECK: return
func.func @square_into_few_rows(%q: !tokens, %k: !tokens, %x: !row, %i: !indices) -> !row attributes {no_inline} {
  %v = call @flat_scores(%q, %k) : (!tokens, !tokens) -> !values
  %y = refold.scatter %v into %x[%i : !indices] : !values into !row combine(%old: f32, %new: f32) {
    %sum = arith.addf %old, %new : f32
    refold.yield %sum : f32
  }
  return %y : !row
}

// CHECK-LABEL: @many_rows(
// CHECK: refold.scatter
func.func @many_rows(%q: !tokens, %k: !tokens, %x: tensor<129xf32>, %i: !indices) -> tensor<129xf32> {
  %v = call @flat_scores(%q, %k) : (!tokens, !tokens) -> !values
  %y = refold.scatter %v into %x[%i : !indices] : !values into tensor<129xf32> combine(%old: f32, %new: f32) {
    %sum = arith.addf %old, %new : f32
    refold.yield %sum : f32
  }
  return %y : tensor<129xf32>
}

// CHECK-LABEL: @no_square(
// CHECK: refold.scatter
func.func @no_square(%v: !values, %x: !row, %i: !indices) -> !row attributes {no_inline} {
  %y = refold.scatter %v into %x[%i : !indices] : !values into !row combine(%old: f32, %new: f32) {
    %sum = arith.addf %old, %new : f32
    refold.yield %sum : f32
  }
  return %y : !row
}

// CHECK-LABEL: @no_sum(
// CHECK: refold.scatter
func.func @no_sum(%q: !tokens, %k: !tokens, %x: !row, %i: !indices) -> !row {
  %v = call @flat_scores(%q, %k) : (!tokens, !tokens) -> !values
  %y = refold.scatter %v into %x[%i : !indices] : !values into !row
  return %y : !row
}

func.func @main() {
  %q, %k, %v, %do, %x = call @data() : () -> (!tokens, !tokens, !tokens, !tokens, !row)

  // The last of equal indices wins.
  // VALUES: [9, 16, 9, 13, 14, 15, 9, 9,
  %nines = arith.constant dense<9.0> : !row
  %few = arith.constant dense<[1, 1, 1, 1, 3, 3, 3, 3, 4, 4, 5, 5, 3, 4, 5, 1]> : tensor<16xi32>
  %counts = arith.constant dense<[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]> : tensor<16xi32>
  %floats = arith.sitofp %counts : tensor<16xi32> to tensor<16xf32>
  %replaced = call @few_indices(%floats, %nines, %few) : (tensor<16xf32>, !row, tensor<16xi32>) -> !row
  call @print_row(%replaced) : (!row) -> ()

  // The stage gives the sums that the scatter gives.
  // VALUES: {{\[}}[[SUMS:.*,.*,.*]]]
  // VALUES: {{\[}}[[SUMS]]]
  %many = tensor.generate {
  ^bb0(%n: index):
    %bucket = affine.apply affine_map<(n) -> (n mod 29)>(%n)
    %index = arith.index_cast %bucket : index to i32
    tensor.yield %index : i32
  } : !indices
  %staged = call @square_into_few_rows(%q, %k, %x, %many) : (!tokens, !tokens, !row, !indices) -> !row
  call @print_row(%staged) : (!row) -> ()
  %scores = call @flat_scores(%q, %k) : (!tokens, !tokens) -> !values
  %scattered = call @no_square(%scores, %x, %many) : (!values, !row, !indices) -> !row
  call @print_row(%scattered) : (!row) -> ()
  return
}
