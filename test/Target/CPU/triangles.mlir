// The terms of a triangle are unrolled whole if it lies within one vector.

// DEFINE: %{layout} = --refold-bufferize --refold-cpu-layout --mlir-print-local-scope
// RUN: tensor-opt %s --refold-import --refold-attach-target=arch=znver4 %{layout} \
// RUN:   | FileCheck %s --check-prefix=WITHIN
// RUN: tensor-opt %s --refold-import --refold-attach-target=arch=haswell %{layout} \
// RUN:   | FileCheck %s --check-prefix=BEYOND

!row = tensor<16xf32>

// WITHIN: schedule<vector 0 unroll [1, 16]>
// BEYOND: schedule<vector 0 unroll [2, 4]>
func.func @running_sum(%x: !row, %start: !row) -> !row {
  %y = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x : !row) outs(%start : !row) {
  ^bb0(%term: f32, %sum: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %counts = arith.cmpi sle, %j, %i : index
    %zero = arith.constant 0.0 : f32
    %kept = arith.select %counts, %term, %zero : f32
    %next = arith.addf %sum, %kept : f32
    linalg.yield %next : f32
  } -> !row
  return %y : !row
}
