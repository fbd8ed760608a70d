// RUN: tensor-opt %s --refold-import --refold-attach-target='arch=haswell cores=2' \
// RUN:   --refold-prepare-tiles | FileCheck %s --implicit-check-not=refold.scatter

// Tasks divide the batch and the columns, and each takes all the indices in order.

// CHECK-LABEL: @tasks_never_meet(
// CHECK: cf.assert {{.*}}dimension 1 of input 0 must equal {{.*}}dimension 1 of input 2
// CHECK: cf.assert {{.*}}an index is out of bounds
// CHECK: refold.loop parallel (%[[B:[^,]*]], {{[^)]*}}) = 3 by 1, {{.*}}, (%[[W:[^,]*]], {{[^)]*}}) = 1024 by 128
// CHECK: refold.loop (%[[M:[^,]*]], {{.*}} by 1
// CHECK: %[[ROW:.*]] = tensor.extract %arg2[%[[B]], %[[M]]]
// CHECK: refold.accumulate {{.*}}[%[[B]], %[[ROW]], %[[W]]] : tensor<128xf32> into
func.func @tasks_never_meet(%v: tensor<3x?x1024xf32>, %x: tensor<3x9x1024xf32>,
                            %i: tensor<3x?xindex>) -> tensor<3x9x1024xf32> {
  %y = refold.scatter %v into %x[%i : tensor<3x?xindex>]
      : tensor<3x?x1024xf32> into tensor<3x9x1024xf32>
  return %y : tensor<3x9x1024xf32>
}
