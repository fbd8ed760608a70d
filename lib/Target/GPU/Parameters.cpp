//===- Parameters.cpp - More parameters than a launch takes ---------------===//

#include "Parameters.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;
using namespace refold;
using simt::ParameterBlock;

Type simt::tensorMapType(MLIRContext *context) {
  return LLVM::LLVMArrayType::get(IntegerType::get(context, 8), 128);
}

std::optional<ParameterBlock> ParameterBlock::layOut(TypeRange types) {
  constexpr int64_t mostBytes = 4096;
  ParameterBlock block;
  DataLayout layout;
  // No launch pads its parameters more than this does.
  for (Type type : types) {
    if (isa<nvgpu::TensorMapDescriptorType>(type))
      type = LLVM::LLVMPointerType::get(type.getContext());
    uint64_t size = layout.getTypeSize(type);
    uint64_t step = std::max<uint64_t>(alignment, llvm::bit_ceil(size));
    block.offsets.push_back(llvm::alignTo(block.bytes, step));
    block.bytes = block.offsets.back() + step;
  }
  if (block.bytes <= mostBytes)
    return std::nullopt;
  block.bytes = llvm::alignTo(block.bytes, pieceWords * sizeof(int64_t));
  return block;
}

Value ParameterBlock::locate(ImplicitLocOpBuilder &builder, Value base,
                             size_t number) const {
  return LLVM::GEPOp::create(builder, base.getType(), builder.getI8Type(), base,
                             ArrayRef<LLVM::GEPArg>(int32_t(offsets[number])));
}

static void createFiller(ImplicitLocOpBuilder builder) {
  Type pointer = builder.getType<LLVM::LLVMPointerType>(),
       word = builder.getI64Type();
  SmallVector<Type> types(1 + ParameterBlock::pieceWords, word);
  types.front() = pointer;
  auto filler = LLVM::LLVMFuncOp::create(
      builder, ParameterBlock::filler,
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(),
                                  types));
  filler->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(),
                  builder.getUnitAttr());
  filler->setAttr(NVVM::NVVMDialect::getReqntidAttrName(),
                  builder.getDenseI32ArrayAttr({1, 1, 1}));
  builder.setInsertionPointToStart(filler.addEntryBlock(builder));
  for (auto [number, value] :
       llvm::enumerate(filler.getArguments().drop_front()))
    LLVM::StoreOp::create(
        builder, value,
        LLVM::GEPOp::create(builder, pointer, word, filler.getArgument(0),
                            ArrayRef<LLVM::GEPArg>(int32_t(number))));
  LLVM::ReturnOp::create(builder, ValueRange());
}

void simt::readParametersFromBlock(LLVM::LLVMFuncOp kernel) {
  std::optional<ParameterBlock> block =
      ParameterBlock::layOut(kernel.getArgumentTypes());
  if (!block)
    return;
  if (!SymbolTable::lookupSymbolIn(kernel->getParentOp(),
                                   ParameterBlock::filler))
    createFiller({kernel.getLoc(), kernel});
  Type pointer = LLVM::LLVMPointerType::get(kernel.getContext());
  Block &entry = kernel.front();
  unsigned count = entry.getNumArguments();
  Value base = entry.addArgument(pointer, kernel.getLoc());
  // Each use loads for itself, since the registers could not hold them all.
  for (BlockArgument parameter : entry.getArguments().drop_back())
    for (OpOperand &use : llvm::make_early_inc_range(parameter.getUses())) {
      ImplicitLocOpBuilder builder(kernel.getLoc(), use.getOwner());
      use.set(LLVM::LoadOp::create(
          builder, parameter.getType(),
          block->locate(builder, base, parameter.getArgNumber()),
          ParameterBlock::alignment));
    }
  entry.eraseArguments(0, count);
  kernel.removeArgAttrsAttr();
  kernel.setFunctionType(LLVM::LLVMFunctionType::get(
      kernel.getFunctionType().getReturnType(), pointer));
}
