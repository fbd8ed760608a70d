// DEFINE: %{arch} = haswell
// DEFINE: %{length} = 65536
// DEFINE: %{map} = arith.subf %e, %mean
// DEFINE: %{term} = product
// DEFINE: %{fuse} = sed -e 's/LENGTH/%{length}/g; s/MAP/%{map}/; s/TERM/%{term}/' %s \
// DEFINE:   | tensor-opt --refold-attach-target=arch=%{arch} --refold-fusion
// RUN: %{fuse} | FileCheck %s --check-prefix=INLINED
// INLINED-COUNT-2: refold.map_reduce_post
// INLINED-NOT: refold.map_reduce_post

// The map stays if it is small, costly or the whole term of a sum, and on a GPU.
// REDEFINE: %{length} = 32768
// RUN: %{fuse} | FileCheck %s --check-prefix=STORED
// REDEFINE: %{length} = 65536
// REDEFINE: %{map} = math.exp %e
// RUN: %{fuse} | FileCheck %s --check-prefix=STORED
// REDEFINE: %{map} = arith.subf %e, %mean
// REDEFINE: %{term} = e
// RUN: %{fuse} | FileCheck %s --check-prefix=STORED
// REDEFINE: %{term} = product
// REDEFINE: %{arch} = sm_80
// RUN: %{fuse} | FileCheck %s --check-prefix=STORED
// STORED-COUNT-3: refold.map_reduce_post

!all = tensor<4xLENGTHxf32>
!rows = tensor<4xf32>

func.func @two_readers(%x: !all, %means: !rows) -> !all {
  %zero = arith.constant 0.0 : f32
  %centred = refold.map_reduce_post (%i = 4, %j = LENGTH)
      ins(%e = %x[%i, %j] : !all, %mean = %means[%i] : !rows) {
    %value = MAP : f32
    refold.yield %value : f32
  } outs([%i, %j] : !all)
  %sums = refold.map_reduce_post (%i = 4, reduce %j = LENGTH) ins(%e = %centred[%i, %j] : !all) {
    %product = arith.mulf %e, %e : f32
    refold.yield %TERM : f32
  } from(%zero : f32) combine(%sum: f32, %term: f32) {
    %next = arith.addf %sum, %term : f32
    refold.yield %next : f32
  } outs([%i] : !rows)
  %y = refold.map_reduce_post (%i = 4, %j = LENGTH)
      ins(%e = %centred[%i, %j] : !all, %sum = %sums[%i] : !rows) {
    %scaled = arith.mulf %e, %sum : f32
    refold.yield %scaled : f32
  } outs([%i, %j] : !all)
  return %y : !all
}
