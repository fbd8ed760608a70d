// RUN: tensor-opt %s --split-input-file --verify-diagnostics --refold-import | FileCheck %s

// CHECK-LABEL: @a_range_is_checked(
// CHECK-DAG: "extent 1 of input 0 must be at least 3"
// CHECK-DAG: "extent 1 of input 0 must be at most 40"
// CHECK-DAG: "input 1 must be at least 0"
// CHECK-DAG: "input 1 must be at most 7"
func.func @a_range_is_checked(%x: tensor<4x?xf32> {refold.extents = [{}, {min = 3, max = 40}]},
                              %n: index {refold.extents = [{max = 7}]}) {
  return
}

// CHECK-LABEL: @a_hint_is_not(
// CHECK-NEXT: return
func.func @a_hint_is_not(%x: tensor<?x?xf32> {refold.extents = [{hint = 3}, {expect = 40}]}) {
  return
}

// -----

// expected-error @below {{refold.extents of input 0 must be a list of 2 dictionaries}}
func.func @one_for_each_dimension(%x: tensor<4x?xf32> {refold.extents = [{max = 40}]}) {
  return
}

// -----

// expected-error @below {{has the key "most"; the keys are min, max, hint and expect}}
func.func @unknown_key(%x: tensor<?xf32> {refold.extents = [{most = 40}]}) {
  return
}

// -----

// expected-error @below {{has -1 : i64, which is not a size}}
func.func @negative(%x: tensor<?xf32> {refold.extents = [{hint = -1}]}) {
  return
}

// -----

// expected-error @below {{has a min of 5 above its max of 4}}
func.func @empty_range(%x: tensor<?xf32> {refold.extents = [{min = 5, max = 4}]}) {
  return
}
