// RUN: tensor-opt %s --split-input-file --verify-diagnostics --refold-lower-vectors | FileCheck %s

// CHECK-LABEL: @a_row_stays(
// CHECK: vector.load
func.func @a_row_stays(%m: memref<8xf32>, %i: index) -> vector<2xf32> {
  %v = vector.load %m[%i] : memref<8xf32>, vector<2xf32>
  return %v : vector<2xf32>
}

// LLVM would take both lanes from one byte.
// CHECK-LABEL: @booleans_are_loaded_one_by_one(
// CHECK-COUNT-2: memref.load
func.func @booleans_are_loaded_one_by_one(%m: memref<8xi1>, %i: index) -> vector<2xi1> {
  %v = vector.load %m[%i] : memref<8xi1>, vector<2xi1>
  return %v : vector<2xi1>
}

// CHECK-LABEL: @a_column_tests_its_bounds(
// CHECK-COUNT-2: scf.if
// CHECK-NOT: vector.transfer_read
func.func @a_column_tests_its_bounds(%m: memref<?x8xf32>, %i: index, %pad: f32) -> vector<2xf32> {
  %v = vector.transfer_read %m[%i, %i], %pad {permutation_map = affine_map<(i, j) -> (i)>}
      : memref<?x8xf32>, vector<2xf32>
  return %v : vector<2xf32>
}

// -----

func.func @a_contraction_that_upstream_would_take_for_a_sum(%x: vector<2xf32>, %start: f32) -> f32 {
  // expected-error @below {{'vector.contract' op is not supported in this form}}
  %r = vector.contract {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
      iterator_types = ["reduction"], kind = #vector.kind<maximumf>}
      %x, %x, %start : vector<2xf32>, vector<2xf32> into f32
  return %r : f32
}
