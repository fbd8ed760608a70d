// DEFINE: %{tier} = tensor-opt %S/../Inputs/logsumexp.mlir --refold-import --refold-tier

// RUN: %{tier}='profile=balanced online-softmax-block=64 require=online-softmax,float-algebra' \
// RUN:   2>&1 | FileCheck %s --check-prefix=FIRES --implicit-check-not=remark
// FIRES: refold.loop

// RUN: not %{tier}='profile=balanced online-softmax-block=256 require=float-algebra,online-softmax' \
// RUN:   2>&1 | FileCheck %s --check-prefix=MISSES
// MISSES: error: online-softmax is required, but did not fire
// MISSES: logsumexp.mlir:4:10: note: its 256 terms fit in one block of 256

// RUN: not tensor-opt %s --refold-tier='profile=balanced require=online-softmax' \
// RUN:   2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: error: online-softmax is required, but did not fire: nothing resembles its pattern

// RUN: not %{tier}=require=online-softmax 2>&1 | FileCheck %s --check-prefix=OFF
// OFF: error: online-softmax is required, but is not enabled

// RUN: not %{tier}='profile=balanced require=flash' 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: require names 'flash', but the members are {{.*}}online-softmax, {{.*}}float-algebra
