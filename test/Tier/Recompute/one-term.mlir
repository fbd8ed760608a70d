// A sum over a square whose terms are 0 except at a label is that one term.

// RUN: cat %S/../Inputs/squares.mlir %S/../Inputs/data.mlir %s | tensor-opt --refold-import -o %t
// RUN: tensor-opt %t --refold-tier='recompute recompute-block=5' -o %t.derived
// RUN: FileCheck %s < %t.derived

// RUN: tensor-opt %t --refold-export | %{run} > %t.source
// RUN: tensor-opt %t.derived --refold-export | %{run} | diff - %t.source

!labels = tensor<32xindex>

// j, and labels[i]
func.func private @columns_and_labels(%labels: !labels) -> (tensor<32x32xindex>, tensor<32x32xindex>) {
  %empty = tensor.empty() : tensor<32x32xindex>
  %wanted = linalg.broadcast ins(%labels : !labels) outs(%empty : tensor<32x32xindex>) dimensions = [1]
  %columns = tensor.generate {
  ^bb0(%i: index, %j: index):
    tensor.yield %j : index
  } : tensor<32x32xindex>
  return %columns, %wanted : tensor<32x32xindex>, tensor<32x32xindex>
}

// CHECK-LABEL: @one_term(
// CHECK-NOT: reduce %
// CHECK: return
func.func @one_term(%x: !row, %labels: !labels) -> !row attributes {no_inline} {
  %columns, %wanted = call @columns_and_labels(%labels) : (!labels) -> (tensor<32x32xindex>, tensor<32x32xindex>)
  %hit = arith.cmpi eq, %columns, %wanted : tensor<32x32xindex>
  %s = call @by_row(%x) : (!row) -> !square
  %terms = call @keep(%s, %hit) : (!square, !mask) -> !square
  %y = call @row_sums(%terms) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @many_terms(
// CHECK: reduce %
func.func @many_terms(%x: !row, %labels: !labels) -> !row {
  %columns, %wanted = call @columns_and_labels(%labels) : (!labels) -> (tensor<32x32xindex>, tensor<32x32xindex>)
  %hit = arith.cmpi sle, %columns, %wanted : tensor<32x32xindex>
  %s = call @by_row(%x) : (!row) -> !square
  %terms = call @keep(%s, %hit) : (!square, !mask) -> !square
  %y = call @row_sums(%terms) : (!square) -> !row
  return %y : !row
}

// CHECK-LABEL: @sum_over_the_labels(
// CHECK: reduce %
func.func @sum_over_the_labels(%x: !row, %labels: !labels) -> !row {
  %columns, %wanted = call @columns_and_labels(%labels) : (!labels) -> (tensor<32x32xindex>, tensor<32x32xindex>)
  %hit = arith.cmpi eq, %columns, %wanted : tensor<32x32xindex>
  %s = call @by_column(%x) : (!row) -> !square
  %terms = call @keep(%s, %hit) : (!square, !mask) -> !square
  %y = call @column_sums(%terms) : (!square) -> !row
  return %y : !row
}

// Some labels lie before the row, and some after it.
func.func @main() {
  %q, %k, %v, %do, %x = call @data() : () -> (!tokens, !tokens, !tokens, !tokens, !row)
  %labels = tensor.generate {
  ^bb0(%i: index):
    %label = affine.apply affine_map<(i) -> (i * 2 - 10)>(%i)
    tensor.yield %label : index
  } : !labels
  %y = call @one_term(%x, %labels) : (!row, !labels) -> !row
  call @print_row(%y) : (!row) -> ()
  return
}
