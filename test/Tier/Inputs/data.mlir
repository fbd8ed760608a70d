// Inputs and printers for the runs that use squares.mlir. The numbers are small
// integers, so no sum rounds.

func.func private @printMemrefF32(tensor<*xf32> {bufferization.access = "read"})

func.func private @print_row(%x: !row) {
  %unranked = tensor.cast %x : !row to tensor<*xf32>
  call @printMemrefF32(%unranked) : (tensor<*xf32>) -> ()
  return
}

func.func private @print_tokens(%x: !tokens) {
  %flat = tensor.collapse_shape %x [[0, 1]] : !tokens into tensor<64xf32>
  %unranked = tensor.cast %flat : tensor<64xf32> to tensor<*xf32>
  call @printMemrefF32(%unranked) : (tensor<*xf32>) -> ()
  return
}

// Element n is 37 n mod 101 mod 3 - 1.
func.func private @data() -> (!tokens, !tokens, !tokens, !tokens, !row) attributes {no_inline} {
  %all = tensor.generate {
  ^bb0(%i: index, %d: index):
    %index = affine.apply affine_map<(i, d) -> ((i * 74 + d * 37) mod 101 mod 3 - 1)>(%i, %d)
    %integer = arith.index_cast %index : index to i32
    %float = arith.sitofp %integer : i32 to f32
    tensor.yield %float : f32
  } : tensor<160x2xf32>
  %q = tensor.extract_slice %all[0, 0] [32, 2] [1, 1] : tensor<160x2xf32> to !tokens
  %k = tensor.extract_slice %all[32, 0] [32, 2] [1, 1] : tensor<160x2xf32> to !tokens
  %v = tensor.extract_slice %all[64, 0] [32, 2] [1, 1] : tensor<160x2xf32> to !tokens
  %do = tensor.extract_slice %all[96, 0] [32, 2] [1, 1] : tensor<160x2xf32> to !tokens
  %x = tensor.extract_slice %all[128, 0] [32, 1] [1, 1] : tensor<160x2xf32> to !row
  return %q, %k, %v, %do, %x : !tokens, !tokens, !tokens, !tokens, !row
}
