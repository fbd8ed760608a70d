// The vocabulary of the tests of squares, which prepend this file. A square is
// 8 times as large as its two factors, and takes 4 KiB.

!row = tensor<32xf32>
!tokens = tensor<32x2xf32>
!square = tensor<32x32xf32>
!mask = tensor<32x32xi1>

#query = affine_map<(i, j, d) -> (i, d)>
#key = affine_map<(i, j, d) -> (j, d)>
#score = affine_map<(i, j, d) -> (i, j)>

// Q K^T
func.func private @scores(%q: !tokens, %k: !tokens) -> !square {
  %zeros = arith.constant dense<0.0> : !square
  %y = linalg.contract indexing_maps = [#query, #key, #score]
      ins(%q, %k : !tokens, !tokens) outs(%zeros : !square) -> !square
  return %y : !square
}

// S V
func.func private @mix(%s: !square, %v: !tokens) -> !tokens {
  %zeros = arith.constant dense<0.0> : !tokens
  %y = linalg.matmul ins(%s, %v : !square, !tokens) outs(%zeros : !tokens) -> !tokens
  return %y : !tokens
}

// S^T Q
func.func private @mix_back(%s: !square, %q: !tokens) -> !tokens {
  %zeros = arith.constant dense<0.0> : !tokens
  %y = linalg.contract indexing_maps = [#score, #query, #key]
      ins(%s, %q : !square, !tokens) outs(%zeros : !tokens) -> !tokens
  return %y : !tokens
}

func.func private @row_sums(%s: !square) -> !row {
  %zeros = arith.constant dense<0.0> : !row
  %y = linalg.reduce { arith.addf } ins(%s : !square) outs(%zeros : !row) dimensions = [1]
  return %y : !row
}

func.func private @column_sums(%s: !square) -> !row {
  %zeros = arith.constant dense<0.0> : !row
  %y = linalg.reduce { arith.addf } ins(%s : !square) outs(%zeros : !row) dimensions = [0]
  return %y : !row
}

// The sums of the rows, plus those of the columns.
func.func private @both_sums(%s: !square) -> !row {
  %rows = call @row_sums(%s) : (!square) -> !row
  %columns = call @column_sums(%s) : (!square) -> !row
  %y = arith.addf %rows, %columns : !row
  return %y : !row
}

// y[i, j] = x[i]
func.func private @by_row(%x: !row) -> !square {
  %empty = tensor.empty() : !square
  %y = linalg.broadcast ins(%x : !row) outs(%empty : !square) dimensions = [1]
  return %y : !square
}

// y[i, j] = x[j]
func.func private @by_column(%x: !row) -> !square {
  %empty = tensor.empty() : !square
  %y = linalg.broadcast ins(%x : !row) outs(%empty : !square) dimensions = [0]
  return %y : !square
}

// j <= i
func.func private @causal() -> !mask {
  %y = tensor.generate {
  ^bb0(%i: index, %j: index):
    %visible = arith.cmpi sle, %j, %i : index
    tensor.yield %visible : i1
  } : !mask
  return %y : !mask
}

func.func private @keep(%s: !square, %visible: !mask) -> !square {
  %zeros = arith.constant dense<0.0> : !square
  %y = arith.select %visible, %s, %zeros : !mask, !square
  return %y : !square
}

func.func private @tril(%s: !square) -> !square {
  %visible = call @causal() : () -> !mask
  %y = call @keep(%s, %visible) : (!square, !mask) -> !square
  return %y : !square
}

// A softmax of the visible scores, given its maxima and its sums.
func.func private @weights(%s: !square, %visible: !mask, %m: !row, %l: !row) -> !square {
  %fill = arith.constant dense<0xFF800000> : !square
  %masked = arith.select %visible, %s, %fill : !mask, !square
  %maxima = call @by_row(%m) : (!row) -> !square
  %sums = call @by_row(%l) : (!row) -> !square
  %shifted = arith.subf %masked, %maxima : !square
  %powers = math.exp2 %shifted : !square
  %y = arith.divf %powers, %sums : !square
  return %y : !square
}

func.func private @diagonal_of(%s: !square) -> !row {
  %y = tensor.generate {
  ^bb0(%i: index):
    %element = tensor.extract %s[%i, %i] : !square
    tensor.yield %element : f32
  } : !row
  return %y : !row
}

// rowsum(P * (A B^T))
func.func private @weighted_products(%p: !square, %a: !tokens, %b: !tokens) -> !row {
  %s = call @scores(%a, %b) : (!tokens, !tokens) -> !square
  %terms = arith.mulf %p, %s : !square
  %y = call @row_sums(%terms) : (!square) -> !row
  return %y : !row
}
