// DEFINE: %{attach} = tensor-opt %s --mlir-print-local-scope --refold-attach-target

// RUN: %{attach}=arch=x86-64 | FileCheck %s -DBITS=128 -DREGISTERS=16
// RUN: %{attach}=arch=haswell | FileCheck %s -DBITS=256 -DREGISTERS=16
// RUN: %{attach}=arch=znver4 | FileCheck %s -DBITS=512 -DREGISTERS=32
// RUN: %{attach}=arch=neoverse-n1 | FileCheck %s -DBITS=128 -DREGISTERS=32
// RUN: %{attach}=arch=sm_80 | FileCheck %s -DBITS=1024 -DREGISTERS=255
// CHECK: refold.target = #refold.target<vector_bits = [[BITS]], vector_registers = [[REGISTERS]],

// A limit that is given overrides the processor's, and leaves the others.
// RUN: %{attach}='arch=haswell vector-bits=64' | FileCheck %s -DBITS=64 -DREGISTERS=16
// RUN: %{attach}='vector-bits=1024 vector-registers=9 l1-bytes=10 l2-bytes=11 cores=12 block=0 dot-terms=2' \
// RUN:   | FileCheck %s --check-prefix=ALL
// ALL: <vector_bits = 1024, vector_registers = 9, l1_bytes = 10, l2_bytes = 11, cores = 12, block = 0, dot_terms = 2,

// RUN: %{attach}=arch=znver4 | FileCheck %s --check-prefix=PAIRS
// RUN: %{attach}=arch=skylake-avx512 | FileCheck %s --check-prefix=NO-PAIRS
// PAIRS: block = 64, dot_terms = 2, chip = "avx512bf16">
// NO-PAIRS: block = 64, chip = "avx512f">

// A GPU's row serves the later archs too, up to the next row.
// RUN: %{attach}=arch=sm_89 | FileCheck %s --check-prefix=GPU -DCORES=108 -DROW=sm_80
// RUN: %{attach}=arch=sm_90a | FileCheck %s --check-prefix=GPU -DCORES=132 -DROW=sm_90a
// RUN: %{attach}=arch=sm_100a | FileCheck %s --check-prefix=GPU -DCORES=132 -DROW=sm_90
// RUN: %{attach}=arch=sm_120 | FileCheck %s --check-prefix=GPU -DCORES=132 -DROW=sm_90
// GPU: cores = [[CORES]], block = 64, warps = 8, chip = "[[ROW]]">

// The last target holds.
// RUN: %{attach}=arch=znver4 --refold-attach-target=arch=haswell | FileCheck %s -DBITS=256 -DREGISTERS=16

// RUN: not %{attach}=arch=abacus 2>&1 | FileCheck %s --check-prefix=ARCH
// ARCH: error: the arch 'abacus' is no processor
// RUN: not %{attach}=vector-bits=96 2>&1 | FileCheck %s --check-prefix=LIMIT
// LIMIT: error: the vector bits must be a power of two from 64 to 2048, not 96
