// RUN: tensor-opt %s --refold-attach-target=arch=haswell --refold-fuse-decoding | FileCheck %s
// RUN: tensor-opt %s --refold-attach-target=arch=sm_80 --refold-fuse-decoding | FileCheck %s --check-prefix=GPU

// CHECK-LABEL: @few_rows_skip_every_rounding(
// CHECK: reduce {{.*}} tensor<64x256xi8>
// CHECK: arith.sitofp {{.*}} to f32
// CHECK-NOT: arith.truncf
// CHECK: from(
// GPU-LABEL: @few_rows_skip_every_rounding(
// GPU: reduce {{.*}} tensor<64x256xi8>
func.func @few_rows_skip_every_rounding(%x: tensor<2x256xbf16>, %w: tensor<64x256xi8>, %s: tensor<64xf32>) -> tensor<2x64xbf16> {
  %zero = arith.constant 0.0 : f32
  %wide = refold.map_reduce_post (%j = 64, %k = 256) ins(%c = %w[%j, %k] : tensor<64x256xi8>, %scale = %s[%j] : tensor<64xf32>) {
    %h = arith.sitofp %c : i8 to bf16
    %f = arith.extf %h : bf16 to f32
    %p = arith.mulf %f, %scale : f32
    %r = arith.truncf %p : f32 to bf16
    refold.yield %r : bf16
  } outs([%j, %k] : tensor<64x256xbf16>)
  %sums = refold.map_reduce_post (%i = 2, %j = 64, reduce %k = 256) ins(%a = %x[%i, %k] : tensor<2x256xbf16>, %b = %wide[%j, %k] : tensor<64x256xbf16>) {
    %left = arith.extf %a : bf16 to f32
    %right = arith.extf %b : bf16 to f32
    %p = arith.mulf %left, %right : f32
    refold.yield %p : f32
  } from(%zero : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<2x64xf32>) {licence = #refold.licence<contract, reorder>}
  %y = refold.map_reduce_post (%i = 2, %j = 64) ins(%t = %sums[%i, %j] : tensor<2x64xf32>) {
    %h = arith.truncf %t : f32 to bf16
    refold.yield %h : bf16
  } outs([%i, %j] : tensor<2x64xbf16>)
  return %y : tensor<2x64xbf16>
}

// CHECK-LABEL: @many_rows_keep_the_last(
// CHECK: reduce {{.*}} tensor<64x256xi8>
// CHECK: arith.sitofp {{.*}} to f32
// CHECK: arith.truncf
// CHECK: from(
// GPU-LABEL: @many_rows_keep_the_last(
// GPU: reduce {{.*}} tensor<64x256xbf16>
func.func @many_rows_keep_the_last(%x: tensor<32x256xbf16>, %w: tensor<64x256xi8>, %s: tensor<64xf32>) -> tensor<32x64xbf16> {
  %zero = arith.constant 0.0 : f32
  %wide = refold.map_reduce_post (%j = 64, %k = 256) ins(%c = %w[%j, %k] : tensor<64x256xi8>, %scale = %s[%j] : tensor<64xf32>) {
    %h = arith.sitofp %c : i8 to bf16
    %f = arith.extf %h : bf16 to f32
    %p = arith.mulf %f, %scale : f32
    %r = arith.truncf %p : f32 to bf16
    refold.yield %r : bf16
  } outs([%j, %k] : tensor<64x256xbf16>)
  %sums = refold.map_reduce_post (%i = 32, %j = 64, reduce %k = 256) ins(%a = %x[%i, %k] : tensor<32x256xbf16>, %b = %wide[%j, %k] : tensor<64x256xbf16>) {
    %left = arith.extf %a : bf16 to f32
    %right = arith.extf %b : bf16 to f32
    %p = arith.mulf %left, %right : f32
    refold.yield %p : f32
  } from(%zero : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<32x64xf32>) {licence = #refold.licence<contract, reorder>}
  %y = refold.map_reduce_post (%i = 32, %j = 64) ins(%t = %sums[%i, %j] : tensor<32x64xf32>) {
    %h = arith.truncf %t : f32 to bf16
    refold.yield %h : bf16
  } outs([%i, %j] : tensor<32x64xbf16>)
  return %y : tensor<32x64xbf16>
}

// CHECK-LABEL: @a_wide_result_keeps_all(
// CHECK: reduce {{.*}} tensor<64x256xi8>
// CHECK: arith.sitofp {{.*}} to bf16
// CHECK: arith.truncf
// CHECK: from(
func.func @a_wide_result_keeps_all(%x: tensor<2x256xbf16>, %w: tensor<64x256xi8>, %s: tensor<64xf32>) -> tensor<2x64xf32> {
  %zero = arith.constant 0.0 : f32
  %wide = refold.map_reduce_post (%j = 64, %k = 256) ins(%c = %w[%j, %k] : tensor<64x256xi8>, %scale = %s[%j] : tensor<64xf32>) {
    %h = arith.sitofp %c : i8 to bf16
    %f = arith.extf %h : bf16 to f32
    %p = arith.mulf %f, %scale : f32
    %r = arith.truncf %p : f32 to bf16
    refold.yield %r : bf16
  } outs([%j, %k] : tensor<64x256xbf16>)
  %sums = refold.map_reduce_post (%i = 2, %j = 64, reduce %k = 256) ins(%a = %x[%i, %k] : tensor<2x256xbf16>, %b = %wide[%j, %k] : tensor<64x256xbf16>) {
    %left = arith.extf %a : bf16 to f32
    %right = arith.extf %b : bf16 to f32
    %p = arith.mulf %left, %right : f32
    refold.yield %p : f32
  } from(%zero : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<2x64xf32>) {licence = #refold.licence<contract, reorder>}
  return %sums : tensor<2x64xf32>
}

// CHECK-LABEL: @without_contraction_all_stay(
// CHECK: reduce {{.*}} tensor<64x256xi8>
// CHECK: arith.sitofp {{.*}} to bf16
// CHECK: arith.truncf
// CHECK: from(
func.func @without_contraction_all_stay(%x: tensor<2x256xbf16>, %w: tensor<64x256xi8>, %s: tensor<64xf32>) -> tensor<2x64xbf16> {
  %zero = arith.constant 0.0 : f32
  %wide = refold.map_reduce_post (%j = 64, %k = 256) ins(%c = %w[%j, %k] : tensor<64x256xi8>, %scale = %s[%j] : tensor<64xf32>) {
    %h = arith.sitofp %c : i8 to bf16
    %f = arith.extf %h : bf16 to f32
    %p = arith.mulf %f, %scale : f32
    %r = arith.truncf %p : f32 to bf16
    refold.yield %r : bf16
  } outs([%j, %k] : tensor<64x256xbf16>)
  %sums = refold.map_reduce_post (%i = 2, %j = 64, reduce %k = 256) ins(%a = %x[%i, %k] : tensor<2x256xbf16>, %b = %wide[%j, %k] : tensor<64x256xbf16>) {
    %left = arith.extf %a : bf16 to f32
    %right = arith.extf %b : bf16 to f32
    %p = arith.mulf %left, %right : f32
    refold.yield %p : f32
  } from(%zero : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<2x64xf32>) {licence = #refold.licence<reorder>}
  %y = refold.map_reduce_post (%i = 2, %j = 64) ins(%t = %sums[%i, %j] : tensor<2x64xf32>) {
    %h = arith.truncf %t : f32 to bf16
    refold.yield %h : bf16
  } outs([%i, %j] : tensor<2x64xbf16>)
  return %y : tensor<2x64xbf16>
}

// CHECK-LABEL: @wide_weights_stay_apart(
// CHECK: reduce {{.*}} tensor<64x256xbf16>
func.func @wide_weights_stay_apart(%x: tensor<2x256xbf16>, %w: tensor<64x256xf32>, %s: tensor<64xf32>) -> tensor<2x64xbf16> {
  %zero = arith.constant 0.0 : f32
  %wide = refold.map_reduce_post (%j = 64, %k = 256) ins(%c = %w[%j, %k] : tensor<64x256xf32>, %scale = %s[%j] : tensor<64xf32>) {
    %h = arith.truncf %c : f32 to bf16
    %f = arith.extf %h : bf16 to f32
    %p = arith.mulf %f, %scale : f32
    %r = arith.truncf %p : f32 to bf16
    refold.yield %r : bf16
  } outs([%j, %k] : tensor<64x256xbf16>)
  %sums = refold.map_reduce_post (%i = 2, %j = 64, reduce %k = 256) ins(%a = %x[%i, %k] : tensor<2x256xbf16>, %b = %wide[%j, %k] : tensor<64x256xbf16>) {
    %left = arith.extf %a : bf16 to f32
    %right = arith.extf %b : bf16 to f32
    %p = arith.mulf %left, %right : f32
    refold.yield %p : f32
  } from(%zero : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<2x64xf32>) {licence = #refold.licence<contract, reorder>}
  %y = refold.map_reduce_post (%i = 2, %j = 64) ins(%t = %sums[%i, %j] : tensor<2x64xf32>) {
    %h = arith.truncf %t : f32 to bf16
    refold.yield %h : bf16
  } outs([%i, %j] : tensor<2x64xbf16>)
  return %y : tensor<2x64xbf16>
}
