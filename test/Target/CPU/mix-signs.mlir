// DEFINE: %{arch} = cascadelake
// DEFINE: %{columns} = 16
// DEFINE: %{extend} = extsi
// DEFINE: %{adapt} = sed -e 's/COLUMNS/%{columns}/g; s/EXTEND/%{extend}/' %s \
// DEFINE:   | tensor-opt --refold-attach-target=arch=%{arch} --refold-merge-rows
// RUN: %{adapt} | FileCheck %s --check-prefix=MIXED
// MIXED: (%i0 = 4, reduce %r1 = 64)
// MIXED: arith.xori
// MIXED: arith.subi

// The signs differ already, the second sum would cost too much, or no instruction needs it.
// REDEFINE: %{extend} = extui
// RUN: %{adapt} | FileCheck %s --check-prefix=STAYS --implicit-check-not=arith.xori
// REDEFINE: %{extend} = extsi
// REDEFINE: %{columns} = 15
// RUN: %{adapt} | FileCheck %s --check-prefix=STAYS --implicit-check-not=arith.xori
// REDEFINE: %{columns} = 16
// REDEFINE: %{arch} = haswell
// RUN: %{adapt} | FileCheck %s --check-prefix=STAYS --implicit-check-not=arith.xori
// STAYS: reduce %r2 = 64)

!x = tensor<4x64xi8>
!w = tensor<COLUMNSx64xi8>
!y = tensor<4xCOLUMNSxi32>

func.func @bytes(%x: !x, %w: !w) -> !y {
  %zero = arith.constant 0 : i32
  %y = refold.map_reduce_post (%i = 4, %n = COLUMNS, reduce %k = 64)
      ins(%a = %x[%i, %k] : !x, %b = %w[%n, %k] : !w) {
    %left = arith.EXTEND %a : i8 to i32
    %right = arith.extsi %b : i8 to i32
    %product = arith.muli %left, %right : i32
    refold.yield %product : i32
  } from(%zero : i32) combine(%sum: i32, %term: i32) {
    %next = arith.addi %sum, %term : i32
    refold.yield %next : i32
  } outs([%i, %n] : !y)
  return %y : !y
}
