//===- LaunchPass.cpp - refold-gpu-launch: a parallel loop as a grid ------===//

#include "TensorCopy.h"
#include "ThreadValues.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/RegionUtils.h"
#include "refold/Analysis/Cost.h"
#include "refold/Target/Common/Loops.h"

#define GEN_PASS_DEF_GPULAUNCHPASS
#include "refold/Target/GPU/Passes.h"

using namespace refold;
using namespace refold::simt;

/// With buffers in global memory, a block takes task after task, so that their
/// size does not grow with the number of tasks.
constexpr int64_t blocksInCore = 4;
constexpr int64_t rowsTogether = 8;

static WalkResult checkSupported(Operation *op) {
  if (isa<memref::AllocOp>(op) &&
      llvm::any_of(op->getUsers(),
                   std::mem_fn(&Operation::hasTrait<OpTrait::IsTerminator>)))
    return op->emitOpError(
        "cannot be carried by a loop or a branch of a GPU task");
  if (isa<StageOp, memref::AllocOp, memref::AllocaOp, memref::LoadOp,
          memref::StoreOp, gpu::BarrierOp, gpu::ShuffleOp>(op) ||
      isa_and_nonnull<NVVM::NVVMDialect>(op->getDialect()) ||
      op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
      isMemoryEffectFree(op))
    return WalkResult::advance();
  return op->emitOpError("cannot run in a parallel loop on a GPU");
}

namespace {
class Launch {
public:
  explicit Launch(LoopOp kernel)
      : kernel(kernel), host(kernel.getLoc(), kernel), grid(host, kernel),
        tasks(grid.total), blocks(tasks) {}

  LogicalResult lower() {
    if (failed(checkScheduled(kernel)) ||
        kernel.walk(checkSupported).wasInterrupted())
      return failure();
    kernel.getRegion().walk([&](LoopOp) { folds = true; });

    KernelUses uses(kernel);
    int64_t threads = 1;
    if (!uses.stages.empty())
      threads <<= uses.stages.begin()->second.schedule.getThreads().size();
    SmallVector<std::pair<TensorCopy, Value>> copies;
    if (failed(findTensorCopies(uses, copies)))
      return failure();
    ThreadBlock block(uses, threads);
    for (memref::AllocOp alloc : uses.allocs)
      if (spaceOf(alloc) == Space::Global && failed(placeInGlobal(alloc)))
        return failure();
    storeFromOneThread(block);
    for (const auto &[copy, barrier] : copies)
      copy.lower(block, barrier);
    lowerStages(kernel, block);
    for (memref::AllocOp alloc : uses.allocs)
      alloc.erase();
    kernel.getRegion().walk(lowerInOrder);
    if (!copies.empty()) {
      leaveFetchersOutOfBarriers(threads);
      threads += 1 << groupBits;
    }
    createLaunch(threads, block.getSharedBytes());
    return success();
  }

private:
  /// Finds each with its mbarrier.
  LogicalResult
  findTensorCopies(const KernelUses &uses,
                   SmallVectorImpl<std::pair<TensorCopy, Value>> &copies) {
    WalkResult walk = kernel.walk([&](StageOp op) -> WalkResult {
      Value barrier = findCopyBarrier(op);
      if (!barrier)
        return WalkResult::advance();
      std::optional<TensorCopy> copy = TensorCopy::match(op, uses);
      if (!copy)
        return op.emitOpError("follows an expect_tx, but is no tensor copy");
      copies.emplace_back(*copy, barrier);
      return WalkResult::advance();
    });
    return failure(walk.wasInterrupted());
  }

  /// Once the warps have their roles, only the workers meet.
  void leaveFetchersOutOfBarriers(int64_t workers) {
    kernel.walk([&](gpu::BarrierOp barrier) {
      if (barrier->getParentOp() == kernel)
        return;
      ImplicitLocOpBuilder at(barrier.getLoc(), barrier);
      NVVM::BarrierOp::create(at, TypeRange(), createInt(at, 1),
                              createInt(at, workers), /*reductionOp=*/nullptr,
                              /*reductionPredicate=*/nullptr);
      barrier.erase();
    });
  }

  /// All threads would make a store that is in no stage.
  void storeFromOneThread(const ThreadBlock &block) {
    SmallVector<memref::StoreOp> stores;
    kernel.walk([&](memref::StoreOp store) {
      if (spaceOf(store.getMemRef()) != Space::Registers)
        stores.push_back(store);
    });
    for (memref::StoreOp store : stores) {
      ImplicitLocOpBuilder at(store.getLoc(), store);
      createIf(at, block.isFirst(at, /*bits=*/-1), [&] { at.clone(*store); });
      store.erase();
    }
  }

  /// Gives each block a piece of one buffer of the host's.
  LogicalResult placeInGlobal(memref::AllocOp alloc) {
    IRRewriter rewriter(alloc.getContext());
    Value bytes =
        createIndexConstant(host, bytesOf(alloc.getType().getElementType()));
    for (OpFoldResult extent : alloc.getMixedSizes()) {
      std::optional<int64_t> bound = boundOf(extent);
      Value size =
          bound ? createIndexConstant(host, *bound) : cast<Value>(extent);
      if (kernel.getRegion().isAncestor(size.getParentRegion()) &&
          (isa<BlockArgument>(size) ||
           failed(moveValueDefinitions(rewriter, size, kernel))))
        return alloc.emitError("on a GPU, the size of a task's buffer must be "
                               "known before the task starts");
      bytes = host.createOrFold<arith::MulIOp>(bytes, size);
    }
    bytes = host.createOrFold<arith::AndIOp>(
        host.createOrFold<arith::AddIOp>(
            bytes, createIndexConstant(host, vectorBytes - 1)),
        createIndexConstant(host, -vectorBytes));
    if (blocks == tasks)
      blocks = host.createOrFold<arith::MinSIOp>(
          tasks,
          createIndexConstant(host, blocksInCore *
                                        TargetAttr::lookUp(kernel).getCores()));
    Value all = memref::AllocOp::create(
        host, MemRefType::get(ShapedType::kDynamic, host.getI8Type()),
        host.createOrFold<arith::MulIOp>(bytes, blocks));
    ImplicitLocOpBuilder at(alloc.getLoc(), alloc);
    Value offset = arith::MulIOp::create(
        at, bytes, gpu::BlockIdOp::create(at, gpu::Dimension::x));
    alloc.replaceAllUsesWith(memref::ViewOp::create(at, alloc.getType(), all,
                                                    offset,
                                                    alloc.getDynamicSizes())
                                 .getResult());
    return success();
  }

  void createLaunch(int64_t threads, int64_t sharedBytes) {
    Value one = createIndexConstant(host, 1);
    auto launch = gpu::LaunchOp::create(host, blocks, one, one,
                                        createIndexConstant(host, threads), one,
                                        one, createInt(host, sharedBytes));
    auto device = ImplicitLocOpBuilder::atBlockBegin(host.getLoc(),
                                                     &launch.getBody().front());
    device.setInsertionPoint(gpu::TerminatorOp::create(device));
    for (auto registers :
         llvm::to_vector(kernel.getBody()->getOps<memref::AllocaOp>()))
      registers->moveBefore(&*device.getInsertionPoint());

    Value task = launch.getBlockIds().x;
    if (!isEqualConstantIntOrValue(blocks, tasks)) {
      auto loop = scf::ForOp::create(device, task, tasks, blocks);
      task = loop.getInductionVar();
      device.setInsertionPointToStart(loop.getBody());
      // The task before must be done with the block's buffers.
      NVVM::CpAsyncCommitGroupOp::create(device);
      NVVM::CpAsyncWaitGroupOp::create(device, 0);
      gpu::BarrierOp::create(device);
    }
    // Under a causal mask the last tasks are the longest, so they start first.
    task = arith::SubIOp::create(
        device, device.createOrFold<arith::SubIOp>(tasks, one), task);
    if (kernel.getRank() > 1 && folds)
      task =
          interleaveRows(device, task, tasks, grid.counts.back(), rowsTogether);
    inlineBlock(device, kernel, grid.offsetsOf(device, task));
    kernel.erase();
  }

  LoopOp kernel;
  ImplicitLocOpBuilder host;
  BlockGrid grid;
  /// Whether a task loops over blocks.
  bool folds = false;
  /// There is a block for each task, unless a buffer is in global memory.
  Value tasks, blocks;
};

struct GpuLaunch : refold::impl::GpuLaunchPassBase<GpuLaunch> {
  void runOnOperation() override {
    for (LoopOp kernel : findKernels(getOperation()))
      if (failed(Launch(kernel).lower()))
        return signalPassFailure();
  }
};
} // namespace
