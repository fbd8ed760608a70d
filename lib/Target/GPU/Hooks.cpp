//===- Hooks.cpp - Host code that works through a RefoldDevice ------------===//

#include "Hooks.h"
#include "Parameters.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "refold/Runtime/Abi.h"
#include "refold/Target/Common/Structs.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace refold;

namespace {
/// Each `lower` builds what replaces an op, and returns its result if it has
/// one.
class Hooks {
public:
  Hooks(func::FuncOp function, Value device, const LLVMTypeConverter &types)
      : function(function), device(device), pointer(device.getType()),
        abi{ImplicitLocOpBuilder(function.getLoc(), function), types},
        builder(abi.builder) {}

  template <typename Op>
  void replace(Op op) {
    builder.setLoc(op.getLoc());
    builder.setInsertionPoint(op);
    if (Value result = lower(op))
      op->replaceAllUsesWith(ValueRange(result));
    op.erase();
  }

private:
  Value lower(gpu::LaunchFuncOp launch) {
    auto values =
        llvm::map_to_vector(launch.getKernelOperands(), [&](Value operand) {
          return isa<MemRefType>(operand.getType()) ? addressOf(operand)
                 : isTensorMap(operand)             ? operand
                                                    : lowered(operand);
        });
    std::optional<simt::ParameterBlock> block =
        simt::ParameterBlock::layOut(ValueRange(values).getTypes());
    if (!block)
      return callLaunch(launch, values);

    Value copy = call(offsetof(RefoldDevice, allocate),
                      abi.constant(block->bytes), pointer);
    fillBlock(copy, *block, values);
    callLaunch(launch, copy);
    return call(offsetof(RefoldDevice, release), copy);
  }

  void fillBlock(Value memory, const simt::ParameterBlock &block,
                 ValueRange values) {
    Type word = builder.getI64Type();
    int64_t words = block.bytes / sizeof(int64_t);
    Value draft = createSlot(LLVM::LLVMArrayType::get(word, words));
    for (auto [number, value] : llvm::enumerate(values))
      LLVM::StoreOp::create(builder, value,
                            block.locate(builder, draft, number),
                            block.alignment);
    Value one = abi.constant(1);
    for (int64_t first = 0; first < words; first += block.pieceWords) {
      SmallVector<Value> addresses = {spill(abi.word(memory, first))};
      for (int64_t number : llvm::seq(first, first + block.pieceWords))
        addresses.push_back(abi.word(draft, number));
      callLaunch(block.filler, one, one, abi.constant(0), addresses);
    }
  }

  Value callLaunch(gpu::LaunchFuncOp launch, ValueRange values) {
    Value shared = launch.getDynamicSharedMemorySize();
    return callLaunch(
        launch.getKernelName(), launch.getGridSizeX(), launch.getBlockSizeX(),
        shared ? arith::IndexCastOp::create(builder, builder.getIndexType(),
                                            shared)
               : abi.constant(0),
        llvm::map_to_vector(values, [&](Value value) {
          return isTensorMap(value) ? reinterpret(builder, value, pointer)
                                    : spill(value);
        }));
  }

  Value callLaunch(StringRef kernel, Value blocks, Value threads,
                   Value sharedBytes, ValueRange addresses) {
    Value arguments =
        createSlot(LLVM::LLVMArrayType::get(pointer, addresses.size()));
    for (auto [number, address] : llvm::enumerate(addresses))
      LLVM::StoreOp::create(builder, address, abi.word(arguments, number));
    return call(offsetof(RefoldDevice, launch),
                {nameOf(kernel), blocks, threads, sharedBytes, arguments});
  }

  /// The result stands for the address of the map.
  Value lower(nvgpu::TmaCreateDescriptorOp op) {
    Value tensor = op.getTensor().getDefiningOp<memref::CastOp>().getSource();
    auto layout = memref::ExtractStridedMetadataOp::create(builder, tensor);
    MemRefType type = op.getType().getTensor();
    SmallVector<Value> words{addressOf(tensor), bytesOf(type),
                             abi.constant(type.getRank()),
                             bytesOf(type, op.getBoxDimensions().back())};
    for (int64_t dim : llvm::reverse(llvm::seq(type.getRank())))
      words.append({layout.getSizes()[dim],
                    bytesOf(type, layout.getStrides()[dim]),
                    op.getBoxDimensions()[dim]});
    Value box = createSlot(
        LLVM::LLVMArrayType::get(pointer, sizeof(RefoldBox) / sizeof(void *)));
    for (auto [number, word] : llvm::enumerate(words))
      LLVM::StoreOp::create(builder, lowered(word), abi.word(box, number));
    Value map = createSlot(simt::tensorMapType(builder.getContext()));
    map.getDefiningOp<LLVM::AllocaOp>().setAlignment(simt::tensorMapAlignment);
    call(offsetof(RefoldDevice, describe), {map, box});
    return reinterpret(builder, map, op.getType());
  }

  static bool isTensorMap(Value value) {
    return isa<nvgpu::TensorMapDescriptorType>(value.getType());
  }

  Value lower(memref::LoadOp load) {
    Type stored = abi.types.convertType(load.getType());
    Value slot = createSlot(stored);
    call(offsetof(RefoldDevice, read),
         {slot, addressOf(load.getMemRef(), load.getIndices()),
          bytesOf(load.getMemRefType())});
    return reinterpret(builder, LLVM::LoadOp::create(builder, stored, slot),
                       load.getType());
  }

  Value lower(memref::StoreOp store) {
    return call(offsetof(RefoldDevice, write),
                {addressOf(store.getMemRef(), store.getIndices()),
                 spill(store.getValue()), bytesOf(store.getMemRefType())});
  }

  Value lower(memref::GetGlobalOp get) {
    MemRefType type = get.getType();
    auto extents = llvm::map_to_vector(
        type.getShape(), [&](int64_t extent) { return abi.constant(extent); });
    Value original = addressOf(builder.clone(*get)->getResult(0));
    return abi.createMemRef(type,
                            call(offsetof(RefoldDevice, constant),
                                 {original, bytesOf(type, extents)}, pointer),
                            extents);
  }

  Value lower(memref::AllocOp alloc) {
    SmallVector<Value> extents = getValueOrCreateConstantIndexOp(
        builder, builder.getLoc(), alloc.getMixedSizes());
    return abi.createMemRef(alloc.getType(),
                            call(offsetof(RefoldDevice, allocate),
                                 bytesOf(alloc.getType(), extents), pointer),
                            extents);
  }

  Value lower(memref::DeallocOp dealloc) {
    return call(offsetof(RefoldDevice, release),
                MemRefDescriptor(lowered(dealloc.getMemref()))
                    .allocatedPtr(builder, builder.getLoc()));
  }

  /// Calls the hook that lies `offset` bytes into the device.
  Value call(size_t offset, ValueRange operands, Type result = {}) {
    SmallVector<Value> all = {
        LLVM::LoadOp::create(builder, pointer,
                             abi.word(device, offset / sizeof(void *))),
        device};
    for (Value operand : operands)
      all.push_back(lowered(operand));
    auto signature = LLVM::LLVMFunctionType::get(
        result ? result : LLVM::LLVMVoidType::get(builder.getContext()),
        llvm::to_vector(ValueRange(all).drop_front().getTypes()));
    return LLVM::CallOp::create(builder, signature, all).getResult();
  }

  Value lowered(Value value) {
    return reinterpret(builder, value, abi.types.convertType(value.getType()));
  }

  Value addressOf(Value buffer, ValueRange indices = {}) {
    return LLVM::getStridedElementPtr(
        builder, builder.getLoc(), abi.types,
        cast<MemRefType>(buffer.getType()), lowered(buffer),
        llvm::map_to_vector(indices, [&](Value i) { return lowered(i); }));
  }

  /// The size of so many elements of `type`.
  Value bytesOf(MemRefType type, ArrayRef<Value> extents = {}) {
    Value bytes = abi.constant(
        DataLayout::closest(function).getTypeSize(type.getElementType()));
    for (Value extent : extents)
      bytes = builder.createOrFold<arith::MulIOp>(bytes, extent);
    return bytes;
  }

  /// Several launches may share a kernel, and so its name.
  Value nameOf(StringRef kernel) {
    auto entry = OpBuilder::atBlockBegin(&function.front());
    Value &name = names[kernel];
    if (!name)
      name = LLVM::createGlobalString(
          builder.getLoc(), entry, ("refold_" + kernel).str(),
          kernel.str() + '\0', LLVM::Linkage::Private);
    return name;
  }

  /// Stack memory, which a loop does not allocate anew.
  Value createSlot(Type type) {
    auto entry =
        ImplicitLocOpBuilder::atBlockBegin(builder.getLoc(), &function.front());
    return LLVM::AllocaOp::create(entry, pointer, type,
                                  arith::ConstantIntOp::create(entry, 1, 64));
  }

  /// The address of a copy of `value`.
  Value spill(Value value) {
    value = lowered(value);
    Value slot = createSlot(value.getType());
    LLVM::StoreOp::create(builder, value, slot);
    return slot;
  }

  func::FuncOp function;
  Value device;
  Type pointer;
  Structs abi;
  ImplicitLocOpBuilder &builder;
  llvm::StringMap<Value> names;
};
} // namespace

static bool touchesBuffer(Operation *op) {
  return llvm::any_of(op->getOperands(), [&](Value operand) {
    return isa<BaseMemRefType>(operand.getType()) &&
           (hasEffect<MemoryEffects::Read>(op, operand) ||
            hasEffect<MemoryEffects::Write>(op, operand));
  });
}

LogicalResult refold::lowerDeviceAccesses(func::FuncOp function, Value device,
                                          const LLVMTypeConverter &types) {
  Hooks hooks(function, device, types);
  WalkResult walk = function.walk([&](Operation *op) -> WalkResult {
    for (Type type : op->getResultTypes())
      if (auto buffer = dyn_cast<MemRefType>(type);
          buffer &&
          isa_and_nonnull<gpu::AddressSpaceAttr>(buffer.getMemorySpace()))
        return op->emitOpError("makes a ")
               << type << ", which only a launch can hold";
    return llvm::TypeSwitch<Operation *, WalkResult>(op)
        .Case<gpu::LaunchFuncOp, memref::LoadOp, memref::StoreOp,
              memref::GetGlobalOp, nvgpu::TmaCreateDescriptorOp>(
            [&](auto access) {
              hooks.replace(access);
              return WalkResult::advance();
            })
        .Default([](Operation *other) -> WalkResult {
          if (touchesBuffer(other))
            return other->emitOpError("cannot reach a GPU's memory from the "
                                      "host");
          return WalkResult::advance();
        });
  });
  return failure(walk.wasInterrupted());
}

/// Upstream's deallocation keeps lists of its own, in the host's memory. No
/// other buffer is still loaded from or stored to.
static bool isOnHost(Value buffer) {
  return llvm::any_of(buffer.getUsers(),
                      llvm::IsaPred<memref::LoadOp, memref::StoreOp>);
}

void refold::lowerDeviceAllocations(func::FuncOp function, Value device,
                                    const LLVMTypeConverter &types) {
  Hooks hooks(function, device, types);
  function.walk([&](memref::DeallocOp dealloc) {
    if (!isOnHost(dealloc.getMemref()))
      hooks.replace(dealloc);
  });
  function.walk([&](memref::AllocOp alloc) {
    if (!isOnHost(alloc))
      hooks.replace(alloc);
  });
}
