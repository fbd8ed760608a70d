// The functions of fires.mlir print the same as written and as derived.

// RUN: cat %S/../Inputs/squares.mlir %S/../Inputs/data.mlir %S/fires.mlir %s \
// RUN:   | tensor-opt --refold-import -o %t
// RUN: tensor-opt %t --refold-export | %{run} > %t.source
// RUN: tensor-opt %t --refold-tier='exchange-sums require=exchange-sums' --refold-export \
// RUN:   | %{run} | diff - %t.source

func.func @main() {
  %q, %k, %v, %do, %x = call @data() : () -> (!tokens, !tokens, !tokens, !tokens, !row)
  %p = call @scores(%q, %k) : (!tokens, !tokens) -> !square

  %o, %d = call @plain(%p, %v, %do) : (!square, !tokens, !tokens) -> (!tokens, !row)
  call @print_row(%d) : (!row) -> ()

  %later:2 = call @existing_sum_comes_later(%p, %v, %do) : (!square, !tokens, !tokens) -> (!tokens, !row)
  call @print_row(%later#1) : (!row) -> ()

  %masked:2 = call @masked_and_scaled(%q, %k, %x, %v, %do)
      : (!tokens, !tokens, !row, !tokens, !tokens) -> (!tokens, !row)
  call @print_row(%masked#1) : (!row) -> ()

  %saved = call @saved(%p, %v, %do, %o) : (!square, !tokens, !tokens, !tokens) -> !row
  call @print_row(%saved) : (!row) -> ()
  return
}
