// RUN: tensor-opt %s --refold-attach-target=arch=haswell --refold-choose-rounding \
// RUN:   --refold-block-reductions | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: tensor-opt %s --refold-attach-target=arch=sm_80 --refold-choose-rounding \
// RUN:   | FileCheck %s --check-prefixes=CHECK,GPU

// CHECK-LABEL: @plain(
// CHECK: combine({{.*}}: f64)
// CHECK: arith.truncf
func.func @plain(%a: tensor<8x10xf32>, %b: tensor<8x10xf32>, %zero: f32) -> tensor<8xf32> {
  %sum = refold.map_reduce (%i = 8, reduce %k = 10)
      ins(%x = %a[%i, %k] : tensor<8x10xf32>, %y = %b[%i, %k] : tensor<8x10xf32>) {
    %d = arith.subf %x, %y : f32
    refold.yield %d : f32
  } from(%zero : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i] : tensor<8xf32>) {licence = #refold.licence<reorder>, wide}
  return %sum : tensor<8xf32>
}

// CHECK-LABEL: @not_wide(
// CHECK: combine({{.*}}: f32)
// CHECK: licence<reorder>}
func.func @not_wide(%a: tensor<8x10xf32>, %b: tensor<8x10xf32>, %zero: f32) -> tensor<8xf32> {
  %sum = refold.map_reduce (%i = 8, reduce %k = 10)
      ins(%x = %a[%i, %k] : tensor<8x10xf32>, %y = %b[%i, %k] : tensor<8x10xf32>) {
    %d = arith.subf %x, %y : f32
    refold.yield %d : f32
  } from(%zero : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i] : tensor<8xf32>) {licence = #refold.licence<reorder>}
  return %sum : tensor<8xf32>
}

// CHECK-LABEL: @few_terms(
// CHECK: combine({{.*}}: f32)
// CHECK: pinned}
func.func @few_terms(%a: tensor<8x9xf32>, %b: tensor<8x9xf32>, %zero: f32) -> tensor<8xf32> {
  %sum = refold.map_reduce (%i = 8, reduce %k = 9)
      ins(%x = %a[%i, %k] : tensor<8x9xf32>, %y = %b[%i, %k] : tensor<8x9xf32>) {
    %d = arith.subf %x, %y : f32
    refold.yield %d : f32
  } from(%zero : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i] : tensor<8xf32>) {licence = #refold.licence<reorder>, wide}
  return %sum : tensor<8xf32>
}

// CHECK-LABEL: @short_and_pinned(
// CHECK: combine({{.*}}: f32)
// CHECK: pinned}
func.func @short_and_pinned(%a: tensor<8x64xf32>, %b: tensor<8x64xf32>, %zero: f32) -> tensor<8xf32> {
  %sum = refold.map_reduce (%i = 8, reduce %k = 64)
      ins(%x = %a[%i, %k] : tensor<8x64xf32>, %y = %b[%i, %k] : tensor<8x64xf32>) {
    %d = arith.subf %x, %y : f32
    refold.yield %d : f32
  } from(%zero : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i] : tensor<8xf32>) {licence = #refold.licence<reorder>, pinned, wide}
  return %sum : tensor<8xf32>
}

// CHECK-LABEL: @short_with_reuse(
// CHECK: combine({{.*}}: f32)
// CHECK: pinned}
func.func @short_with_reuse(%a: tensor<8x64xf32>, %b: tensor<8x64xf32>, %zero: f32) -> tensor<8x8xf32> {
  %sum = refold.map_reduce (%i = 8, %j = 8, reduce %k = 64)
      ins(%x = %a[%i, %k] : tensor<8x64xf32>, %y = %b[%j, %k] : tensor<8x64xf32>) {
    %d = arith.subf %x, %y : f32
    refold.yield %d : f32
  } from(%zero : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<8x8xf32>) {licence = #refold.licence<reorder>, wide}
  return %sum : tensor<8x8xf32>
}

// CHECK-LABEL: @long_and_pinned(
// CHECK: combine({{.*}}: f64)
// CHECK: arith.truncf
// CHECK: pinned}
func.func @long_and_pinned(%a: tensor<8x256xf32>, %b: tensor<8x256xf32>, %zero: f32) -> tensor<8x8xf32> {
  %sum = refold.map_reduce (%i = 8, %j = 8, reduce %k = 256)
      ins(%x = %a[%i, %k] : tensor<8x256xf32>, %y = %b[%j, %k] : tensor<8x256xf32>) {
    %d = arith.subf %x, %y : f32
    refold.yield %d : f32
  } from(%zero : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<8x8xf32>) {licence = #refold.licence<reorder>, pinned, wide}
  return %sum : tensor<8x8xf32>
}

// CHECK-LABEL: @long_with_reuse(
// CPU: refold.loop {{.*}} = 256 by 64 carry({{.*}}xf64>)
// CPU: combine({{.*}}: f32)
// GPU: combine({{.*}}: f64)
func.func @long_with_reuse(%a: tensor<8x256xf32>, %b: tensor<8x256xf32>, %zero: f32) -> tensor<8x8xf32> {
  %sum = refold.map_reduce (%i = 8, %j = 8, reduce %k = 256)
      ins(%x = %a[%i, %k] : tensor<8x256xf32>, %y = %b[%j, %k] : tensor<8x256xf32>) {
    %d = arith.subf %x, %y : f32
    refold.yield %d : f32
  } from(%zero : f32) combine(%total: f32, %term: f32) {
    %next = arith.addf %total, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : tensor<8x8xf32>) {licence = #refold.licence<reorder>, wide}
  return %sum : tensor<8x8xf32>
}
