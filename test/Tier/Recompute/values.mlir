// The functions of fires.mlir print the same as written and as derived. Weights
// are powers of two, so no sum rounds.

// RUN: cat %S/../Inputs/squares.mlir %S/../Inputs/data.mlir %S/fires.mlir %s \
// RUN:   | tensor-opt --refold-import -o %t
// RUN: tensor-opt %t --refold-export | %{run} > %t.source
// RUN: FileCheck %s < %t.source

// DEFINE: %{tier} = --refold-tier='recompute recompute-block=5 fp-reorder require=recompute'
// DEFINE: %{same} = --refold-export | %{run} | diff - %t.source
// RUN: tensor-opt %t %{tier} %{same}
// RUN: tensor-opt %t --refold-attach-target=arch=sm_80 %{tier} %{same}
// RUN: tensor-opt %t --refold-attach-target='arch=haswell cores=3' %{tier} --refold-schedule %{same}

func.func @main() {
  %q, %k, %v, %do, %x = call @data() : () -> (!tokens, !tokens, !tokens, !tokens, !row)
  %twos = arith.constant dense<2.0> : !row

  %dq, %dk, %dv = call @attention_gradient(%q, %k, %v, %do, %x, %twos)
      : (!tokens, !tokens, !tokens, !tokens, !row, !row) -> (!tokens, !tokens, !tokens)
  call @print_tokens(%dq) : (!tokens) -> ()
  call @print_tokens(%dk) : (!tokens) -> ()
  call @print_tokens(%dv) : (!tokens) -> ()

  %sums = call @sums_along_both_sides(%q, %k) : (!tokens, !tokens) -> !row
  call @print_row(%sums) : (!row) -> ()

  %rows, %columns = call @minima_with_initial_values(%q, %k, %x) : (!tokens, !tokens, !row) -> (!row, !row)
  call @print_row(%rows) : (!row) -> ()
  call @print_row(%columns) : (!row) -> ()

  %late = call @reader_waits_for_another(%q, %k) : (!tokens, !tokens) -> !row
  call @print_row(%late) : (!row) -> ()

  %total = call @total(%k, %do) : (!tokens, !tokens) -> tensor<f32>
  %totals = linalg.broadcast ins(%total : tensor<f32>) outs(%twos : !row) dimensions = [0]
  call @print_row(%totals) : (!row) -> ()

  %lower, %lower_sums = call @square_is_a_result(%q, %k) : (!tokens, !tokens) -> (!square, !row)
  %unranked = tensor.cast %lower : !square to tensor<*xf32>
  call @printMemrefF32(%unranked) : (tensor<*xf32>) -> ()
  call @print_row(%lower_sums) : (!row) -> ()

  // Every key is masked. Row 0 has a maximum of -inf, and row 1 a sum of 0.
  // CHECK: [{{(-?nan, +){4}0, +0,}}
  %none = arith.constant dense<false> : !mask
  %zero = arith.constant 0.0 : f32
  %minus_infinity = arith.constant 0xFF800000 : f32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.insert %minus_infinity into %x[%c0] : !row
  %l = tensor.insert %zero into %twos[%c1] : !row
  %empty = call @mask_of_data(%q, %k, %none, %m, %l) : (!tokens, !tokens, !mask, !row, !row) -> !tokens
  call @print_tokens(%empty) : (!tokens) -> ()

  %short = tensor.extract_slice %k[0, 0] [13, 2] [1, 1] : !tokens to tensor<13x2xf32>
  %few = arith.constant dense<7.0> : tensor<13xf32>
  %any_q = tensor.cast %q : !tokens to tensor<?x2xf32>
  %any_k = tensor.cast %short : tensor<13x2xf32> to tensor<?x2xf32>
  %any_a = tensor.cast %x : !row to tensor<?xf32>
  %any_b = tensor.cast %few : tensor<13xf32> to tensor<?xf32>
  %any:2 = call @dynamic(%any_q, %any_k, %any_a, %any_b)
      : (tensor<?x2xf32>, tensor<?x2xf32>, tensor<?xf32>, tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>)
  %any_rows = tensor.cast %any#0 : tensor<?xf32> to tensor<*xf32>
  %any_columns = tensor.cast %any#1 : tensor<?xf32> to tensor<*xf32>
  call @printMemrefF32(%any_rows) : (tensor<*xf32>) -> ()
  call @printMemrefF32(%any_columns) : (tensor<*xf32>) -> ()

  %diagonal = call @diagonal(%q, %k) : (!tokens, !tokens) -> !row
  call @print_row(%diagonal) : (!row) -> ()

  %labels = tensor.generate {
  ^bb0(%i: index):
    %label = affine.apply affine_map<(i) -> (i * 7 mod 32)>(%i)
    tensor.yield %label : index
  } : tensor<32xindex>
  %picked, %top = call @label_and_maximum(%q, %k, %labels, %x)
      : (!tokens, !tokens, tensor<32xindex>, !row) -> (!row, !row)
  call @print_row(%picked) : (!row) -> ()
  call @print_row(%top) : (!row) -> ()
  return
}
