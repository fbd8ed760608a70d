// Sums and minima along both sides of a square print the same as written, with
// one task, and with private copies. No tile size divides the 4,099 columns.

// RUN: tensor-opt %s --refold-import -o %t
// RUN: tensor-opt %t --refold-export | %{run} > %t.source

// DEFINE: %{cores} = 1
// DEFINE: %{derive} = tensor-opt %t --refold-attach-target='arch=haswell cores=%{cores}' \
// DEFINE:     --refold-tier='profile=balanced recompute-block=16 require=recompute' --refold-schedule -o %t.tiles \
// DEFINE:   && tensor-opt %t.tiles --refold-export | %{run} | diff - %t.source
// RUN: %{derive}
// REDEFINE: %{cores} = 3
// RUN: %{derive}
// RUN: FileCheck %s < %t.tiles

// CHECK-LABEL: @sums(
// CHECK: refold.loop parallel {{.*}}tensor<3x37xf{{32|64}}>
// CHECK-LABEL: @minima(
// CHECK: refold.loop parallel {{.*}}tensor<?x?xf32>

!q = tensor<37x2xf32>
!k = tensor<2x4099xf32>
!rows = tensor<37xf32>
!columns = tensor<4099xf32>
!square = tensor<37x4099xf32>

func.func private @printMemrefF32(tensor<*xf32> {bufferization.access = "read"})

func.func private @print(%x: tensor<?xf32>) {
  %unranked = tensor.cast %x : tensor<?xf32> to tensor<*xf32>
  call @printMemrefF32(%unranked) : (tensor<*xf32>) -> ()
  return
}

func.func @sums(%q: !q, %k: !k, %x: !rows, %y: !columns) -> (!rows, !columns) attributes {no_inline} {
  %zeros = arith.constant dense<0.0> : !square
  %s = linalg.matmul ins(%q, %k : !q, !k) outs(%zeros : !square) -> !square
  %rows = linalg.reduce { arith.addf } ins(%s : !square) outs(%x : !rows) dimensions = [1]
  %columns = linalg.reduce { arith.addf } ins(%s : !square) outs(%y : !columns) dimensions = [0]
  return %rows, %columns : !rows, !columns
}

// The number of copies is computed when it runs.
func.func @minima(%q: tensor<?x2xf32>, %k: tensor<2x?xf32>, %x: tensor<?xf32>, %y: tensor<?xf32>)
    -> (tensor<?xf32>, tensor<?xf32>) attributes {no_inline} {
  %first = arith.constant 0 : index
  %bias = arith.constant 1000.0 : f32
  %n = tensor.dim %x, %first : tensor<?xf32>
  %m = tensor.dim %y, %first : tensor<?xf32>
  %start = tensor.splat %bias[%n, %m] : tensor<?x?xf32>
  %s = linalg.matmul ins(%q, %k : tensor<?x2xf32>, tensor<2x?xf32>) outs(%start : tensor<?x?xf32>) -> tensor<?x?xf32>
  %rows = linalg.reduce { arith.minimumf } ins(%s : tensor<?x?xf32>) outs(%x : tensor<?xf32>) dimensions = [1]
  %columns = linalg.reduce { arith.minimumf } ins(%s : tensor<?x?xf32>) outs(%y : tensor<?xf32>) dimensions = [0]
  return %rows, %columns : tensor<?xf32>, tensor<?xf32>
}

func.func @main() {
  %k = tensor.generate {
  ^bb0(%d: index, %j: index):
    %index = affine.apply affine_map<(d, j) -> ((j * 5 + d * 3) mod 11 - 5 + j floordiv 1000)>(%d, %j)
    %integer = arith.index_cast %index : index to i32
    %float = arith.sitofp %integer : i32 to f32
    tensor.yield %float : f32
  } : !k
  %first = tensor.extract_slice %k[0, 0] [1, 74] [1, 1] : !k to tensor<74xf32>
  %q = tensor.expand_shape %first [[0, 1]] output_shape [37, 2] : tensor<74xf32> into !q
  %x = arith.constant dense<2000.0> : !rows
  %y = arith.constant dense<3000.0> : !columns

  %sums:2 = call @sums(%q, %k, %x, %y) : (!q, !k, !rows, !columns) -> (!rows, !columns)
  %rows = tensor.cast %sums#0 : !rows to tensor<?xf32>
  %columns = tensor.cast %sums#1 : !columns to tensor<?xf32>
  call @print(%rows) : (tensor<?xf32>) -> ()
  call @print(%columns) : (tensor<?xf32>) -> ()

  %any_q = tensor.cast %q : !q to tensor<?x2xf32>
  %any_k = tensor.cast %k : !k to tensor<2x?xf32>
  %any_x = tensor.cast %x : !rows to tensor<?xf32>
  %any_y = tensor.cast %y : !columns to tensor<?xf32>
  %minima:2 = call @minima(%any_q, %any_k, %any_x, %any_y)
      : (tensor<?x2xf32>, tensor<2x?xf32>, tensor<?xf32>, tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>)
  call @print(%minima#0) : (tensor<?xf32>) -> ()
  call @print(%minima#1) : (tensor<?xf32>) -> ()
  return
}
