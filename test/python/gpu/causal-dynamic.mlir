// Causal attention in f16 whose heads and length are known only at run time.

#all = affine_map<(b, h, i, j) -> (b, h, i, j)>
#query = affine_map<(b, h, i, j, d) -> (b, h, i, d)>
#key = affine_map<(b, h, i, j, d) -> (b, h, j, d)>
#pair = affine_map<(b, h, i, j, d) -> (b, h, i, j)>

!heads = tensor<1x?x?x64xf16>
!sums = tensor<1x?x?x64xf32>
!scores = tensor<1x?x?x?xf32>
!weights = tensor<1x?x?x?xf16>

func.func @attention(%q: !heads, %k: !heads, %v: !heads) -> !heads {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %root_of_depth = arith.constant 8.0 : f32
  %minus_infinity = arith.constant 0xFF800000 : f32
  %heads = tensor.dim %q, %c1 : !heads
  %queries = tensor.dim %q, %c2 : !heads
  %keys = tensor.dim %k, %c2 : !heads
  %pairs = tensor.empty(%heads, %queries, %keys) : !scores

  %s0 = linalg.fill ins(%zero : f32) outs(%pairs : !scores) -> !scores
  %s = linalg.contract indexing_maps = [#query, #key, #pair]
      ins(%q, %k : !heads, !heads) outs(%s0 : !scores) -> !scores

  %masked = linalg.generic
      {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%s : !scores) outs(%pairs : !scores) {
  ^bb0(%score: f32, %out: f32):
    %i = linalg.index 2 : index
    %j = linalg.index 3 : index
    %seen = arith.cmpi sle, %j, %i : index
    %scaled = arith.divf %score, %root_of_depth : f32
    %kept = arith.select %seen, %scaled, %minus_infinity : f32
    linalg.yield %kept : f32
  } -> !scores

  %p = linalg.softmax dimension(3) ins(%masked : !scores) outs(%pairs : !scores) -> !scores
  %weights = arith.truncf %p : !scores to !weights

  %rows = tensor.empty(%heads, %queries) : !sums
  %y0 = linalg.fill ins(%zero : f32) outs(%rows : !sums) -> !sums
  %sums = linalg.contract indexing_maps = [#pair, #key, #query]
      ins(%weights, %v : !weights, !heads) outs(%y0 : !sums) -> !sums
  %y = arith.truncf %sums : !sums to !heads
  return %y : !heads
}
