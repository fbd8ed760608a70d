// Where only bf16 leaves a function, its chunks multiply parts of bf16.

// RUN: tensor-opt %s --refold-attach-target=arch=sm_80 --refold-choose-rounding | FileCheck %s
// RUN: sed 's/, split>/>/' %s | tensor-opt --refold-attach-target=arch=sm_80 --refold-choose-rounding \
// RUN:   | FileCheck %s --check-prefix=KEPT --implicit-check-not=arith.subf
// RUN: sed 's/, split>/, tf32, split>/' %s | tensor-opt --refold-attach-target=arch=sm_80 --refold-choose-rounding \
// RUN:   | FileCheck %s --check-prefix=KEPT --implicit-check-not=arith.subf

// KEPT-COUNT-3: reduce %r2

!half = tensor<16x16xbf16>
!single = tensor<16x16xf32>

// CHECK-LABEL: @one_f32_factor(
// CHECK: arith.subf
// CHECK-NOT: arith.subf
// CHECK-COUNT-2: reduce %r2 = 16) ins({{.*}}xbf16>, {{.*}}xbf16>)
// CHECK-NOT: reduce %r2
func.func @one_f32_factor(%a: !half, %b: !single) -> !half {
  %zero = arith.constant 0.0 : f32
  %r = refold.map_reduce_post (%i = 16, %j = 16, reduce %k = 16)
      ins(%x = %a[%i, %k] : !half, %y = %b[%k, %j] : !single) {
    %wide = arith.extf %x : bf16 to f32
    %term = arith.mulf %wide, %y : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : !single) {licence = #refold.licence<contract, reorder, split>}
  %narrow = arith.truncf %r : !single to !half
  return %narrow : !half
}

// CHECK-LABEL: @two_f32_factors(
// CHECK-COUNT-3: reduce %r2 = 16) ins({{.*}}xbf16>, {{.*}}xbf16>)
// CHECK-NOT: reduce %r2
func.func @two_f32_factors(%a: !single, %b: !single) -> !half {
  %zero = arith.constant 0.0 : f32
  %r = refold.map_reduce_post (%i = 16, %j = 16, reduce %k = 16)
      ins(%x = %a[%i, %k] : !single, %y = %b[%k, %j] : !single) {
    %term = arith.mulf %x, %y : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : !single) {licence = #refold.licence<contract, reorder, split>}
  %narrow = arith.truncf %r : !single to !half
  return %narrow : !half
}

// CHECK-LABEL: @result_of_f32(
// CHECK-NEXT: arith.constant
// CHECK-NEXT: reduce %r2 = 16) ins({{.*}}xf32>, {{.*}}xf32>)
func.func @result_of_f32(%a: !single, %b: !single) -> !single {
  %zero = arith.constant 0.0 : f32
  %r = refold.map_reduce_post (%i = 16, %j = 16, reduce %k = 16)
      ins(%x = %a[%i, %k] : !single, %y = %b[%k, %j] : !single) {
    %term = arith.mulf %x, %y : f32
    refold.yield %term : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i, %j] : !single) {licence = #refold.licence<contract, reorder, split>}
  return %r : !single
}
