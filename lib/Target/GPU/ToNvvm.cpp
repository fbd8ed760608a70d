//===- ToNvvm.cpp - refold-gpu-to-nvvm ------------------------------------===//

#include "GroupProduct.h"
#include "Parameters.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "refold/Analysis/Regions.h"
#include "refold/Target/Common/Arithmetic.h"
#include "llvm/TargetParser/Triple.h"

#define GEN_PASS_DEF_GPUTONVVMPASS
#include "refold/Target/GPU/Passes.h"

using namespace mlir;

/// LLVM makes registers only of an allocation in the entry block.
static void hoistToEntry(memref::AllocaOp op) {
  Block &entry = op->getParentRegion()->front();
  if (op->getNumOperands() == 0)
    op->moveBefore(&entry, entry.begin());
}

static WalkResult checkSums(nvgpu::MmaSyncOp op) {
  if (op.getMatrixA().getType().getElementType().isBF16() &&
      !op.getMatrixC().getType().getElementType().isF32())
    return op.emitOpError("must sum its products of bf16 in f32");
  return WalkResult::advance();
}

/// The copy engine then reads each map where the launch has put it. `type` is
/// what the kernel had before its conversion.
static void passTensorMapsByValue(LLVM::LLVMFuncOp kernel, FunctionType type) {
  Builder builder(kernel);
  for (auto [number, input] : llvm::enumerate(type.getInputs())) {
    if (!isa<nvgpu::TensorMapDescriptorType>(input))
      continue;
    kernel.setArgAttr(
        number, LLVM::LLVMDialect::getByValAttrName(),
        TypeAttr::get(refold::simt::tensorMapType(kernel.getContext())));
    kernel.setArgAttr(
        number, LLVM::LLVMDialect::getAlignAttrName(),
        builder.getI64IntegerAttr(refold::simt::tensorMapAlignment));
    kernel.setArgAttr(number, NVVM::NVVMDialect::getGridConstantAttrName(),
                      builder.getUnitAttr());
  }
}

/// Warps can only trade registers if the kernel says how many they start with.
/// That is the mean of what one group keeps and what the others get.
static void limitRegisters(LLVM::LLVMFuncOp kernel) {
  int64_t kept = 0, given = 0;
  kernel.walk([&](NVVM::SetMaxRegisterOp op) {
    (op.getAction() == NVVM::SetMaxRegisterAction::decrease ? kept : given) =
        op.getRegCount();
  });
  auto threads = kernel->getAttrOfType<DenseI32ArrayAttr>(
      NVVM::NVVMDialect::getReqntidAttrName());
  if (!kept || !threads)
    return;
  int64_t groups = std::max(1, threads[0] >> refold::simt::groupBits);
  kernel->setAttr(NVVM::NVVMDialect::getMaxnregAttrName(),
                  Builder(kernel).getI32IntegerAttr(llvm::alignTo(
                      (kept + (given * (groups - 1))) / groups, 8)));
}

/// Unless it is told that one task in a core will do, ptxas spills a few values
/// to fit in more.
static void allowAllRegisters(gpu::GPUFuncOp kernel) {
  if (!refold::anyOp(kernel, llvm::IsaPred<NVVM::SetMaxRegisterOp>))
    kernel->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                    Builder(kernel).getI32IntegerAttr(1));
}

namespace {
/// Upstream lowers no `mma` of bf16. Each register holds a pair, as an `i32`.
struct LowerBFloatMma : ConvertOpToLLVMPattern<nvgpu::MmaSyncOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(nvgpu::MmaSyncOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if (!op.getMatrixA().getType().getElementType().isBF16())
      return rewriter.notifyMatchFailure(op, "upstream lowers this type");
    ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
    auto getRegisters = [&](Value rows) {
      int64_t count =
          cast<LLVM::LLVMArrayType>(rows.getType()).getNumElements();
      return llvm::map_to_vector(llvm::seq(count), [&](int64_t row) -> Value {
        return LLVM::BitcastOp::create(
            builder, builder.getI32Type(),
            LLVM::ExtractValueOp::create(builder, rows, row));
      });
    };
    SmallVector<Value> a = getRegisters(adaptor.getMatrixA()),
                       b = getRegisters(adaptor.getMatrixB());
    SmallVector<Value> sums;
    for (int64_t row : {0, 1})
      for (int64_t column : {0, 1})
        sums.push_back(vector::ExtractOp::create(builder, op.getMatrixC(),
                                                 ArrayRef{row, column}));
    Value product = NVVM::MmaOp::create(
        builder,
        LLVM::LLVMStructType::getLiteral(
            getContext(), llvm::to_vector(ValueRange(sums).getTypes())),
        a, b, sums, op.getMmaShapeAsArray(), /*b1Op=*/std::nullopt,
        /*intOverflow=*/std::nullopt,
        std::array{NVVM::MMATypes::bf16, NVVM::MMATypes::bf16},
        std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
    for (auto [number, sum] : llvm::enumerate(sums))
      sum = LLVM::ExtractValueOp::create(builder, product, number);
    rewriter.replaceOpWithNewOp<vector::FromElementsOp>(op, op.getType(), sums);
    return success();
  }
};
} // namespace

template <typename... Ops>
static void erasePatternsOf(RewritePatternSet &patterns) {
  llvm::erase_if(patterns.getNativePatterns(), [](const auto &pattern) {
    std::optional<OperationName> root = pattern->getRootKind();
    return root && ((root->getTypeID() == TypeID::get<Ops>()) || ...);
  });
}

static RewritePatternSet collectPatterns(LLVMTypeConverter &types) {
  // Upstream calls libdevice even for what PTX does exactly by itself.
  RewritePatternSet patterns(&types.getContext());
  populateGpuToNVVMConversionPatterns(types, patterns, /*benefit=*/10);
  erasePatternsOf<arith::MaxNumFOp, arith::MinNumFOp, math::AbsFOp,
                  math::AbsIOp, math::CeilOp, math::CopySignOp, math::FloorOp,
                  math::FmaOp, math::IsFiniteOp, math::IsInfOp, math::IsNaNOp,
                  math::RoundEvenOp, math::RoundOp, math::RsqrtOp, math::SqrtOp,
                  math::TruncOp>(patterns);

  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  vector::populateVectorBitCastLoweringPatterns(patterns);
  vector::populateVectorBroadcastLoweringPatterns(patterns);
  vector::populateVectorFromElementsUnrollPatterns(patterns);
  vector::populateVectorShapeCastLoweringPatterns(patterns);

  arith::populateArithToLLVMConversionPatterns(types, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  index::populateIndexToLLVMConversionPatterns(types, patterns);
  ub::populateUBToLLVMConversionPatterns(types, patterns);
  populateComplexToLLVMConversionPatterns(types, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(types, patterns);
  populateFuncToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  populateNVGPUToNVVMConversionPatterns(types, patterns);
  populateNVVMToLLVMConversionPatterns(patterns);
  populateVectorToLLVMConversionPatterns(types, patterns);
  patterns.add<LowerBFloatMma>(types, /*benefit=*/2);
  return patterns;
}

static LogicalResult convert(gpu::GPUModuleOp module) {
  MLIRContext *context = module.getContext();
  LowerToLLVMOptions options(context);
  options.useBarePtrCallConv = true;
  LLVMTypeConverter types(context, options);
  configureGpuToNVVMTypeConverter(types);
  types.addConversion([&](nvgpu::DeviceAsyncTokenType) {
    return IntegerType::get(context, 32);
  });
  types.addConversion([&](nvgpu::TensorMapDescriptorType) {
    return LLVM::LLVMPointerType::get(context);
  });

  LLVMConversionTarget target(*context);
  target.addDynamicallyLegalDialect<NVVM::NVVMDialect>([](Operation *op) {
    auto assembly = dyn_cast<NVVM::BasicPtxBuilderInterface>(op);
    return !assembly || assembly.hasIntrinsic();
  });
  target.addLegalOp<gpu::GPUModuleOp>();
  return applyFullConversion(module, target, collectPatterns(types));
}

static void annotate(gpu::GPUModuleOp module) {
  // Without this, a load of an i64 would count on 4 bytes of alignment.
  module->setAttr(
      LLVM::LLVMDialect::getDataLayoutAttrName(),
      StringAttr::get(module.getContext(),
                      llvm::Triple("nvptx64-nvidia-cuda").computeDataLayout()));
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    if (Attribute threads =
            function->removeAttr(NVVM::NVVMDialect::getMaxntidAttrName()))
      function->setAttr(NVVM::NVVMDialect::getReqntidAttrName(), threads);
  module.walk(limitRegisters);
  // The launch gives shared memory its size.
  for (auto global : module.getOps<LLVM::GlobalOp>())
    if (global.getAddrSpace() == NVVM::NVVMMemorySpace::Shared) {
      global.setLinkage(LLVM::Linkage::External);
      global.setAlignment(refold::simt::panelAlignment);
    }
}

namespace {
struct GpuToNvvm : refold::impl::GpuToNvvmPassBase<GpuToNvvm> {
  void runOnOperation() override {
    auto module = cast<gpu::GPUModuleOp>(getOperation());
    module.walk(hoistToEntry);
    module.walk(allowAllRegisters);
    DenseMap<StringAttr, FunctionType> kernels;
    for (auto kernel : module.getOps<gpu::GPUFuncOp>())
      kernels[kernel.getNameAttr()] = kernel.getFunctionType();
    if (module.walk(checkSums).wasInterrupted() ||
        failed(refold::legalizeArithmetic(module, "GPU")) ||
        failed(convert(module)))
      return signalPassFailure();
    annotate(module);
    for (auto function : module.getOps<LLVM::LLVMFuncOp>())
      if (function->hasAttr(NVVM::NVVMDialect::getKernelFuncAttrName())) {
        if (FunctionType type = kernels.lookup(function.getNameAttr()))
          passTensorMapsByValue(function, type);
        refold::simt::readParametersFromBlock(function);
      }
  }
};
} // namespace
