//===- Passes.td - The GPU back end ------------------------*- tablegen -*-===//

#ifndef REFOLD_TARGET_GPU_PASSES_TD
#define REFOLD_TARGET_GPU_PASSES_TD

include "mlir/Pass/PassBase.td"

//===----------------------------------------------------------------------===//
// From tiles to launches
//===----------------------------------------------------------------------===//

def Explain : Option<"explain", "explain", "bool", "false", "Remark on what will be slow">;

def TrimLoopsPass : Pass<"refold-trim-loops", "::mlir::func::FuncOp"> {
  let summary = "Leave out the first and last blocks that a guard rules out";
  let description = [{
    Solves each comparison of indices in a guard for the loop's offset. A back
    end can then fetch blocks ahead, with no test of whether they are needed.
    Example: test/Target/GPU/trim-loops.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect"];
}

def GpuStageOperandsPass : Pass<"refold-gpu-stage-operands", "::mlir::func::FuncOp"> {
  let summary = "Copy what a contraction reuses into tensors of its task";
  let description = [{
    Works on tiles. A contraction whose operands are too large, or which has
    several reduction axes, first becomes a loop over blocks of terms. A copy
    leaves each loop that does not move it.
    Example: test/Target/GPU/stage-operands.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect"];
}

def GpuLayoutPass : Pass<"refold-gpu-layout", "::mlir::func::FuncOp"> {
  let summary = "Divide each stage among threads, and propagate that thread map";
  let description = [{
    Works on tiles, and on buffers. Contractions take the fragments of the
    matrix unit or a register tile, and their neighbours follow them. Any other
    stage is coalesced. A stage that has a thread map keeps it.
    Example: test/Target/GPU/layout.mlir
  }];
}

def GpuFormKernelsPass : Pass<"refold-gpu-form-kernels", "::mlir::func::FuncOp"> {
  let summary = "Move what the schedule has not seen to the device";
  let description = [{
    Works on buffers. A stage gets a parallel loop, and a nest of scalar loops
    one thread. A kernel loads the scalars that it needs for itself, unless the
    host needs them too, and so has to wait for them.
    Example: test/Target/GPU/form-kernels.mlir
  }];
  let options = [
    Explain,
    Option<"deviceAsserts", "device-asserts", "bool", "false",
           "Check data on the device, where a failure ends the CUDA context">];
  let dependentDialects = ["::mlir::gpu::GPUDialect"];
}

def GpuAlignRowsPass : Pass<"refold-gpu-align-rows", "::mlir::func::FuncOp"> {
  let summary = "Copy a kernel for the calls whose rows are whole vectors";
  let description = [{
    Works on buffers. If a kernel's largest accesses run along rows of a dynamic
    length, the host tests that length, and may launch a copy that knows it to
    be a multiple of 16 bytes. The copy has no thread maps yet.
    Example: test/Target/GPU/align-rows.mlir
  }];
  let dependentDialects = ["::mlir::scf::SCFDialect"];
}

def GpuPlaceBuffersPass : Pass<"refold-gpu-place-buffers", "::mlir::func::FuncOp"> {
  let summary = "Put a task's buffers in registers or shared memory";
  let description = [{
    A buffer goes to registers if all its stages agree on its thread map. The others
    go to shared memory, smallest first, and what does not fit stays global.
    Example: test/Target/GPU/place-buffers.mlir
  }];
  let options = [Explain];
  let dependentDialects = ["::mlir::gpu::GPUDialect"];
}

def GpuSpecializeWarpsPass : Pass<"refold-gpu-specialize-warps", "::mlir::func::FuncOp"> {
  let summary = "Give the tensor copies of a task to warps that only fetch";
  let description = [{
    On a chip with tensor copies, each tile that `wgmma` reads and that is a box
    of an aligned tensor becomes a ring of slots with mbarriers. The other
    fetches stay with the workers, as do all those of a task with a buffer in
    global memory. Example: test/Target/GPU/specialize-warps.mlir
  }];
  let dependentDialects = ["::mlir::gpu::GPUDialect", "::mlir::NVVM::NVVMDialect",
                           "::mlir::scf::SCFDialect"];
}

def GpuSynchronizePass : Pass<"refold-gpu-synchronize", "::mlir::func::FuncOp"> {
  let summary = "Fetch blocks ahead, and place barriers and waits";
  let description = [{
    A loop's copies to shared memory run one or two blocks ahead of their
    readers. Every other hazard between stages gets a barrier.
    Example: test/Target/GPU/synchronize.mlir
  }];
  let dependentDialects = ["::mlir::gpu::GPUDialect", "::mlir::NVVM::NVVMDialect",
                           "::mlir::scf::SCFDialect"];
}

def GpuLaunchPass : Pass<"refold-gpu-launch", "::mlir::func::FuncOp"> {
  let summary = "Lower each parallel loop to a launch of one block for each task";
  let description = [{
    Follows each stage's thread map, with vector accesses, shuffles, `cp.async`,
    tensor copies, `ldmatrix`, `mma.sync` and `wgmma`. Swizzles each tile in
    shared memory.
    Example: test/Target/GPU/launch.mlir
  }];
  let dependentDialects = ["::mlir::gpu::GPUDialect", "::mlir::nvgpu::NVGPUDialect",
                           "::mlir::NVVM::NVVMDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

//===----------------------------------------------------------------------===//
// From launches to LLVM
//===----------------------------------------------------------------------===//

def GpuOutlinePass : Pass<"refold-gpu-outline", "::mlir::ModuleOp"> {
  let summary = "Move the body of each launch into one `gpu.module`";
  let description = [{
    A kernel takes a buffer as its address and the dynamic parts of its layout.
    It may read the function's arguments and constants through the read-only
    cache. Fails unless the grid and the block have one axis, and the block is
    constant. Constants are parameters too, unless
    `refold-rematerialize-cheap-let` has moved them inside.
    Example: test/Target/GPU/outline.mlir
  }];
  let dependentDialects = ["::mlir::gpu::GPUDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect", "::mlir::NVVM::NVVMDialect"];
}

def GpuInterfacePass : Pass<"refold-gpu-interface", "::mlir::ModuleOp"> {
  let summary = "Give the public function the C interface of a GPU kernel";
  let description = [{
    Places buffers in the caller's outputs and scratch memory, as for the CPU.
    Launches, and whatever else touches a buffer, go through the hooks of a
    `RefoldDevice`. Asserts that tensors are aligned and that each grid fits.
    Example: test/Target/GPU/interface.mlir
  }];
  let dependentDialects = ["::refold::RefoldDialect", "::mlir::scf::SCFDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::cf::ControlFlowDialect",
                           "::mlir::bufferization::BufferizationDialect"];
}

def GpuToNvvmPass : Pass<"refold-gpu-to-nvvm", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Lower kernels to the LLVM and NVVM dialects";
  let description = [{
    Needs control flow as branches, and no affine ops or subviews. An integer
    division is never undefined. Only a function that PTX has no exact form for
    calls libdevice. Example: test/Target/GPU/to-nvvm.mlir
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect",
                           "::mlir::ub::UBDialect", "::mlir::vector::VectorDialect"];
}

#endif // REFOLD_TARGET_GPU_PASSES_TD
