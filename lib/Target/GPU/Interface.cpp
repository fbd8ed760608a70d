//===- Interface.cpp - refold-gpu-interface: the functions of Abi.h -------===//

#include "refold/Target/Common/Interface.h"
#include "Hooks.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Pipelines/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/PassManager.h"
#include "refold/Analysis/Regions.h"
#include "refold/Target/Common/Loops.h"
#include "refold/Target/Common/Structs.h"
#include "llvm/Support/FormatVariadic.h"

#define GEN_PASS_DEF_GPUINTERFACEPASS
#include "refold/Target/GPU/Passes.h"

using namespace refold;

/// The host's stack is out of a kernel's reach.
static void moveOffStack(memref::AllocaOp op) {
  IRRewriter(op).replaceOpWithNewOp<memref::AllocOp>(op, op.getType(),
                                                     op.getDynamicSizes());
}

static void assertGridFits(gpu::LaunchFuncOp launch) {
  ImplicitLocOpBuilder builder(launch.getLoc(), launch);
  cf::AssertOp::create(
      builder,
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ule,
                            launch.getGridSizeX(),
                            arith::ConstantIndexOp::create(builder, INT32_MAX)),
      llvm::formatv("the tensors need more than the {0} blocks that a grid "
                    "can hold",
                    INT32_MAX)
          .str());
}

/// A misaligned access would cost the process its CUDA context. `type` is what
/// `run` had before it got its interface.
static void assertAligned(func::FuncOp run, FunctionType type,
                          const LLVMTypeConverter &types) {
  constexpr int64_t alignment = 16;
  Structs abi{ImplicitLocOpBuilder::atBlockBegin(run.getLoc(), &run.front()),
              types};
  ImplicitLocOpBuilder &builder = abi.builder;
  auto check = [&](Value data, const Twine &name) {
    Value excess = arith::AndIOp::create(
        builder, LLVM::PtrToIntOp::create(builder, builder.getI64Type(), data),
        arith::ConstantIntOp::create(builder, alignment - 1, 64));
    cf::AssertOp::create(
        builder,
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, excess,
                              arith::ConstantIntOp::create(builder, 0, 64)),
        (name + " is not aligned to " + Twine(alignment) + " bytes").str());
  };
  auto checkAll = [&](Value tensors, TypeRange declared, const Twine &noun) {
    for (auto [number, tensor] : llvm::enumerate(declared))
      if (isa<MemRefType>(tensor))
        check(abi.field(tensors, number, Structs::Data), noun + Twine(number));
  };
  checkAll(run.getArgument(0), type.getInputs(), "input ");
  checkAll(run.getArgument(1), type.getResults(), "output ");
  check(run.getArgument(2), "the scratch memory");
}

namespace {
struct GpuInterface : refold::impl::GpuInterfacePassBase<GpuInterface> {
  void runOnOperation() override {
    if (failed(lower(getOperation())))
      signalPassFailure();
  }

  LogicalResult lower(ModuleOp module) {
    FailureOr<func::FuncOp> run = findEntry(module);
    if (failed(run))
      return failure();
    run->walk(moveOffStack);
    run->walk(assertGridFits);

    FunctionType type = run->getFunctionType();
    SymbolTable symbols(module);
    LLVMTypeConverter types(&getContext());
    FailureOr<func::FuncOp> plan =
        createInterface(*run, Lent::Device, types, symbols);
    if (failed(plan) ||
        failed(lowerDeviceAccesses(*run, run->getArgument(3), types)) ||
        failed(lowerDeviceAccesses(*plan, plan->getArgument(2), types)))
      return failure();
    assertAligned(*run, type, types);

    if (!anyOp(module, llvm::IsaPred<memref::AllocOp>))
      return success();
    OpPassManager freeing(ModuleOp::getOperationName());
    bufferization::buildBufferDeallocationPipeline(freeing, {});
    if (failed(runPipeline(freeing, module)))
      return failure();
    lowerDeviceAllocations(*run, run->getArgument(3), types);
    return success();
  }
};
} // namespace
