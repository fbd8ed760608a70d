// A reader's result may reach another through memory. Stores and loads keep their order.

// RUN: cat %S/../Inputs/squares.mlir %s \
// RUN:   | tensor-opt --refold-import --refold-tier='recompute recompute-block=8 fp-reorder' \
// RUN:   | FileCheck %s --implicit-check-not=refold.loop

func.func private @store(!row)
func.func private @load() -> !row

// CHECK-LABEL: @independent_readers(
// CHECK: refold.loop
// CHECK: call @store
// CHECK: call @load
func.func @independent_readers(%q: !tokens, %k: !tokens) -> (!row, !row) {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %rows = call @row_sums(%s) : (!square) -> !row
  call @store(%rows) : (!row) -> ()
  %columns = call @column_sums(%s) : (!square) -> !row
  %x = call @load() : () -> !row
  return %columns, %x : !row, !row
}

// CHECK-LABEL: @one_reader_loads_the_other(
// CHECK: refold.loop
// CHECK: call @store
// CHECK: call @load
// CHECK: refold.loop
func.func @one_reader_loads_the_other(%q: !tokens, %k: !tokens) -> !row {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %rows = call @row_sums(%s) : (!square) -> !row
  call @store(%rows) : (!row) -> ()
  %x = call @load() : () -> !row
  %factors = call @by_row(%x) : (!row) -> !square
  %scaled = arith.mulf %s, %factors : !square
  %columns = call @column_sums(%scaled) : (!square) -> !row
  return %columns : !row
}
