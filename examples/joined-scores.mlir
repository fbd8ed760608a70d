// Each query's best score among 1,024 keys and one sink, as a concatenation writes it:
//
//   m[i] = max_j concat(Q K^T, sink)[i, j]

!scores = tensor<1024x1024xf32>

func.func @best(%q: tensor<1024x64xf32>, %kt: tensor<64x1024xf32>, %sink: tensor<1024x1xf32>)
    -> tensor<1024xf32> {
  %zeros = arith.constant dense<0.0> : !scores
  %lowest = arith.constant dense<0xFF800000> : tensor<1024xf32>
  %s = linalg.matmul ins(%q, %kt : tensor<1024x64xf32>, tensor<64x1024xf32>)
      outs(%zeros : !scores) -> !scores
  %joined = tensor.concat dim(1) %s, %sink : (!scores, tensor<1024x1xf32>) -> tensor<1024x1025xf32>
  %m = linalg.reduce { arith.maximumf }
      ins(%joined : tensor<1024x1025xf32>) outs(%lowest : tensor<1024xf32>) dimensions = [1]
  return %m : tensor<1024xf32>
}
