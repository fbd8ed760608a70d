// RUN: tensor-opt %s --refold-attach-target=vector-bits=256 --refold-cpu-vectorize --canonicalize \
// RUN:   --split-input-file --verify-diagnostics | FileCheck %s --implicit-check-not=masked

// CHECK-LABEL: @whole_vectors(
// CHECK: scf.for %{{.*}} = %c0 to %c64 step %c16
// CHECK-COUNT-2: vector.load {{.*}} vector<8xf32>
// CHECK-COUNT-2: vector.store
func.func @whole_vectors(%x: memref<?xf32>, %y: memref<?xf32>) {
  refold.map_reduce_post (%i = 64) ins(%e = %x[%i] : memref<?xf32>) {
    refold.yield %e : f32
  } outs(%y[%i] : memref<?xf32>) {schedule = #refold.schedule<vector 0 unroll [2]>}
  return
}

// CHECK-LABEL: @static_tail(
// CHECK: scf.for %{{.*}} = %c0 to %c64 step %c16
// CHECK: vector.maskedload
// CHECK: vector.maskedstore
func.func @static_tail(%x: memref<?xf32>, %y: memref<?xf32>) {
  refold.map_reduce_post (%i = 67) ins(%e = %x[%i] : memref<?xf32>) {
    refold.yield %e : f32
  } outs(%y[%i] : memref<?xf32>) {schedule = #refold.schedule<vector 0 unroll [2]>}
  return
}

// CHECK-LABEL: @dynamic_extent(
// CHECK: scf.for
// CHECK: vector.load
// CHECK: scf.for
// CHECK: vector.maskedload
// CHECK: vector.maskedstore
func.func @dynamic_extent(%x: memref<?xf32>, %y: memref<?xf32>, %n: index) {
  refold.map_reduce_post (%i = %n) ins(%e = %x[%i] : memref<?xf32>) {
    refold.yield %e : f32
  } outs(%y[%i] : memref<?xf32>) {schedule = #refold.schedule<vector 0 unroll [2]>}
  return
}

// CHECK-LABEL: @no_schedule(
// CHECK: scf.for %{{.*}} = %c0 to %c64 step %c1 {
// CHECK-NEXT: memref.load
func.func @no_schedule(%x: memref<?xf32>, %y: memref<?xf32>) {
  refold.map_reduce_post (%i = 64) ins(%e = %x[%i] : memref<?xf32>) {
    refold.yield %e : f32
  } outs(%y[%i] : memref<?xf32>)
  return
}

// CHECK-LABEL: @wide_elements(
// CHECK: vector.load {{.*}} vector<4xf64>
func.func @wide_elements(%x: memref<?xf64>, %y: memref<?xf64>) {
  refold.map_reduce_post (%i = 64) ins(%e = %x[%i] : memref<?xf64>) {
    refold.yield %e : f64
  } outs(%y[%i] : memref<?xf64>) {schedule = #refold.schedule<vector 0 unroll [2]>}
  return
}

// CHECK-LABEL: @narrow_elements(
// CHECK: arith.extf {{.*}} to vector<8xf32>
// CHECK: arith.mulf {{.*}} vector<8xf32>
// CHECK: arith.truncf
func.func @narrow_elements(%x: memref<?xbf16>, %y: memref<?xbf16>) {
  refold.map_reduce_post (%i = 64) ins(%e = %x[%i] : memref<?xbf16>) {
    %r = arith.mulf %e, %e : bf16
    refold.yield %r : bf16
  } outs(%y[%i] : memref<?xbf16>) {schedule = #refold.schedule<vector 0 unroll [2]>}
  return
}

// CHECK-LABEL: @strided_accesses(
// CHECK-COUNT-8: memref.load
// CHECK: vector.from_elements
// CHECK: vector.scatter
func.func @strided_accesses(%x: memref<?xf32>, %y: memref<?xf32>) {
  refold.map_reduce_post (%i = 64) ins(%e = %x[%i * 5] : memref<?xf32>) {
    refold.yield %e : f32
  } outs(%y[%i * 3] : memref<?xf32>) {schedule = #refold.schedule<vector 0 unroll [1]>}
  return
}

// CHECK-LABEL: @every_other_element(
// CHECK-COUNT-2: vector.load
// CHECK: vector.shuffle {{.*}} [0, 2, 4, 6, 9, 11, 13, 15]
func.func @every_other_element(%x: memref<?xf32>, %y: memref<?xf32>) {
  refold.map_reduce_post (%i = 64) ins(%e = %x[%i * 2] : memref<?xf32>) {
    refold.yield %e : f32
  } outs(%y[%i] : memref<?xf32>) {schedule = #refold.schedule<vector 0 unroll [1]>}
  return
}

// CHECK-LABEL: @padded_read(
// CHECK: vector.maskedload
// CHECK: vector.store
func.func @padded_read(%x: memref<?xf32>, %y: memref<?xf32>) {
  refold.map_reduce_post (%i = 64) ins(%e = %x[%i - 1] : memref<?xf32> else 1.0 : f32) {
    refold.yield %e : f32
  } outs(%y[%i] : memref<?xf32>) {schedule = #refold.schedule<vector 0 unroll [1]>}
  return
}

// CHECK-LABEL: @exponential(
// CHECK-NOT: math.exp
// CHECK: vector.fma {{.*}} vector<8xf32>
// CHECK-NOT: math.exp
func.func @exponential(%x: memref<?xf32>, %y: memref<?xf32>) {
  refold.map_reduce_post (%i = 64) ins(%e = %x[%i] : memref<?xf32>) {
    %r = math.exp %e : f32
    refold.yield %r : f32
  } outs(%y[%i] : memref<?xf32>) {schedule = #refold.schedule<vector 0 unroll [2]>}
  return
}

// CHECK-LABEL: @wide_exponential(
// CHECK: math.exp {{.*}} vector<4xf64>
func.func @wide_exponential(%x: memref<?xf64>, %y: memref<?xf64>) {
  refold.map_reduce_post (%i = 64) ins(%e = %x[%i] : memref<?xf64>) {
    %r = math.exp %e : f64
    refold.yield %r : f64
  } outs(%y[%i] : memref<?xf64>) {schedule = #refold.schedule<vector 0 unroll [2]>}
  return
}

// CHECK-LABEL: @sum_across_the_lanes(
// CHECK: arith.mulf {{.*}} vector<8xf32>
// CHECK-COUNT-3: vector.shuffle
func.func @sum_across_the_lanes(%x: memref<64xf32>, %y: memref<f32>, %zero: f32) {
  refold.map_reduce_post (reduce %i = 64) ins(%e = %x[%i] : memref<64xf32>) {
    %square = arith.mulf %e, %e : f32
    refold.yield %square : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs(%y[] : memref<f32>)
      {licence = #refold.licence<reorder>, schedule = #refold.schedule<vector 0 unroll [1]>}
  return
}

// CHECK-LABEL: @sum_in_order(
// CHECK-NOT: vector
// CHECK: math.fma {{.*}} : f32
func.func @sum_in_order(%x: memref<64xf32>, %y: memref<f32>, %zero: f32) {
  refold.map_reduce_post (reduce %i = 64) ins(%e = %x[%i] : memref<64xf32>) {
    %square = arith.mulf %e, %e : f32
    refold.yield %square : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs(%y[] : memref<f32>)
      {licence = #refold.licence<contract>, schedule = #refold.schedule<vector 0 unroll [1]>}
  return
}

// CHECK-LABEL: @product_outside_a_sum_is_not_fused(
// CHECK: arith.mulf
// CHECK: arith.addf
func.func @product_outside_a_sum_is_not_fused(%x: memref<64xf32>) {
  refold.map_reduce_post (%i = 64) ins(%e = %x[%i] : memref<64xf32>) {
    %square = arith.mulf %e, %e : f32
    %sum = arith.addf %square, %e : f32
    refold.yield %sum : f32
  } outs(%x[%i] : memref<64xf32>) {licence = #refold.licence<contract>}
  return
}

// CHECK-LABEL: @transpose_in_registers(
// CHECK-COUNT-8: vector.load
// CHECK: vector.shuffle
// CHECK-COUNT-8: vector.store
func.func @transpose_in_registers(%x: memref<8x8xf32>, %y: memref<8x8xf32>) {
  refold.map_reduce_post (%i = 8, %j = 8) ins(%e = %x[%j, %i] : memref<8x8xf32>) {
    refold.yield %e : f32
  } outs(%y[%i, %j] : memref<8x8xf32>) {schedule = #refold.schedule<vector 1 unroll [8, 1]>}
  return
}

// CHECK-LABEL: @short_runs_are_stored_whole(
// CHECK-COUNT-8: vector.store {{.*}} vector<3xf32>
// CHECK-NOT: vector.scatter
func.func @short_runs_are_stored_whole(%x: memref<3x8xf32>, %y: memref<8x3xf32>) {
  refold.map_reduce_post (%i = 3, %j = 8) ins(%e = %x[%i, %j] : memref<3x8xf32>) {
    refold.yield %e : f32
  } outs(%y[%j, %i] : memref<8x3xf32>) {schedule = #refold.schedule<vector 1 unroll [3, 1]>}
  return
}

// CHECK-LABEL: @unrolled_switch_selects_nothing(
// CHECK-NOT: arith.select
// CHECK: arith.negf
// CHECK-NOT: arith.select
// CHECK-COUNT-2: vector.store
func.func @unrolled_switch_selects_nothing(%x: memref<8xf32>, %y: memref<2x8xf32>) {
  %c0 = arith.constant 0 : index
  refold.map_reduce_post (%i = 2, %j = 8) ins(%e = %x[%j] : memref<8xf32>) {
    %minus = arith.subi %c0, %i : index
    %first = arith.cmpi sge, %minus, %c0 : index
    %negated = arith.negf %e : f32
    %chosen = arith.select %first, %e, %negated : f32
    refold.yield %chosen : f32
  } outs(%y[%i, %j] : memref<2x8xf32>) {schedule = #refold.schedule<vector 1 unroll [2, 1]>}
  return
}

// CHECK-LABEL: @index_that_is_data(
// CHECK: vector.gather
func.func @index_that_is_data(%table: memref<?xf32>, %ids: memref<8xindex>, %y: memref<8xf32>) {
  refold.map_reduce_post (%i = 8) ins(%id = %ids[%i] : memref<8xindex>) {
    %e = memref.load %table[%id] : memref<?xf32>
    refold.yield %e : f32
  } outs(%y[%i] : memref<8xf32>) {schedule = #refold.schedule<vector 0 unroll [1]>}
  return
}

// The tile has 6 rows of 2 vectors, and each step of the sum is one fma on each.
// CHECK-LABEL: @register_tile(
// CHECK: :12 = scf.for
// CHECK-COUNT-12: vector.fma
// CHECK-NEXT: scf.yield
func.func @register_tile(%a: memref<6x64xf32>, %b: memref<64x16xf32>, %c: memref<6x16xf32>) {
  refold.map_reduce_post (%i = 6, %j = 16, reduce %k = 64)
      ins(%x = %a[%i, %k] : memref<6x64xf32>, %y = %b[%k, %j] : memref<64x16xf32>) {
    %product = arith.mulf %x, %y : f32
    refold.yield %product : f32
  } from(%c[%i, %j] : memref<6x16xf32>) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs(%c[%i, %j] : memref<6x16xf32>)
      {licence = #refold.licence<contract>, schedule = #refold.schedule<vector 1 unroll [6, 2, 1]>}
  return
}

// -----

func.func @tensors(%x: f32) -> tensor<8xf32> {
  // expected-error @below {{must be bufferized before it is vectorized}}
  %y = refold.map_reduce_post (%i = 8) {
    refold.yield %x : f32
  } outs([%i] : tensor<8xf32>)
  return %y : tensor<8xf32>
}

// -----

// A tile that the mask hides whole takes no sums.
// CHECK-LABEL: @hidden_sums(
// CHECK: scf.if
// CHECK: scf.for
// CHECK: else
// CHECK: arith.select
// CHECK-LABEL: @sums_on_both_sides_of_a_mask(
// CHECK-NOT: scf.if
// CHECK: arith.select
func.func @hidden_sums(%x: memref<64x64xf32>, %y: memref<64x64xf32>) {
  %zero = arith.constant 0.0 : f32
  refold.map_reduce_post (%i = 64, %j = 64, reduce %k = 64) ins(%e = %x[%k, %j] : memref<64x64xf32>) {
    refold.yield %e : f32
  } from(%zero : f32) combine(%a: f32, %b: f32) {
    %s = arith.addf %a, %b : f32
    refold.yield %s : f32
  } post(%sum: f32) {
    %gap = affine.apply affine_map<(i, j) -> (i - j)>(%i, %j)
    %c0 = arith.constant 0 : index
    %shows = arith.cmpi sge, %gap, %c0 : index
    %r = arith.select %shows, %sum, %zero : f32
    refold.yield %r : f32
  } outs(%y[%i, %j] : memref<64x64xf32>) {schedule = #refold.schedule<vector 1 unroll [1, 1, 1]>}
  return
}
func.func @sums_on_both_sides_of_a_mask(%x: memref<64x64xf32>, %y: memref<64x64xf32>) {
  %zero = arith.constant 0.0 : f32
  refold.map_reduce_post (%i = 64, %j = 64, reduce %k = 64) ins(%e = %x[%k, %j] : memref<64x64xf32>) {
    refold.yield %e : f32
  } from(%zero : f32) combine(%a: f32, %b: f32) {
    %s = arith.addf %a, %b : f32
    refold.yield %s : f32
  } post(%sum: f32) {
    %gap = affine.apply affine_map<(i, j) -> (i - j)>(%i, %j)
    %c0 = arith.constant 0 : index
    %shows = arith.cmpi sge, %gap, %c0 : index
    %minus = arith.negf %sum : f32
    %r = arith.select %shows, %sum, %minus : f32
    refold.yield %r : f32
  } outs(%y[%i, %j] : memref<64x64xf32>) {schedule = #refold.schedule<vector 1 unroll [1, 1, 1]>}
  return
}
