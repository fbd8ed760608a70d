// RUN: tensor-opt %s --refold-trim-loops --canonicalize --mlir-print-local-scope | FileCheck %s

!mask = tensor<8x16xi1>
!sums = tensor<8xf32>

// Rows 40 to 47 see the keys from 31 to 47, which lie in the blocks at 16 and 32.
// CHECK-LABEL: @window(
// CHECK: refold.loop (%[[AT:[a-z]*]], %{{.*}}) = {{(%c)?}}32 by 16
// CHECK: arith.addi %[[AT]], %c16
func.func @window(%start: !sums) -> !sums {
  %c0 = arith.constant 0 : index
  %r = refold.loop (%at, %size) = 128 by 16 carry(%sums = %start : !sums) {
    %live = refold.map_reduce_post (%i = 8, %j = 16) {
      %age = affine.apply affine_map<(i, j)[c] -> (i + 40 - j - c)>(%i, %j)[%at]
      %left = affine.apply affine_map<(i, j)[c] -> (j + c - i - 31)>(%i, %j)[%at]
      %past = arith.cmpi sge, %age, %c0 : index
      %recent = arith.cmpi sge, %left, %c0 : index
      %keep = arith.andi %past, %recent : i1
      refold.yield %keep : i1
    } outs([%i, %j] : !mask)
    %next = math.exp %sums : !sums
    refold.yield %next : !sums if %live : !mask
  }
  return %r : !sums
}

// CHECK-LABEL: @either_test_may_hold(
// CHECK: refold.loop {{.*}} = 128 by 16
func.func @either_test_may_hold(%start: !sums, %always: i1) -> !sums {
  %c0 = arith.constant 0 : index
  %r = refold.loop (%at, %size) = 128 by 16 carry(%sums = %start : !sums) {
    %live = refold.map_reduce_post (%i = 8, %j = 16) {
      %age = affine.apply affine_map<(i, j)[c] -> (i + 40 - j - c)>(%i, %j)[%at]
      %past = arith.cmpi sge, %age, %c0 : index
      %keep = arith.ori %past, %always : i1
      refold.yield %keep : i1
    } outs([%i, %j] : !mask)
    %next = math.exp %sums : !sums
    refold.yield %next : !sums if %live : !mask
  }
  return %r : !sums
}

// CHECK-LABEL: @bound_changes_with_the_block(
// CHECK: refold.loop {{.*}} = 128 by 16
func.func @bound_changes_with_the_block(%start: !sums, %rows: tensor<128xindex>) -> !sums {
  %c0 = arith.constant 0 : index
  %r = refold.loop (%at, %size) = 128 by 16 carry(%sums = %start : !sums) {
    %row = tensor.extract %rows[%at] : tensor<128xindex>
    %live = refold.map_reduce_post (%i = 8, %j = 16) {
      %age = affine.apply affine_map<(i, j)[r, c] -> (i + r - j - c)>(%i, %j)[%row, %at]
      %past = arith.cmpi sge, %age, %c0 : index
      refold.yield %past : i1
    } outs([%i, %j] : !mask)
    %next = math.exp %sums : !sums
    refold.yield %next : !sums if %live : !mask
  }
  return %r : !sums
}
