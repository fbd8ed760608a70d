// RUN: tensor-opt %s --refold-bufferize | FileCheck %s

// Tasks that wrote to the empty tensor outside would overwrite each other's row.
// CHECK-LABEL: @empty_outside_a_task(
// CHECK: refold.loop parallel
// CHECK: %[[ROW:.*]] = memref.alloc() {{.*}}: memref<8xindex>
// CHECK: memref.store %{{.*}}, %[[ROW]]
func.func @empty_outside_a_task(%n: index) -> tensor<4x8xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %row = tensor.empty() : tensor<8xindex>
  %all = tensor.empty() : tensor<4x8xindex>
  %y = refold.loop parallel (%at, %size) = 4 by 1 carry(%into = %all : tensor<4x8xindex>) {
    %filled = scf.for %i = %c0 to %n step %c1 iter_args(%part = %row) -> tensor<8xindex> {
      %more = tensor.insert %at into %part[%i] : tensor<8xindex>
      scf.yield %more : tensor<8xindex>
    }
    %next = refold.accumulate %filled into %into[%at, 0] : tensor<8xindex> into tensor<4x8xindex>
    refold.yield %next : tensor<4x8xindex>
  }
  return %y : tensor<4x8xindex>
}
