// The functions of fires.mlir print the same as written and as derived.

// RUN: cat %S/../Inputs/squares.mlir %S/../Inputs/data.mlir %S/fires.mlir %s \
// RUN:   | tensor-opt --refold-import -o %t
// RUN: tensor-opt %t --refold-export | %{run} > %t.source

// DEFINE: %{same} = --refold-export | %{run} | diff - %t.source
// RUN: tensor-opt %t --refold-tier='split-seams recompute-block=5 fp-reorder require=split-seams' %{same}
// RUN: tensor-opt %t --refold-tier='profile=balanced recompute-block=5 require=split-seams,recompute' %{same}

func.func @main() {
  %q, %k, %v, %do, %x = call @data() : () -> (!tokens, !tokens, !tokens, !tokens, !row)

  %sunk = call @sink_column(%q, %k, %x) : (!tokens, !tokens, !row) -> !row
  call @print_row(%sunk) : (!row) -> ()

  %two = call @two_squares(%q, %k, %v, %x) : (!tokens, !tokens, !tokens, !row) -> !row
  call @print_row(%two) : (!row) -> ()

  %rows = call @seam_between_rows(%q, %k) : (!tokens, !tokens) -> tensor<35xf32>
  %unranked = tensor.cast %rows : tensor<35xf32> to tensor<*xf32>
  call @printMemrefF32(%unranked) : (tensor<*xf32>) -> ()

  %slice = call @slice(%q, %k, %x) : (!tokens, !tokens, !row) -> !row
  call @print_row(%slice) : (!row) -> ()

  %both = call @slice_and_whole(%q, %k) : (!tokens, !tokens) -> !row
  call @print_row(%both) : (!row) -> ()

  %keys = tensor.cast %k : !tokens to tensor<?x2xf32>
  %bias = tensor.cast %v : !tokens to tensor<32x?xf32>
  %dynamic = call @dynamic_pieces(%q, %keys, %bias, %x) : (!tokens, tensor<?x2xf32>, tensor<32x?xf32>, !row) -> !row
  call @print_row(%dynamic) : (!row) -> ()

  %positions = call @position_of_the_maximum(%q, %k, %x) : (!tokens, !tokens, !row) -> !row
  call @print_row(%positions) : (!row) -> ()
  return
}
