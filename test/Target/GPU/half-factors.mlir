// An exponential on its way to a product of halves takes two instructions.

// DEFINE: %{arch} = sm_80
// DEFINE: %{licence} = fp-contract
// DEFINE: %{adapt} = tensor-opt %s --refold-import --refold-attach-target=arch=%{arch} \
// DEFINE:   --refold-tier='recompute recompute-block=8 fp-reorder %{licence}' --refold-choose-rounding
// RUN: %{adapt} | FileCheck %s
// REDEFINE: %{licence} =
// RUN: %{adapt} | FileCheck %s --check-prefix=KEPT --implicit-check-not=math.exp2
// REDEFINE: %{arch} = haswell
// REDEFINE: %{licence} = fp-contract
// RUN: %{adapt} | FileCheck %s --check-prefix=KEPT --implicit-check-not=math.exp2

// KEPT: refold.loop
// KEPT: math.exp %

!row = tensor<128xf32>
!tokens = tensor<128x4xbf16>
!sums = tensor<128x4xf32>
!square = tensor<128x128xf32>
!halves = tensor<128x128xbf16>

#query = affine_map<(i, j, d) -> (i, d)>
#key = affine_map<(i, j, d) -> (j, d)>
#score = affine_map<(i, j, d) -> (i, j)>

func.func private @scores(%q: !tokens, %k: !tokens) -> !square {
  %zeros = arith.constant dense<0.0> : !square
  %y = linalg.contract indexing_maps = [#query, #key, #score]
      ins(%q, %k : !tokens, !tokens) outs(%zeros : !square) -> !square
  return %y : !square
}

func.func private @by_row(%x: !row) -> !square {
  %empty = tensor.empty() : !square
  %y = linalg.broadcast ins(%x : !row) outs(%empty : !square) dimensions = [1]
  return %y : !square
}

func.func private @weights(%q: !tokens, %k: !tokens, %shifts: !square, %l: !row) -> !square {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %divisors = call @by_row(%l) : (!row) -> !square
  %d = arith.subf %s, %shifts : !square
  %e = math.exp %d : !square
  %p = arith.divf %e, %divisors : !square
  return %p : !square
}

// P V + P^T V, with P rounded.
func.func private @mix(%p: !square, %v: !tokens) -> (!sums, !sums) {
  %zeros = arith.constant dense<0.0> : !sums
  %h = arith.truncf %p : !square to !halves
  %y = linalg.matmul ins(%h, %v : !halves, !tokens) outs(%zeros : !sums) -> !sums
  %z = linalg.contract indexing_maps = [#score, #query, #key]
      ins(%h, %v : !halves, !tokens) outs(%zeros : !sums) -> !sums
  return %y, %z : !sums, !sums
}

// Both loops share the rows' values, and the flag.
// CHECK-LABEL: @normalized(
// CHECK: outs([] : tensor<i1>)
// CHECK: math.log
// CHECK: refold.loop
// CHECK-NOT: {{math.exp |arith.divf}}
// CHECK: math.exp2 %{{.*}} fastmath<afn>
// CHECK-NOT: {{math.exp |arith.divf|math.log|outs\(\[\]}}
// CHECK: math.exp2 %{{.*}} fastmath<afn>
func.func @normalized(%q: !tokens, %k: !tokens, %m: !row, %l: !row) -> (!sums, !sums) {
  %shifts = call @by_row(%m) : (!row) -> !square
  %p = call @weights(%q, %k, %shifts, %l) : (!tokens, !tokens, !square, !row) -> !square
  %y:2 = call @mix(%p, %k) : (!square, !tokens) -> (!sums, !sums)
  return %y#0, %y#1 : !sums, !sums
}

// CHECK-LABEL: @common_factor(
// CHECK: math.exp2
// CHECK: %[[GAP:.*]] = arith.subf
// CHECK-NEXT: arith.mulf {{.*}}%[[GAP]]
func.func @common_factor(%q: !tokens, %k: !tokens, %m: !row, %l: !row) -> (!sums, !sums) {
  %shifts = call @by_row(%m) : (!row) -> !square
  %p = call @weights(%q, %k, %shifts, %l) : (!tokens, !tokens, !square, !row) -> !square
  %s = call @scores(%k, %k) : (!tokens, !tokens) -> !square
  %left = arith.mulf %s, %p : !square
  %right = arith.mulf %p, %shifts : !square
  %ds = arith.subf %left, %right : !square
  %y:2 = call @mix(%ds, %k) : (!square, !tokens) -> (!sums, !sums)
  return %y#0, %y#1 : !sums, !sums
}

// CHECK-LABEL: @rounded_twice(
// CHECK: math.exp2
// CHECK-NOT: {{arith.truncf|arith.divf}}
// CHECK: arith.mulf
// CHECK-NOT: {{arith.truncf|arith.divf}}
// CHECK: arith.truncf
func.func @rounded_twice(%q: !tokens, %k: !tokens, %m: !row, %l: !row) -> (!sums, !sums) {
  %three = arith.constant dense<3.0> : !square
  %shifts = call @by_row(%m) : (!row) -> !square
  %p = call @weights(%q, %k, %shifts, %l) : (!tokens, !tokens, !square, !row) -> !square
  %half = arith.truncf %p : !square to !halves
  %wide = arith.extf %half : !halves to !square
  %third = arith.divf %wide, %three : !square
  %y:2 = call @mix(%third, %k) : (!square, !tokens) -> (!sums, !sums)
  return %y#0, %y#1 : !sums, !sums
}

// A difference may cancel, and show the weight's last bits.
// CHECK-LABEL: @difference(
// CHECK: refold.loop
// CHECK-COUNT-2: math.exp %
func.func @difference(%q: !tokens, %k: !tokens, %m: !row, %l: !row) -> (!sums, !sums) {
  %ones = arith.constant dense<1.0> : !square
  %shifts = call @by_row(%m) : (!row) -> !square
  %p = call @weights(%q, %k, %shifts, %l) : (!tokens, !tokens, !square, !row) -> !square
  %rest = arith.subf %p, %ones : !square
  %y:2 = call @mix(%rest, %k) : (!square, !tokens) -> (!sums, !sums)
  return %y#0, %y#1 : !sums, !sums
}

// CHECK-LABEL: @shift_of_each_score(
// CHECK: refold.loop
// CHECK-COUNT-2: math.exp %
func.func @shift_of_each_score(%q: !tokens, %k: !tokens, %l: !row) -> (!sums, !sums) {
  %shifts = call @scores(%k, %k) : (!tokens, !tokens) -> !square
  %p = call @weights(%q, %k, %shifts, %l) : (!tokens, !tokens, !square, !row) -> !square
  %y:2 = call @mix(%p, %k) : (!square, !tokens) -> (!sums, !sums)
  return %y#0, %y#1 : !sums, !sums
}

// CHECK-LABEL: @factor_of_f32(
// CHECK: refold.loop
// CHECK-COUNT-2: math.exp %
func.func @factor_of_f32(%q: !tokens, %k: !tokens, %m: !row, %l: !row, %v: !sums) -> (!sums, !sums) {
  %zeros = arith.constant dense<0.0> : !sums
  %shifts = call @by_row(%m) : (!row) -> !square
  %p = call @weights(%q, %k, %shifts, %l) : (!tokens, !tokens, !square, !row) -> !square
  %y = linalg.matmul ins(%p, %v : !square, !sums) outs(%zeros : !sums) -> !sums
  %z = linalg.contract indexing_maps = [#score, #query, #key]
      ins(%p, %v : !square, !sums) outs(%zeros : !sums) -> !sums
  return %y, %z : !sums, !sums
}
