// Each function's facts are joined into one line, in the order of their keys:
// flops, bytes, per column, per row, reductions, special functions, stages.

// DEFINE: %{facts} = -o /dev/null | tr -d ' \n' | sed 's/"[a-z_]*":\([^{]\)/\1/g; s/}/}\n/g'
// RUN: split-file %s %t
// RUN: tensor-opt %t/linalg.mlir --refold-describe %{facts} | FileCheck %s
// RUN: tensor-opt %t/linalg.mlir --refold-import --refold-describe %{facts} | FileCheck %s
// RUN: tensor-opt %t/refold.mlir --refold-describe %{facts} | FileCheck %s --check-prefix=OWN
// RUN: tensor-opt %t/other.mlir --allow-unregistered-dialect --refold-describe %{facts} \
// RUN:   | FileCheck %s --check-prefix=OTHER
// RUN: tensor-opt %t/linalg.mlir --refold-describe | FileCheck %s --check-prefix=KEYS

// KEYS: "batched": {
// KEYS-NEXT: "flops": 128,
// KEYS-NEXT: "largest_intermediate_bytes": 0,
// KEYS-NEXT: "per_column_operands": 1,
// KEYS-NEXT: "per_row_operands": 0,
// KEYS-NEXT: "reductions": 0,
// KEYS-NEXT: "special_functions": [],
// KEYS-NEXT: "stages": 1
// KEYS-NEXT: }
// KEYS: linalg.softmax

//--- linalg.mlir
!rows = tensor<4x8xf32>
#both = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>
#weighs = {indexing_maps = [#both, #column, #both], iterator_types = ["parallel", "parallel"]}

// CHECK-DAG: "weighted":{32,0,1,0,0,[],1}
func.func @weighted(%x: !rows, %w: tensor<8xf32>) -> !rows {
  %y = linalg.generic #weighs ins(%x, %w : !rows, tensor<8xf32>) outs(%x : !rows) {
  ^bb0(%e: f32, %weight: f32, %out: f32):
    %product = arith.mulf %e, %weight : f32
    linalg.yield %product : f32
  } -> !rows
  return %y : !rows
}

// CHECK-DAG: "weighted_in_name_only":{32,0,0,0,0,[],1}
func.func @weighted_in_name_only(%x: !rows, %w: tensor<8xf32>) -> !rows {
  %y = linalg.generic #weighs ins(%x, %w : !rows, tensor<8xf32>) outs(%x : !rows) {
  ^bb0(%e: f32, %weight: f32, %out: f32):
    %dead = math.tanh %weight : f32
    %product = arith.mulf %e, %e : f32
    linalg.yield %product : f32
  } -> !rows
  return %y : !rows
}

// The second operand is constant along the last two axes.
// CHECK-DAG: "batched":{128,0,1,0,0,[],1}
func.func @batched(%x: tensor<2x4x8xf32>, %w: tensor<8xf32>, %b: tensor<2xf32>) -> tensor<2x4x8xf32> {
  %y = linalg.generic {
      indexing_maps = [affine_map<(b, i, j) -> (j)>, affine_map<(b, i, j) -> (b)>,
                       affine_map<(b, i, j) -> (b, i, j)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%w, %b : tensor<8xf32>, tensor<2xf32>) outs(%x : tensor<2x4x8xf32>) {
  ^bb0(%weight: f32, %scale: f32, %out: f32):
    %scaled = arith.mulf %out, %scale : f32
    %product = arith.mulf %scaled, %weight : f32
    linalg.yield %product : f32
  } -> tensor<2x4x8xf32>
  return %y : tensor<2x4x8xf32>
}

// CHECK-DAG: "one_axis":{8,0,0,0,0,["rsqrt"],1}
func.func @one_axis(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = math.rsqrt %x : tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-DAG: "product":{256,0,1,1,1,[],1}
func.func @product(%a: tensor<4x4xf32>, %b: !rows, %c: !rows) -> !rows {
  %y = linalg.matmul ins(%a, %b : tensor<4x4xf32>, !rows) outs(%c : !rows) -> !rows
  return %y : !rows
}

// CHECK-DAG: "softmax":{160,128,0,2,2,["exp"],4}
func.func @softmax(%x: !rows) -> !rows {
  %y = linalg.softmax dimension(1) ins(%x : !rows) outs(%x : !rows) -> !rows
  return %y : !rows
}

// CHECK-DAG: "dynamic":{null,null,0,2,2,["exp"],4}
func.func @dynamic(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<?x8xf32>) outs(%x : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

//--- refold.mlir
// Blocks of 4, 4 and 2 make 16 + 16 + 4 pairs.
// OWN-DAG: "ragged":{72,16,1,1,1,[],1}
func.func @ragged(%x: tensor<10xf32>, %zero: f32) -> tensor<10xf32> {
  %empty = tensor.empty() : tensor<10xf32>
  %y = refold.loop parallel (%at, %size) = 10 by 4 carry(%into = %empty : tensor<10xf32>) {
    %block = refold.map_reduce (%i = %size, reduce %j = %size)
        ins(%a = %x[%at + %i] : tensor<10xf32>, %b = %x[%at + %j] : tensor<10xf32>) {
      %product = arith.mulf %a, %b : f32
      refold.yield %product : f32
    } from(%zero : f32) combine(%sum: f32, %term: f32) {
      %next = arith.addf %sum, %term : f32
      refold.yield %next : f32
    } outs([%i] : tensor<?xf32>)
    %next = refold.accumulate %block into %into[%at] : tensor<?xf32> into tensor<10xf32>
    refold.yield %next : tensor<10xf32>
  }
  return %y : tensor<10xf32>
}

// OWN-DAG: "term_is_dropped":{0,0,0,0,1,[],1}
func.func @term_is_dropped(%w: tensor<8xf32>, %zero: f32) -> tensor<4xf32> {
  %y = refold.map_reduce (%i = 4, reduce %j = 8) ins(%weight = %w[%j] : tensor<8xf32>) {
    refold.yield %weight : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    refold.yield %sum : f32
  } outs([%i] : tensor<4xf32>)
  return %y : tensor<4xf32>
}

// OWN-DAG: "scan":{8,0,0,0,0,[],1}
func.func private @scan(%x: tensor<8xf32>, %zero: f32) -> tensor<8xf32> {
  %y = refold.scan (%x : tensor<8xf32>) axis 0 from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  }
  return %y : tensor<8xf32>
}

// OWN-DAG: "calls":{16,32,0,0,0,[],2}
func.func @calls(%x: tensor<8xf32>, %zero: f32) -> tensor<8xf32> {
  %y = call @scan(%x, %zero) : (tensor<8xf32>, f32) -> tensor<8xf32>
  %z = call @scan(%y, %zero) : (tensor<8xf32>, f32) -> tensor<8xf32>
  return %z : tensor<8xf32>
}

//--- other.mlir
// OTHER-DAG: "external":{0,0,0,0,0,[],0}
func.func private @external(f32)

// OTHER-DAG: "a\"b\n":{null,0,0,0,0,["sin"],0}
func.func @"a\"b\n"(%x: f32) -> f32 {
  %y = math.sin %x : f32
  %z = call @"a\"b\n"(%y) : (f32) -> f32
  "unknown.op"() : () -> ()
  return %z : f32
}

// OTHER-DAG: "inner::nested":{5,0,0,0,0,["tanh"],0}
module @inner {
  func.func @nested(%x: f32, %wanted: i1) -> f32 {
    %y = affine.for %i = 0 to 9 step 2 iter_args(%old = %x) -> f32 {
      %new = scf.if %wanted -> f32 {
        %bent = math.tanh %old : f32
        scf.yield %bent : f32
      } else {
        scf.yield %old : f32
      }
      affine.yield %new : f32
    }
    return %y : f32
  }
}

// A group makes nothing of its own, and what it returns is no intermediate.
// OTHER-DAG: "grouped":{8,0,0,0,0,[],1}
func.func @grouped(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = refold.group -> tensor<8xf32> {
    %n = refold.map_reduce_post (%i = 8) ins(%e = %x[%i] : tensor<8xf32>) {
      %minus = arith.negf %e : f32
      refold.yield %minus : f32
    } outs([%i] : tensor<8xf32>)
    refold.yield %n : tensor<8xf32>
  }
  return %y : tensor<8xf32>
}
