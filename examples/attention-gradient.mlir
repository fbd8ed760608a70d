// Causal attention and its gradients as autograd writes them, for 2 heads of 2,048 tokens:
//
//   P = softmax(mask(Q K^T / sqrt(64)))    O = P V
//   dP = dO V^T    D = rowsum(P * dP)      dS = P * (dP - D) / sqrt(64)
//   dQ = dS K      dK = dS^T Q             dV = P^T dO

!tokens = tensor<2x2048x64xf32>
!scores = tensor<2x2048x2048xf32>
!rows = tensor<2x2048xf32>

#query = affine_map<(h, i, j, d) -> (h, i, d)>
#key = affine_map<(h, i, j, d) -> (h, j, d)>
#score = affine_map<(h, i, j, d) -> (h, i, j)>

func.func @gradient(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens)
    -> (!tokens, !tokens, !tokens, !tokens) {
  %scale = arith.constant dense<0.125> : !scores
  %minus_inf = arith.constant dense<0xFF800000> : !scores
  %no_scores = arith.constant dense<0.0> : !scores
  %no_tokens = arith.constant dense<0.0> : !tokens
  %no_rows = arith.constant dense<0.0> : !rows
  %square = tensor.empty() : !scores
  %visible = tensor.generate {
  ^bb0(%h: index, %i: index, %j: index):
    %earlier = arith.cmpi sle, %j, %i : index
    tensor.yield %earlier : i1
  } : tensor<2x2048x2048xi1>

  %products = linalg.contract indexing_maps = [#query, #key, #score]
      ins(%q, %k : !tokens, !tokens) outs(%no_scores : !scores) -> !scores
  %scaled = arith.mulf %products, %scale : !scores
  %s = arith.select %visible, %scaled, %minus_inf : tensor<2x2048x2048xi1>, !scores
  %p = linalg.softmax dimension(2) ins(%s : !scores) outs(%square : !scores) -> !scores
  %o = linalg.contract indexing_maps = [#score, #key, #query]
      ins(%p, %v : !scores, !tokens) outs(%no_tokens : !tokens) -> !tokens

  %dp = linalg.contract indexing_maps = [#query, #key, #score]
      ins(%do, %v : !tokens, !tokens) outs(%no_scores : !scores) -> !scores
  %terms = arith.mulf %p, %dp : !scores
  %d = linalg.reduce { arith.addf } ins(%terms : !scores) outs(%no_rows : !rows) dimensions = [2]
  %spread = linalg.broadcast ins(%d : !rows) outs(%square : !scores) dimensions = [2]
  %centred = arith.subf %dp, %spread : !scores
  %weighted = arith.mulf %p, %centred : !scores
  %ds = arith.mulf %weighted, %scale : !scores

  %dq = linalg.contract indexing_maps = [#score, #key, #query]
      ins(%ds, %k : !scores, !tokens) outs(%no_tokens : !tokens) -> !tokens
  %dk = linalg.contract indexing_maps = [#score, #query, #key]
      ins(%ds, %q : !scores, !tokens) outs(%no_tokens : !tokens) -> !tokens
  %dv = linalg.contract indexing_maps = [#score, #query, #key]
      ins(%p, %do : !scores, !tokens) outs(%no_tokens : !tokens) -> !tokens
  return %o, %dq, %dk, %dv : !tokens, !tokens, !tokens, !tokens
}
