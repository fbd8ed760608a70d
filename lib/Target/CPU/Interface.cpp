//===- Interface.cpp - refold-cpu-interface: the functions of Abi.h -------===//

#include "refold/Target/Common/Interface.h"
#include "Preparing.h"
#include "Tasks.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Pipelines/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/PassManager.h"
#include "refold/Analysis/Regions.h"
#include "refold/Target/Common/Loops.h"
#include "refold/Target/Common/MemoryPlan.h"

#define GEN_PASS_DEF_CPUINTERFACEPASS
#include "refold/Target/CPU/Passes.h"

using namespace refold;

static void assertAllocated(memref::AllocOp alloc) {
  constexpr StringLiteral message = "no memory for a buffer on the heap";
  ImplicitLocOpBuilder builder(alloc.getLoc(), alloc);
  cf::AssertOp::create(builder, isAddressable(builder, alloc), message);
  builder.setInsertionPointAfter(alloc);
  Value address =
      memref::ExtractAlignedPointerAsIndexOp::create(builder, alloc);
  Value null = arith::ConstantIndexOp::create(builder, 0);
  cf::AssertOp::create(
      builder,
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, address, null),
      message);
}

/// Upstream's deallocation refuses an op whose effects it does not know, unless
/// that is a call. An intrinsic may be called like any declared function.
static void callByName(LLVM::CallIntrinsicOp op, SymbolTable &symbols) {
  IRRewriter rewriter(op);
  auto callee = symbols.lookup<LLVM::LLVMFuncOp>(op.getIntrin());
  if (!callee) {
    OpBuilder detached(op.getContext());
    Type result = op.getNumResults() ? op->getResultTypes()[0]
                                     : LLVM::LLVMVoidType::get(op.getContext());
    callee = LLVM::LLVMFuncOp::create(
        detached, op.getLoc(), op.getIntrin(),
        LLVM::LLVMFunctionType::get(result,
                                    llvm::to_vector(op.getArgs().getTypes())));
    symbols.insert(callee);
  }
  rewriter.replaceOpWithNewOp<LLVM::CallOp>(op, callee, op.getArgs());
}

/// The loops that could be functions, if `entry` has many. Upstream's lowering
/// and LLVM both take a time that is quadratic in the loops of a function.
static SmallVector<scf::ForOp> findSurplusLoops(func::FuncOp entry) {
  constexpr size_t mostLoops = 32;
  auto loops =
      llvm::filter_to_vector(entry.getOps<scf::ForOp>(), [&](scf::ForOp loop) {
        return loop.getNumResults() == 0 &&
               !anyOp(
                   loop,
                   llvm::IsaPred<cf::AssertOp, memref::AllocOp, LLVM::CallOp>);
      });
  if (loops.size() <= mostLoops)
    loops.clear();
  return llvm::to_vector(loops);
}

namespace {
struct CpuInterface : refold::impl::CpuInterfacePassBase<CpuInterface> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<func::FuncOp> entry = findEntry(module);
    if (failed(entry))
      return signalPassFailure();
    SmallVector<std::pair<func::FuncOp, StringRef>> parts{{*entry, "refold"}};
    if (auto preparation = Preparation::find(*entry);
        preparation && preparation->prune()) {
      if (failed(cpu::joinPrepared(*entry, *preparation)))
        return signalPassFailure();
      parts.emplace_back(preparation->getFunction(), "refold_prepare");
    }

    SymbolTable symbols(module);
    LLVMTypeConverter types(&getContext());
    SharedCode tasks;
    for (auto [function, prefix] : parts) {
      if (failed(
              createInterface(function, Lent::Threads, types, symbols, prefix)))
        return signalPassFailure();
      function.walk([&](LoopOp loop) {
        cpu::lowerToTasks(loop, function.getArguments().back(), types, symbols,
                          tasks);
      });
      for (scf::ForOp loop : findSurplusLoops(function))
        cpu::outlineLoop(loop, types, symbols, tasks);
    }

    // What the plan could not place comes from the heap.
    if (!anyOp(module, llvm::IsaPred<memref::AllocOp>))
      return;
    for (func::FuncOp function : llvm::make_first_range(parts))
      function.walk(assertAllocated);
    module.walk([&](LLVM::CallIntrinsicOp op) { callByName(op, symbols); });
    OpPassManager freeing(ModuleOp::getOperationName());
    bufferization::buildBufferDeallocationPipeline(freeing, {});
    if (failed(runPipeline(freeing, module)))
      signalPassFailure();
  }
};
} // namespace
