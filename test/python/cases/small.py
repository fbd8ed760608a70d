"""Programs that are just large enough to test the tools around the compiler."""


def add(tensor, op="arith.addf"):
    return f"""
    func.func @add(%a: {tensor}, %b: {tensor}) -> {tensor} {{
      %c = {op} %a, %b : {tensor}
      return %c : {tensor}
    }}"""


ADD = add("tensor<3x4xf32>")
DYNAMIC_ADD = add("tensor<?x?xf32>")

SUM_AND_DIFFERENCE = """
func.func @both(%a: tensor<3x4xf32>, %b: tensor<3x4xf32>) -> (tensor<3x4xf32>, tensor<3x4xf32>) {
  %sum = arith.addf %a, %b : tensor<3x4xf32>
  %difference = arith.subf %a, %b : tensor<3x4xf32>
  return %sum, %difference : tensor<3x4xf32>, tensor<3x4xf32>
}"""

TWO_FUNCTIONS = ADD + add("tensor<3x4xf32>", "arith.subf").replace("@add", "@subtract")

MATMUL = """
func.func @matmul(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %a, %c0 : tensor<?x?xf32>
  %n = tensor.dim %b, %c1 : tensor<?x?xf32>
  %empty = tensor.empty(%m, %n) : tensor<?x?xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
  %c = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%zeros : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %c : tensor<?x?xf32>
}"""

ASSERTING = """
func.func @checked(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %first = tensor.extract %x[%c0] : tensor<4xf32>
  %ok = arith.cmpf oge, %first, %zero : f32
  cf.assert %ok, "the first element is 100% {negative}"
  %y = arith.addf %x, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}"""

# Each of `blocks` reverses 128 elements through shared memory, with one wait and one barrier.
STAGED = """
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!tile = memref<128xf32, #gpu.address_space<workgroup>>
func.func @reverse(%input: tensor<?xf32>, %blocks: index) -> tensor<128xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 128 : index
  %size = arith.constant 512 : i32
  %x = bufferization.to_buffer %input read_only : tensor<?xf32> to memref<?xf32>
  %y = memref.alloc() : memref<128xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%i, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %size {
    %shared = gpu.dynamic_shared_memory : !bytes
    %tile = memref.view %shared[%c0][] : !bytes to !tile
    %token = nvgpu.device_async_copy %x[%i], %tile[%i], 1 : memref<?xf32> to !tile
    nvvm.cp.async.commit.group
    nvvm.cp.async.wait.group 0
    gpu.barrier
    %mirror = affine.apply affine_map<(i) -> (127 - i)>(%i)
    %element = memref.load %tile[%mirror] : !tile
    memref.store %element, %y[%i] : memref<128xf32>
    gpu.terminator
  }
  %result = bufferization.to_tensor %y restrict : memref<128xf32> to tensor<128xf32>
  return %result : tensor<128xf32>
}"""
