// RUN: tensor-opt %s --refold-attach-target=arch=sm_80 --refold-skip-blocks --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=scf.if

!tile = memref<8x16xf32>
!mask = memref<8x16xi1>
#gap = affine_map<(i, j)[r, c] -> (i + r - j - c)>

// The product moves up, so that both maps follow it in one branch.
// CHECK-LABEL: @maps_share_a_branch(
// CHECK: scf.if
// CHECK: reduce %
// CHECK: scf.if
// CHECK-COUNT-2: arith.select
// CHECK: } else {
// CHECK-NOT: {{arith.select|reduce %}}
// CHECK: return
func.func @maps_share_a_branch(%a: !tile, %b: memref<16x16xf32>, %row: index) -> !tile {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %p = memref.alloc() : !tile
  refold.loop (%at, %size) = 64 by 16 {
    %live = memref.alloc() : !mask
    refold.map_reduce_post (%i = 8, %j = 16) {
      %gap = affine.apply #gap(%i, %j)[%row, %at]
      %keep = arith.cmpi sge, %gap, %c0 : index
      refold.yield %keep : i1
    } outs(%live[%i, %j] : !mask)
    refold.map_reduce_post (%i = 8, %j = 16) ins(%e = %p[%i, %j] : !tile) {
      %gap = affine.apply #gap(%i, %j)[%row, %at]
      %keep = arith.cmpi sge, %gap, %c0 : index
      %kept = arith.select %keep, %e, %zero : f32
      refold.yield %kept : f32
    } outs(%p[%i, %j] : !tile)
    %s = memref.alloc() : !tile
    refold.map_reduce_post (%i = 8, %j = 16, reduce %k = 16)
        ins(%x = %a[%i, %k] : !tile, %y = %b[%k, %j] : memref<16x16xf32>) {
      %term = arith.mulf %x, %y : f32
      refold.yield %term : f32
    } from(%zero : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } outs(%s[%i, %j] : !tile)
    refold.map_reduce_post (%i = 8, %j = 16) ins(%e = %p[%i, %j] : !tile, %f = %s[%i, %j] : !tile) {
      %gap = affine.apply #gap(%i, %j)[%row, %at]
      %keep = arith.cmpi sge, %gap, %c0 : index
      %both = arith.mulf %e, %f : f32
      %kept = arith.select %keep, %both, %zero : f32
      refold.yield %kept : f32
    } outs(%p[%i, %j] : !tile)
    refold.yield if %live : !mask
  }
  return %p : !tile
}

// The product reads the first map, and its own mask gets no branch.
// CHECK-LABEL: @product_between_maps(
// CHECK-COUNT-2: scf.if
// CHECK: } else {
// CHECK: reduce %
// CHECK: arith.select
// CHECK: scf.if
// CHECK-NOT: reduce %
// CHECK: return
func.func @product_between_maps(%b: memref<16x16xf32>, %row: index) -> !tile {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %p = memref.alloc() : !tile
  refold.loop (%at, %size) = 64 by 16 {
    %live = memref.alloc() : !mask
    refold.map_reduce_post (%i = 8, %j = 16) {
      %gap = affine.apply #gap(%i, %j)[%row, %at]
      %keep = arith.cmpi sge, %gap, %c0 : index
      refold.yield %keep : i1
    } outs(%live[%i, %j] : !mask)
    refold.map_reduce_post (%i = 8, %j = 16) ins(%e = %p[%i, %j] : !tile) {
      %gap = affine.apply #gap(%i, %j)[%row, %at]
      %keep = arith.cmpi sge, %gap, %c0 : index
      %kept = arith.select %keep, %e, %zero : f32
      refold.yield %kept : f32
    } outs(%p[%i, %j] : !tile)
    %s = memref.alloc() : !tile
    refold.map_reduce_post (%i = 8, %j = 16, reduce %k = 16)
        ins(%x = %p[%i, %k] : !tile, %y = %b[%k, %j] : memref<16x16xf32>) {
      %term = arith.mulf %x, %y : f32
      refold.yield %term : f32
    } from(%zero : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } post(%sum: f32) {
      %gap = affine.apply #gap(%i, %j)[%row, %at]
      %keep = arith.cmpi sge, %gap, %c0 : index
      %kept = arith.select %keep, %sum, %zero : f32
      refold.yield %kept : f32
    } outs(%s[%i, %j] : !tile)
    refold.map_reduce_post (%i = 8, %j = 16) ins(%e = %s[%i, %j] : !tile) {
      %gap = affine.apply #gap(%i, %j)[%row, %at]
      %keep = arith.cmpi sge, %gap, %c0 : index
      %kept = arith.select %keep, %e, %zero : f32
      refold.yield %kept : f32
    } outs(%p[%i, %j] : !tile)
    refold.yield if %live : !mask
  }
  return %p : !tile
}

// CHECK-LABEL: @flag(
// CHECK: %[[SET:.*]] = memref.load
// CHECK: refold.loop
// CHECK: scf.if %[[SET]]
// CHECK: arith.select
// CHECK: } else {
// CHECK-NOT: arith.negf
// CHECK: return
func.func @flag(%flag: memref<i1>) -> !tile {
  %p = memref.alloc() : !tile
  refold.loop (%at, %size) = 64 by 16 {
    refold.map_reduce_post (%i = 8, %j = 16) ins(%e = %p[%i, %j] : !tile, %set = %flag[] : memref<i1>) {
      %other = arith.negf %e : f32
      %chosen = arith.select %set, %other, %e : f32
      refold.yield %chosen : f32
    } outs(%p[%i, %j] : !tile)
    refold.yield
  }
  return %p : !tile
}

// CHECK-LABEL: @flag_that_the_loop_writes(
// CHECK: arith.select
func.func @flag_that_the_loop_writes(%flag: memref<i1>, %next: i1) -> !tile {
  %p = memref.alloc() : !tile
  refold.loop (%at, %size) = 64 by 16 {
    refold.map_reduce_post (%i = 8, %j = 16) ins(%e = %p[%i, %j] : !tile, %set = %flag[] : memref<i1>) {
      %other = arith.negf %e : f32
      %chosen = arith.select %set, %other, %e : f32
      refold.yield %chosen : f32
    } outs(%p[%i, %j] : !tile)
    memref.store %next, %flag[] : memref<i1>
    refold.yield
  }
  return %p : !tile
}
