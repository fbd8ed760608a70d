// RUN: tensor-opt %s --refold-fuse-cse | FileCheck %s

!rows = tensor<2x400xf32>
!column = tensor<2xf32>

// CHECK-LABEL: @pinned_sums_stay_apart(
// CHECK-COUNT-2: {pinned}
func.func @pinned_sums_stay_apart(%x: !rows, %a: f32, %b: f32) -> (!column, !column) {
  %first = refold.map_reduce_post (%i = 2, reduce %j = 400) ins(%v = %x[%i, %j] : !rows) {
    refold.yield %v : f32
  } from(%a : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } post(%total: f32) {
    refold.yield %total : f32
  } outs([%i] : !column) {pinned}
  %second = refold.map_reduce_post (%i = 2, reduce %j = 400) ins(%v = %x[%i, %j] : !rows) {
    refold.yield %v : f32
  } from(%b : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } post(%total: f32) {
    refold.yield %total : f32
  } outs([%i] : !column) {pinned}
  return %first, %second : !column, !column
}

// CHECK-LABEL: @merged_maps_stay_pinned(
// CHECK: :2 = refold.map_reduce_post
// CHECK: {pinned}
func.func @merged_maps_stay_pinned(%x: !rows) -> (!rows, !rows) {
  %first = refold.map_reduce_post (%i = 2, %j = 400) ins(%v = %x[%i, %j] : !rows) {
    %e = math.exp %v : f32
    refold.yield %e : f32
  } outs([%i, %j] : !rows) {pinned}
  %second = refold.map_reduce_post (%i = 2, %j = 400) ins(%v = %x[%i, %j] : !rows) {
    %n = arith.negf %v : f32
    refold.yield %n : f32
  } outs([%i, %j] : !rows) {pinned}
  return %first, %second : !rows, !rows
}
