//===- Outline.cpp - refold-gpu-outline -----------------------------------===//

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"
#include "refold/Target/Common/SharedCode.h"

#define GEN_PASS_DEF_GPUOUTLINEPASS
#include "refold/Target/GPU/Passes.h"

using namespace mlir;

/// The hooks of a device cannot copy within it, so a kernel does that.
static void launchCopy(memref::CopyOp copy) {
  constexpr int64_t threads = 256;
  ImplicitLocOpBuilder builder(copy.getLoc(), copy);
  SmallVector<OpFoldResult> sizes =
      memref::getMixedSizes(builder, copy.getLoc(), copy.getSource());
  SmallVector<Value> extents;
  Value one, block, count;
  // The host and the kernel each have their own constants.
  auto createCounts = [&] {
    extents = getValueOrCreateConstantIndexOp(builder, copy.getLoc(), sizes);
    block = arith::ConstantIndexOp::create(builder, threads);
    count = one = arith::ConstantIndexOp::create(builder, 1);
    for (Value extent : extents)
      count = builder.createOrFold<arith::MulIOp>(count, extent);
  };
  createCounts();
  auto launch = gpu::LaunchOp::create(
      builder, builder.createOrFold<arith::CeilDivUIOp>(count, block), one, one,
      block, one, one);

  builder.setInsertionPointToStart(&launch.getBody().front());
  createCounts();
  Value rest = arith::AddIOp::create(
      builder, arith::MulIOp::create(builder, launch.getBlockIds().x, block),
      launch.getThreadIds().x);
  auto inBounds = scf::IfOp::create(
      builder,
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, rest, count));
  gpu::TerminatorOp::create(builder);

  builder.setInsertionPointToStart(inBounds.thenBlock());
  SmallVector<Value> indices(extents.size());
  for (auto [index, extent] : llvm::reverse(llvm::zip(indices, extents))) {
    index = arith::RemUIOp::create(builder, rest, extent);
    rest = arith::DivUIOp::create(builder, rest, extent);
  }
  memref::StoreOp::create(
      builder, memref::LoadOp::create(builder, copy.getSource(), indices),
      copy.getTarget(), indices);
  copy.erase();
}

static LogicalResult checkLaunch(gpu::LaunchOp launch) {
  if (!llvm::all_of(ValueRange{launch.getGridSizeY(), launch.getGridSizeZ(),
                               launch.getBlockSizeY(), launch.getBlockSizeZ()},
                    isOneInteger))
    return launch.emitOpError("must have a grid and a block of one axis");
  if (getConstantIntValue(launch.getBlockSizeX()).value_or(0) < 1)
    return launch.emitOpError("must have a constant number of threads");
  WalkResult walk = launch.walk([](Operation *op) -> WalkResult {
    if (isa<memref::AllocOp, memref::CopyOp>(op))
      return op->emitOpError("cannot run on a GPU");
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

/// Whether `buffer` views an argument or a constant, which nothing writes.
static bool isReadOnly(Value buffer) {
  while (auto view = buffer.getDefiningOp<ViewLikeOpInterface>())
    buffer = view.getViewSource();
  if (auto get = buffer.getDefiningOp<memref::GetGlobalOp>())
    return SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
               get, get.getNameAttr())
        .getConstant();
  auto argument = dyn_cast<BlockArgument>(buffer);
  return argument && isa<func::FuncOp>(argument.getOwner()->getParentOp());
}

/// Takes `buffer` apart before `launch`, and puts it together again inside. The
/// static parts of its layout then reach the kernel as constants.
static void passInParts(Value buffer, gpu::LaunchOp launch) {
  auto type = cast<MemRefType>(buffer.getType());
  ImplicitLocOpBuilder builder(launch.getLoc(), launch);
  auto parts = memref::ExtractStridedMetadataOp::create(builder, buffer);
  builder.setInsertionPointToStart(&launch.getBody().front());
  Value whole = memref::ReinterpretCastOp::create(
      builder, type, parts.getBaseBuffer(), parts.getConstifiedMixedOffset(),
      parts.getConstifiedMixedSizes(), parts.getConstifiedMixedStrides());
  replaceAllUsesInRegionWith(buffer, whole, launch.getBody());
}

/// Leaves `launch` capturing only scalars, tensor maps, and memrefs of rank 0.
static void reduceCaptures(gpu::LaunchOp launch) {
  launch.walk([&](memref::GetGlobalOp op) { op->moveBefore(launch); });
  llvm::SetVector<Value> captured;
  getUsedValuesDefinedAbove(launch.getBody(), captured);
  for (Value value : captured)
    if (isa<MemRefType>(value.getType()))
      passInParts(value, launch);
}

/// Gives the host a copy of `value`, with all that it is computed from. Null if
/// that is more than arithmetic.
static Value copyToHost(Value value, gpu::LaunchOp launch, IRMapping &copies) {
  if (!launch.getBody().isAncestor(value.getParentRegion()))
    return value;
  if (Value known = copies.lookupOrNull(value))
    return known;
  Operation *op = value.getDefiningOp();
  if (!op || !(isPure(op) || isa<nvgpu::TmaCreateDescriptorOp>(op)) ||
      !llvm::all_of(op->getOperands(), [&](Value operand) {
        return bool(copyToHost(operand, launch, copies));
      }))
    return nullptr;
  OpBuilder(launch).clone(*op, copies);
  return copies.lookup(value);
}

/// The host makes the tensor maps. `buffers` receives the memory behind them,
/// which the launch has to name if that is to stay alive while it runs.
static LogicalResult hoistTensorMaps(gpu::LaunchOp launch,
                                     SmallVectorImpl<Value> &buffers) {
  IRMapping copies;
  WalkResult walk = launch.walk([&](nvgpu::TmaCreateDescriptorOp op) {
    auto ranked = op.getTensor().getDefiningOp<memref::CastOp>();
    Value map = copyToHost(op, launch, copies);
    if (!map || !ranked)
      return WalkResult(op.emitOpError(
          "must describe a ranked tensor that is known before its launch"));
    OpBuilder host(launch);
    buffers.push_back(
        memref::ExtractStridedMetadataOp::create(
            host, op.getLoc(), copies.lookupOrDefault(ranked.getSource()))
            .getBaseBuffer());
    op.replaceAllUsesWith(map);
    op.erase();
    return WalkResult::advance();
  });
  IRRewriter rewriter(launch);
  if (!buffers.empty())
    (void)runRegionDCE(rewriter, launch.getBody());
  return failure(walk.wasInterrupted());
}

static LogicalResult outline(gpu::LaunchOp launch, StringRef name,
                             SymbolTable &device, refold::SharedCode &known) {
  if (failed(checkLaunch(launch)))
    return failure();
  SmallVector<Value> operands;
  if (failed(hoistTensorMaps(launch, operands)))
    return failure();
  reduceCaptures(launch);
  gpu::GPUFuncOp kernel = outlineKernelFunc(launch, name, operands);
  device.insert(kernel);

  OpBuilder builder(launch);
  for (auto [number, operand] : llvm::enumerate(operands))
    if (isa<MemRefType>(operand.getType()) && isReadOnly(operand))
      for (StringRef promise : {LLVM::LLVMDialect::getNoAliasAttrName(),
                                LLVM::LLVMDialect::getReadonlyAttrName()})
        kernel.setArgAttr(number, promise, builder.getUnitAttr());
  kernel = cast<gpu::GPUFuncOp>(*known.share(kernel, device));
  kernel.walk([&](func::CallOp call) {
    if (!device.lookup(call.getCallee()))
      device.insert(
          SymbolTable::lookupNearestSymbolFrom(launch, call.getCalleeAttr())
              ->clone());
  });
  gpu::LaunchFuncOp::create(builder, launch.getLoc(), kernel,
                            launch.getGridSizeOperandValues(),
                            launch.getBlockSizeOperandValues(),
                            launch.getDynamicSharedMemorySize(), operands);
  return success();
}

namespace {
struct GpuOutline : refold::impl::GpuOutlinePassBase<GpuOutline> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    module.walk([](memref::CopyOp copy) {
      if (!copy->getParentOfType<gpu::LaunchOp>() &&
          llvm::all_of(copy.getOperandTypes(), llvm::IsaPred<MemRefType>))
        launchCopy(copy);
    });
    SmallVector<gpu::LaunchOp> launches;
    module.walk([&](gpu::LaunchOp launch) { launches.push_back(launch); });

    OpBuilder builder(module.getContext());
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                    builder.getUnitAttr());
    auto code = gpu::GPUModuleOp::create(builder, module.getLoc(), "device");
    SymbolTable(module).insert(code);
    SymbolTable device(code);
    refold::SharedCode known;
    for (auto [number, launch] : llvm::enumerate(launches)) {
      // Upstream would give the block's index an empty range.
      if (!isZeroInteger(launch.getGridSizeX()) &&
          failed(outline(launch, "kernel" + std::to_string(number), device,
                         known)))
        return signalPassFailure();
      launch.erase();
    }
  }
};
} // namespace
