// RUN: tensor-opt %s --refold-gpu-to-nvvm --split-input-file --verify-diagnostics | FileCheck %s

gpu.module @device {
  // CHECK-LABEL: llvm.func @functions(
  // CHECK-SAME: nvvm.reqntid = array<i32: 64, 1, 1>
  // CHECK: llvm.intr.sqrt
  // CHECK: llvm.intr.maxnum
  // CHECK: llvm.intr.maximum
  // CHECK: llvm.call @__nv_sinf
  // CHECK: llvm.call @__nv_fmodf
  gpu.func @functions(%x: f32) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %0 = math.sqrt %x : f32
    %1 = arith.maxnumf %0, %x : f32
    %2 = arith.maximumf %1, %x : f32
    %3 = math.sin %2 : f32
    %4 = arith.remf %3, %x : f32
    gpu.return
  }

  // CHECK-LABEL: llvm.func @division(
  // CHECK: %[[DIVISOR:.*]] = llvm.select
  // CHECK: llvm.sdiv %{{.*}}, %[[DIVISOR]]
  gpu.func @division(%a: i32, %b: i32) kernel {
    %0 = arith.divsi %a, %b : i32
    gpu.return
  }

  // CHECK-LABEL: llvm.func @registers(
  // CHECK: llvm.alloca
  // CHECK: llvm.br
  gpu.func @registers() kernel {
    cf.br ^next
  ^next:
    %0 = memref.alloca() : memref<4xf32>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @bfloat_mma(
  // CHECK: nvvm.mma.sync {{.*}}multiplicandAPtxType = #nvvm.mma_type<bf16>
  // CHECK-SAME: (i32, i32, f32)
  func.func @bfloat_mma(%a: vector<4x2xbf16>, %b: vector<2x2xbf16>, %c: vector<2x2xf32>) -> vector<2x2xf32> {
    %d = nvgpu.mma.sync(%a, %b, %c) {mmaShape = [16, 8, 16]}
        : (vector<4x2xbf16>, vector<2x2xbf16>, vector<2x2xf32>) -> vector<2x2xf32>
    return %d : vector<2x2xf32>
  }
}

// -----

// CHECK: llvm.mlir.global external @__dynamic_shmem__0() {addr_space = 3 : i32, alignment = 1024 : i64}
gpu.module @device {
  gpu.func @shared() kernel {
    %0 = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    gpu.return
  }
}

// -----

gpu.module @device {
  gpu.func @narrow(%x: f32) kernel {
    // expected-error @below {{a GPU kernel cannot compute in 'f8E3M4'}}
    %0 = arith.truncf %x : f32 to f8E3M4
    gpu.return
  }
}

// -----

gpu.module @device {
  gpu.func @narrow_sums(%a: vector<4x2xbf16>, %b: vector<2x2xbf16>) {
    // expected-error @below {{must sum its products of bf16 in f32}}
    %sums = nvgpu.mma.sync(%a, %b, %b) {mmaShape = [16, 8, 16]}
        : (vector<4x2xbf16>, vector<2x2xbf16>, vector<2x2xbf16>) -> vector<2x2xbf16>
    gpu.return
  }
}
