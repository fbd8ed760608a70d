// DEFINE: %{tune} = env REFOLD_CACHE_DIR=%t.cache tensor-opt %s --refold-import \
// DEFINE:   --refold-attach-target --refold-autotune=mode=timing
// RUN: rm -rf %t.cache
// RUN: %{tune} -o %t.first 2>&1 | FileCheck %s --check-prefix=TIMED
// RUN: %{tune} -o %t.second 2>&1 | FileCheck %s --check-prefix=CACHED
// RUN: diff %t.first %t.second

// A choice serves every layout, and whatever a GPU knows of its strides.
// RUN: sed 's/%x: tensor<4096xf32>/& {bufferization.buffer_layout = strided<[8]>, refold.stride_multiple = 4}/' %s \
// RUN:   | env REFOLD_CACHE_DIR=%t.cache tensor-opt --refold-import --refold-attach-target \
// RUN:     --refold-autotune=mode=timing 2>&1 | FileCheck %s --check-prefixes=CACHED,STRIDED

// RUN: not %{mlir-opt-with-plugin} %s 2>&1 \
// RUN:   --pass-pipeline='builtin.module(refold-import,refold-autotune{mode=timing})' \
// RUN:   | FileCheck %s --check-prefix=PLUGIN

// TIMED: autotune: tiles: timed {{[1-9]}}
// CACHED: autotune: tiles: from the cache
// STRIDED: refold.stride_multiple
// PLUGIN: autotune cannot time this program: this tool runs no code

func.func @f(%x: tensor<4096xf32>) -> tensor<4096xf32> {
  %y = math.exp %x : tensor<4096xf32>
  return %y : tensor<4096xf32>
}
