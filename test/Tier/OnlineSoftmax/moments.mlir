// Polynomials in the statistic. The loop carries that, and each distinct moment.

// RUN: tensor-opt %s --refold-import --verify-diagnostics \
// RUN:   --refold-tier='online-softmax online-softmax-block=16 explain' \
// RUN:   | FileCheck %s --implicit-check-not=refold.loop

!row = tensor<64xf32>
!one = tensor<f32>

// CHECK-LABEL: @entropy(
// CHECK: %{{.*}}:3 = refold.loop
func.func @entropy(%x: !row, %init: !one) -> !one {
  // expected-remark @below {{online-softmax: applied}}
  %top = linalg.reduce { arith.maximumf } ins(%x : !row) outs(%init : !one) dimensions = [0]
  %m = linalg.broadcast ins(%top : !one) outs(%x : !row) dimensions = [0]
  %d = arith.subf %x, %m : !row
  %e = math.exp %d : !row
  %t = arith.mulf %e, %d : !row
  %s = linalg.reduce { arith.addf } ins(%t : !row) outs(%init : !one) dimensions = [0]
  return %s : !one
}

// The least score tells whether a weight underflows.
// CHECK-LABEL: @logarithm_of_a_weight(
// CHECK: %{{.*}}:4 = refold.loop
func.func @logarithm_of_a_weight(%x: !row, %init: !one) -> !one {
  // expected-remark @below {{online-softmax: applied}}
  %top = linalg.reduce { arith.maximumf } ins(%x : !row) outs(%init : !one) dimensions = [0]
  %m = linalg.broadcast ins(%top : !one) outs(%x : !row) dimensions = [0]
  %d = arith.subf %x, %m : !row
  %e = math.exp %d : !row
  %t = math.log %e : !row
  %s = linalg.reduce { arith.addf } ins(%t : !row) outs(%init : !one) dimensions = [0]
  return %s : !one
}

// CHECK-LABEL: @weighted_logarithm_of_a_weight(
// CHECK: refold.map_reduce_post (reduce %r0 = 64)
func.func @weighted_logarithm_of_a_weight(%x: !row, %init: !one, %a: !row) -> !one {
  %top = linalg.reduce { arith.maximumf } ins(%x : !row) outs(%init : !one) dimensions = [0]
  %m = linalg.broadcast ins(%top : !one) outs(%x : !row) dimensions = [0]
  %d = arith.subf %x, %m : !row
  %e = math.exp %d : !row
  %l = math.log %e : !row
  %t = arith.mulf %l, %a : !row
  // expected-remark @below {{declined: the logarithm of a weight is infinite where that underflows}}
  %s = linalg.reduce { arith.addf } ins(%t : !row) outs(%init : !one) dimensions = [0]
  return %s : !one
}

// CHECK-LABEL: @logarithm_of_more(
// CHECK: refold.map_reduce_post (reduce %r0 = 64)
func.func @logarithm_of_more(%x: !row, %init: !one, %a: !row) -> !one {
  %top = linalg.reduce { arith.maximumf } ins(%x : !row) outs(%init : !one) dimensions = [0]
  %m = linalg.broadcast ins(%top : !one) outs(%x : !row) dimensions = [0]
  %d = arith.subf %x, %m : !row
  %e = math.exp %d : !row
  %f = arith.addf %e, %a : !row
  %t = math.log %f : !row
  // expected-remark @below {{declined: the maximum is in a logarithm of more than an exponential}}
  %s = linalg.reduce { arith.addf } ins(%t : !row) outs(%init : !one) dimensions = [0]
  return %s : !one
}

// CHECK-LABEL: @square(
// CHECK: %{{.*}}:4 = refold.loop
func.func @square(%x: !row, %init: !one) -> !one {
  // expected-remark @below {{online-softmax: applied}}
  %top = linalg.reduce { arith.addf } ins(%x : !row) outs(%init : !one) dimensions = [0]
  %m = linalg.broadcast ins(%top : !one) outs(%x : !row) dimensions = [0]
  %d = arith.subf %x, %m : !row
  %t = arith.mulf %d, %d : !row
  %s = linalg.reduce { arith.addf } ins(%t : !row) outs(%init : !one) dimensions = [0]
  return %s : !one
}

// CHECK-LABEL: @cube(
// CHECK: %{{.*}}:5 = refold.loop
func.func @cube(%x: !row, %init: !one) -> !one {
  // expected-remark @below {{online-softmax: applied}}
  %top = linalg.reduce { arith.addf } ins(%x : !row) outs(%init : !one) dimensions = [0]
  %m = linalg.broadcast ins(%top : !one) outs(%x : !row) dimensions = [0]
  %d = arith.subf %x, %m : !row
  %n = arith.constant dense<3.0> : !row
  %t = math.powf %d, %n : !row
  %s = linalg.reduce { arith.addf } ins(%t : !row) outs(%init : !one) dimensions = [0]
  return %s : !one
}

// CHECK-LABEL: @root(
// CHECK: refold.map_reduce_post (reduce %r0 = 64)
func.func @root(%x: !row, %init: !one) -> !one {
  %top = linalg.reduce { arith.addf } ins(%x : !row) outs(%init : !one) dimensions = [0]
  %m = linalg.broadcast ins(%top : !one) outs(%x : !row) dimensions = [0]
  %d = arith.subf %x, %m : !row
  %n = arith.constant dense<0.5> : !row
  %t = math.powf %d, %n : !row
  // expected-remark @below {{declined: the mean is not in a polynomial times an exponential}}
  %s = linalg.reduce { arith.addf } ins(%t : !row) outs(%init : !one) dimensions = [0]
  return %s : !one
}

// CHECK-LABEL: @sixteenth_power(
// CHECK: refold.map_reduce_post (reduce %r0 = 64)
func.func @sixteenth_power(%x: !row, %init: !one) -> !one {
  %top = linalg.reduce { arith.addf } ins(%x : !row) outs(%init : !one) dimensions = [0]
  %m = linalg.broadcast ins(%top : !one) outs(%x : !row) dimensions = [0]
  %d = arith.subf %x, %m : !row
  %n = arith.constant dense<8.0> : !row
  %p = math.powf %d, %n : !row
  %t = arith.mulf %p, %p : !row
  // expected-remark @below {{declined: the polynomial in the mean is too large}}
  %s = linalg.reduce { arith.addf } ins(%t : !row) outs(%init : !one) dimensions = [0]
  return %s : !one
}

// CHECK-LABEL: @square_of_other_terms(
// CHECK: refold.map_reduce_post (reduce %r0 = 64)
func.func @square_of_other_terms(%x: !row, %init: !one, %a: !row) -> !one {
  %top = linalg.reduce { arith.addf } ins(%x : !row) outs(%init : !one) dimensions = [0]
  %m = linalg.broadcast ins(%top : !one) outs(%x : !row) dimensions = [0]
  %d = arith.subf %a, %m : !row
  %t = arith.mulf %d, %d : !row
  // expected-remark @below {{declined: the mean is subtracted from other terms than its own}}
  %s = linalg.reduce { arith.addf } ins(%t : !row) outs(%init : !one) dimensions = [0]
  return %s : !one
}

// CHECK-LABEL: @unlike_terms(
// CHECK: refold.map_reduce_post (reduce %r0 = 64)
func.func @unlike_terms(%x: !row, %init: !one, %a: !row) -> !one {
  %top = linalg.reduce { arith.addf } ins(%x : !row) outs(%init : !one) dimensions = [0]
  %m = linalg.broadcast ins(%top : !one) outs(%x : !row) dimensions = [0]
  %d = arith.subf %x, %m : !row
  %t = arith.addf %d, %a : !row
  // expected-remark @below {{declined: summed apart, the parts of its term could cancel}}
  %s = linalg.reduce { arith.addf } ins(%t : !row) outs(%init : !one) dimensions = [0]
  return %s : !one
}

// CHECK-LABEL: @square_with_a_bias(
// CHECK: refold.map_reduce_post (reduce %r0 = 64)
func.func @square_with_a_bias(%x: !row, %init: !one, %a: !row) -> !one {
  %top = linalg.reduce { arith.addf } ins(%x : !row) outs(%init : !one) dimensions = [0]
  %m = linalg.broadcast ins(%top : !one) outs(%x : !row) dimensions = [0]
  %d = arith.subf %x, %m : !row
  %b = arith.addf %d, %a : !row
  %t = arith.mulf %b, %b : !row
  // expected-remark @below {{declined: multiplied out, the parts of its term would cancel}}
  %s = linalg.reduce { arith.addf } ins(%t : !row) outs(%init : !one) dimensions = [0]
  return %s : !one
}

// CHECK-LABEL: @square_of_a_quotient(
// CHECK: arith.divf
func.func @square_of_a_quotient(%x: !row, %init: !one) -> !one {
  %top = linalg.reduce { arith.maximumf } ins(%x : !row) outs(%init : !one) dimensions = [0]
  %m = linalg.broadcast ins(%top : !one) outs(%x : !row) dimensions = [0]
  %q = arith.divf %x, %m : !row
  %t = arith.mulf %q, %q : !row
  // expected-remark @below {{declined: without its scale, a power could overflow}}
  %s = linalg.reduce { arith.addf } ins(%t : !row) outs(%init : !one) dimensions = [0]
  return %s : !one
}
