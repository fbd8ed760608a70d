// On a GPU, a map that full tiles get another copy of is no product's epilogue.

// RUN: tensor-opt %s --refold-attach-target=arch=sm_80 --refold-fusion | FileCheck %s
// RUN: tensor-opt %s --refold-attach-target=arch=haswell --refold-fusion \
// RUN:   | FileCheck %s --check-prefix=FUSED
// RUN: sed 's/ if %%live : !mask$//' %s | tensor-opt --refold-attach-target=arch=sm_80 --refold-fusion \
// RUN:   | FileCheck %s --check-prefix=FUSED

!tile = tensor<16x16xf32>
!mask = tensor<16x16xi1>

// CHECK: reduce %r2 = 16
// CHECK-NOT: } post(
// CHECK: arith.select
// FUSED: } post(
// FUSED: arith.select
func.func @masked_product(%a: !tile, %live: !mask) -> !tile {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %y = refold.loop (%at, %size) = 64 by 16 carry(%state = %a : !tile) {
    %s = refold.map_reduce_post (%i = 16, %j = 16, reduce %k = 16)
        ins(%x = %a[%i, %k] : !tile, %y = %state[%k, %j] : !tile) {
      %term = arith.mulf %x, %y : f32
      refold.yield %term : f32
    } from(%zero : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } outs([%i, %j] : !tile)
    %masked = refold.map_reduce_post (%i = 16, %j = 16) ins(%e = %s[%i, %j] : !tile) {
      %gap = affine.apply affine_map<(i, j) -> (i - j)>(%i, %j)
      %keep = arith.cmpi sge, %gap, %c0 : index
      %kept = arith.select %keep, %e, %zero : f32
      refold.yield %kept : f32
    } outs([%i, %j] : !tile)
    refold.yield %masked : !tile if %live : !mask
  }
  return %y : !tile
}
