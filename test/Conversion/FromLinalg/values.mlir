// Import and export keep what stock tools compute from the source.

// RUN: mlir-opt %s --convert-elementwise-to-linalg | %{run} > %t.source
// RUN: FileCheck %s < %t.source
// RUN: tensor-opt %s --refold-import -o %t.imported
// RUN: not grep 'linalg\.' %t.imported
// RUN: tensor-opt %t.imported --refold-export | %{run} | diff - %t.source

// CHECK-COUNT-9: shape

#row = affine_map<(i) -> (i)>
#scalar = affine_map<(i) -> ()>

func.func private @printMemrefF32(tensor<*xf32>)

func.func private @print(%x: tensor<?x?xf32>) {
  %unranked = tensor.cast %x : tensor<?x?xf32> to tensor<*xf32>
  call @printMemrefF32(%unranked) : (tensor<*xf32>) -> ()
  return
}

func.func @dilated_convolution_of_a_padded_slice(%x: tensor<?x?xf32>, %at: index, %fill: f32)
    attributes {no_inline} {
  %slice = tensor.extract_slice %x[%at, 1] [3, 2] [1, 2] : tensor<?x?xf32> to tensor<3x2xf32>
  %padded = tensor.pad %slice low[2, 0] high[1, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %fill : f32
  } : tensor<3x2xf32> to tensor<6x4xf32>
  %filter = arith.constant dense<[[1.0, 0.0], [100.0, 1.0]]> : tensor<2x2xf32>
  %init = tensor.extract_slice %x[0, 0] [4, 2] [1, 1] : tensor<?x?xf32> to tensor<4x2xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j, p, q) -> (i + 2 * p, 2 * j + q)>,
                                        affine_map<(i, j, p, q) -> (p, q)>,
                                        affine_map<(i, j, p, q) -> (i, j)>],
                       iterator_types = ["parallel", "parallel", "reduction", "reduction"]}
      ins(%padded, %filter : tensor<6x4xf32>, tensor<2x2xf32>) outs(%init : tensor<4x2xf32>) {
  ^bb0(%e: f32, %w: f32, %sum: f32):
    %product = arith.mulf %e, %w : f32
    %next = arith.subf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<4x2xf32>
  %0 = tensor.cast %y : tensor<4x2xf32> to tensor<?x?xf32>
  call @print(%0) : (tensor<?x?xf32>) -> ()
  return
}

func.func @reshapes_around_a_transpose(%x: tensor<4x6xf32>) attributes {no_inline} {
  %0 = tensor.empty() : tensor<6x4xf32>
  %t = linalg.transpose ins(%x : tensor<4x6xf32>) outs(%0 : tensor<6x4xf32>) permutation = [1, 0]
  %flat = tensor.collapse_shape %t [[0, 1]] : tensor<6x4xf32> into tensor<24xf32>
  %squares = arith.mulf %flat, %flat : tensor<24xf32>
  %aligned = tensor.expand_shape %squares [[0, 1]] output_shape [3, 8]
      : tensor<24xf32> into tensor<3x8xf32>
  %across = tensor.expand_shape %squares [[0, 1]] output_shape [4, 6]
      : tensor<24xf32> into tensor<4x6xf32>
  %y = arith.subf %across, %x : tensor<4x6xf32>
  %1 = tensor.cast %aligned : tensor<3x8xf32> to tensor<?x?xf32>
  %2 = tensor.cast %y : tensor<4x6xf32> to tensor<?x?xf32>
  call @print(%1) : (tensor<?x?xf32>) -> ()
  call @print(%2) : (tensor<?x?xf32>) -> ()
  return
}

func.func @insert_into_a_concatenation(%x: tensor<?x?xf32>, %at: index) attributes {no_inline} {
  %negated = arith.negf %x : tensor<?x?xf32>
  %both = tensor.concat dim(0) %x, %negated : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  %column = tensor.extract_slice %x[0, %at] [4, 1] [1, 1] : tensor<?x?xf32> to tensor<4xf32>
  %y = tensor.insert_slice %column into %both[5, %at] [1, 4] [1, 1]
      : tensor<4xf32> into tensor<?x?xf32>
  call @print(%y) : (tensor<?x?xf32>) -> ()
  return
}

// The i3 indices wrap, and the unsigned comparison sees negative numbers.
func.func @masks(%x: tensor<4x6xf32>) attributes {no_inline} {
  %zero = arith.constant 0.0 : f32
  %two = arith.constant 2 : index
  %wrapped = tensor.generate {
  ^bb0(%i: index, %j: index):
    %a = arith.index_cast %i : index to i3
    %b = arith.index_cast %j : index to i3
    %keep = arith.cmpi sle, %b, %a : i3
    tensor.yield %keep : i1
  } : tensor<4x6xi1>
  %window = tensor.generate {
  ^bb0(%i: index, %j: index):
    %distance = arith.subi %j, %i : index
    %keep = arith.cmpi ult, %distance, %two : index
    tensor.yield %keep : i1
  } : tensor<4x6xi1>
  %zeros = tensor.splat %zero : tensor<4x6xf32>
  %p = arith.select %wrapped, %x, %zeros : tensor<4x6xi1>, tensor<4x6xf32>
  %factors = arith.uitofp %window : tensor<4x6xi1> to tensor<4x6xf32>
  %q = arith.mulf %x, %factors : tensor<4x6xf32>
  %0 = tensor.cast %p : tensor<4x6xf32> to tensor<?x?xf32>
  %1 = tensor.cast %q : tensor<4x6xf32> to tensor<?x?xf32>
  call @print(%0) : (tensor<?x?xf32>) -> ()
  call @print(%1) : (tensor<?x?xf32>) -> ()
  return
}

// The first of equal maxima wins, and `runs` depends on the order of the terms.
func.func @coupled_accumulators(%x: tensor<?xf32>) attributes {no_inline} {
  %start = arith.constant dense<-1.0> : tensor<f32>
  %r:3 = linalg.generic {indexing_maps = [#row, #scalar, #scalar, #scalar],
                         iterator_types = ["reduction"]}
      ins(%x : tensor<?xf32>) outs(%start, %start, %start : tensor<f32>, tensor<f32>, tensor<f32>) {
  ^bb0(%e: f32, %best: f32, %where: f32, %runs: f32):
    %index = linalg.index 0 : index
    %integer = arith.index_cast %index : index to i32
    %i = arith.sitofp %integer : i32 to f32
    %better = arith.cmpf ogt, %e, %best : f32
    %0 = arith.select %better, %e, %best : f32
    %1 = arith.select %better, %i, %where : f32
    %2 = arith.addf %runs, %best : f32
    linalg.yield %0, %1, %2 : f32, f32, f32
  } -> (tensor<f32>, tensor<f32>, tensor<f32>)
  %at = tensor.extract %r#1[] : tensor<f32>
  %total = tensor.extract %r#2[] : tensor<f32>
  %y = tensor.from_elements %at, %total : tensor<1x2xf32>
  %3 = tensor.cast %y : tensor<1x2xf32> to tensor<?x?xf32>
  call @print(%3) : (tensor<?x?xf32>) -> ()
  return
}

func.func @repeat_backwards(%x: tensor<4x6xf32>) attributes {no_inline} {
  %two = arith.constant 2 : index
  %five = arith.constant 5 : index
  %y = tensor.generate {
  ^bb0(%i: index, %j: index):
    %row = arith.divui %i, %two : index
    %column = arith.subi %five, %j : index
    %e = tensor.extract %x[%row, %column] : tensor<4x6xf32>
    tensor.yield %e : f32
  } : tensor<8x6xf32>
  %0 = tensor.cast %y : tensor<8x6xf32> to tensor<?x?xf32>
  call @print(%0) : (tensor<?x?xf32>) -> ()
  return
}

func.func @transposed_sum(%x: tensor<4x6xf32>) -> tensor<3x4xf32> attributes {no_inline} {
  %cube = tensor.expand_shape %x [[0], [1, 2]] output_shape [4, 3, 2] : tensor<4x6xf32> into tensor<4x3x2xf32>
  %start = tensor.extract_slice %x[0, 0] [4, 3] [1, 1] : tensor<4x6xf32> to tensor<4x3xf32>
  %sums = linalg.reduce { arith.addf } ins(%cube : tensor<4x3x2xf32>) outs(%start : tensor<4x3xf32>) dimensions = [2]
  %empty = tensor.empty() : tensor<3x4xf32>
  %y = linalg.transpose ins(%sums : tensor<4x3xf32>) outs(%empty : tensor<3x4xf32>) permutation = [1, 0]
  return %y : tensor<3x4xf32>
}

func.func @main() {
  %x = arith.constant dense<[[3.0, 1.0, 4.0, 1.0, 5.0, 9.0],
                             [2.0, 6.0, 5.0, 3.0, 5.0, 8.0],
                             [9.0, 7.0, 9.0, 3.0, 2.0, 3.0],
                             [8.0, 4.0, 6.0, 2.0, 6.0, 4.0]]> : tensor<4x6xf32>
  %dynamic = tensor.cast %x : tensor<4x6xf32> to tensor<?x?xf32>
  %flat = tensor.collapse_shape %dynamic [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %one = arith.constant 1 : index
  %fill = arith.constant 0.5 : f32
  call @dilated_convolution_of_a_padded_slice(%dynamic, %one, %fill)
      : (tensor<?x?xf32>, index, f32) -> ()
  call @reshapes_around_a_transpose(%x) : (tensor<4x6xf32>) -> ()
  call @insert_into_a_concatenation(%dynamic, %one) : (tensor<?x?xf32>, index) -> ()
  call @masks(%x) : (tensor<4x6xf32>) -> ()
  call @coupled_accumulators(%flat) : (tensor<?xf32>) -> ()
  call @repeat_backwards(%x) : (tensor<4x6xf32>) -> ()
  %sums = call @transposed_sum(%x) : (tensor<4x6xf32>) -> tensor<3x4xf32>
  %any = tensor.cast %sums : tensor<3x4xf32> to tensor<?x?xf32>
  call @print(%any) : (tensor<?x?xf32>) -> ()
  return
}
