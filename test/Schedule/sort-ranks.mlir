// DEFINE: %{arch} = haswell
// DEFINE: %{length} = 500
// DEFINE: %{before} = slt
// DEFINE: %{tie} = slt
// DEFINE: %{ranks} = sed -e 's/LENGTH/%{length}/g; s/BEFORE/%{before}/; s/TIE/%{tie}/' %s \
// DEFINE:   | tensor-opt --refold-import --refold-attach-target=arch=%{arch} --refold-sort-ranks
// RUN: %{ranks} | FileCheck %s --check-prefix=SORTS
// REDEFINE: %{before} = sgt
// RUN: %{ranks} | FileCheck %s --check-prefix=SORTS

// Each of these differs from a stable sort of a long row on a CPU in one way.
// REDEFINE: %{before} = ult
// RUN: %{ranks} | FileCheck %s --check-prefix=STAYS
// REDEFINE: %{before} = sle
// RUN: %{ranks} | FileCheck %s --check-prefix=STAYS
// REDEFINE: %{before} = slt
// REDEFINE: %{tie} = sle
// RUN: %{ranks} | FileCheck %s --check-prefix=STAYS
// REDEFINE: %{tie} = slt
// REDEFINE: %{length} = 128
// RUN: %{ranks} | FileCheck %s --check-prefix=STAYS
// REDEFINE: %{length} = 500
// REDEFINE: %{arch} = sm_80
// RUN: %{ranks} | FileCheck %s --check-prefix=STAYS

// SORTS: refold.loop parallel ({{.*}}) = 3 by 1
// SORTS: scf.for
// SORTS-NOT: reduce %
// STAYS-NOT: refold.loop
// STAYS: reduce %r2 =
func.func @ranks(%keys: tensor<LENGTHx3xi32>) -> tensor<LENGTHx3xi32> {
  %zero = arith.constant 0 : i32
  %ranks = refold.map_reduce (%i = LENGTH, %b = 3, reduce %j = LENGTH)
      ins(%own = %keys[%i, %b] : tensor<LENGTHx3xi32>,
          %other = %keys[%j, %b] : tensor<LENGTHx3xi32>) {
    %less = arith.cmpi BEFORE, %other, %own : i32
    %equal = arith.cmpi eq, %other, %own : i32
    %earlier = arith.cmpi TIE, %j, %i : index
    %tied = arith.andi %equal, %earlier : i1
    %before = arith.ori %less, %tied : i1
    %count = arith.extui %before : i1 to i32
    refold.yield %count : i32
  } from(%zero : i32) combine(%sum: i32, %term: i32) {
    %next = arith.addi %sum, %term : i32
    refold.yield %next : i32
  } outs([%i, %b] : tensor<LENGTHx3xi32>)
  return %ranks : tensor<LENGTHx3xi32>
}
