// A sum over a stack of squares, such as the gradient of a bias that heads share, keeps both sides.

// DEFINE: %{tier} = --refold-tier='recompute fp-reorder recompute-block=8'
// RUN: tensor-opt %s --refold-import --refold-attach-target='arch=haswell cores=2' %{tier} \
// RUN:   | FileCheck %s --check-prefixes=CHECK,CPU --implicit-check-not=refold.loop --implicit-check-not=3x32x32
// RUN: tensor-opt %s --refold-import --refold-attach-target=arch=sm_80 %{tier} \
// RUN:   | FileCheck %s --check-prefixes=CHECK,GPU --implicit-check-not=refold.loop --implicit-check-not=3x32x32

!tokens = tensor<3x32x2xf32>
!stack = tensor<3x32x32xf32>

// Where tiles may not meet in it, it gets a loop along the stack.

// CHECK-LABEL: @sum_of_heads(
// CHECK: refold.loop {{.*}} = 32 by 8
// CPU: refold.accumulate
// GPU: refold.loop {{.*}} = 3 by 1
func.func @sum_of_heads(%q: !tokens, %k: !tokens) -> (tensor<3x32xf32>, tensor<32x32xf32>) {
  %zero = arith.constant 0.0 : f32
  %s = refold.map_reduce (%h = 3, %i = 32, %j = 32, reduce %d = 2)
      ins(%x = %q[%h, %i, %d] : !tokens, %y = %k[%h, %j, %d] : !tokens) {
    %product = arith.mulf %x, %y : f32
    refold.yield %product : f32
  } from(%zero : f32) combine(%a: f32, %b: f32) {
    %sum = arith.addf %a, %b : f32
    refold.yield %sum : f32
  } outs([%h, %i, %j] : !stack)
  %columns = refold.map_reduce (%h = 3, %j = 32, reduce %i = 32) ins(%x = %s[%h, %i, %j] : !stack) {
    %weight = math.exp %x : f32
    refold.yield %weight : f32
  } from(%zero : f32) combine(%a: f32, %b: f32) {
    %sum = arith.addf %a, %b : f32
    refold.yield %sum : f32
  } outs([%h, %j] : tensor<3x32xf32>)
  %heads = refold.map_reduce (%i = 32, %j = 32, reduce %h = 3) ins(%x = %s[%h, %i, %j] : !stack) {
    %weight = math.exp %x : f32
    refold.yield %weight : f32
  } from(%zero : f32) combine(%a: f32, %b: f32) {
    %sum = arith.addf %a, %b : f32
    refold.yield %sum : f32
  } outs([%i, %j] : tensor<32x32xf32>)
  return %columns, %heads : tensor<3x32xf32>, tensor<32x32xf32>
}
