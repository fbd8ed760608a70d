//===- ThreadBlock.cpp - The threads and memory of one task ---------------===//

#include "ThreadBlock.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/TypeUtilities.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::simt;

Value refold::simt::createInt(ImplicitLocOpBuilder &builder, int64_t value) {
  return arith::ConstantIntOp::create(builder, value, 32);
}

Value refold::simt::createBitMap(ImplicitLocOpBuilder &builder, Value value,
                                 ArrayRef<int64_t> images) {
  // The bits that move by the same distance move together.
  std::map<int, int64_t> masks;
  for (auto [from, image] : llvm::enumerate(images))
    for (int to : llvm::seq(31))
      if (image >> to & 1)
        masks[to - int(from)] |= int64_t(1) << from;
  Value result = createInt(builder, 0);
  for (auto [distance, mask] : masks) {
    Value part = builder.createOrFold<arith::AndIOp>(value,
                                                     createInt(builder, mask)),
          by = createInt(builder, std::abs(distance));
    part = distance < 0 ? builder.createOrFold<arith::ShRUIOp>(part, by)
                        : builder.createOrFold<arith::ShLIOp>(part, by);
    result = builder.createOrFold<arith::XOrIOp>(part, result);
  }
  return result;
}

Value refold::simt::createThreadId(ImplicitLocOpBuilder &builder) {
  return arith::IndexCastUIOp::create(
      builder, builder.getI32Type(),
      gpu::ThreadIdOp::create(builder, gpu::Dimension::x));
}

Value refold::simt::createWarpStart(ImplicitLocOpBuilder &builder,
                                    Value thread) {
  return gpu::ShuffleOp::create(builder, thread, 0, 1 << laneBits,
                                gpu::ShuffleMode::IDX)
      .getShuffleResult();
}

Value refold::simt::createSharedPointer(ImplicitLocOpBuilder &builder,
                                        Value elements, Value position) {
  Value start =
      memref::ExtractAlignedPointerAsIndexOp::create(builder, elements);
  Value offset = builder.createOrFold<arith::MulIOp>(
      position,
      createIndexConstant(builder, bytesOf(getElementTypeOrSelf(elements))));
  auto narrow = [&](Value index) {
    return builder.createOrFold<arith::IndexCastUIOp>(builder.getI32Type(),
                                                      index);
  };
  return LLVM::IntToPtrOp::create(
      builder,
      LLVM::LLVMPointerType::get(builder.getContext(),
                                 unsigned(NVVM::NVVMMemorySpace::Shared)),
      builder.createOrFold<arith::AddIOp>(narrow(start), narrow(offset)));
}

ThreadBlock::ThreadBlock(KernelUses &uses, int64_t threads)
    : builder(ImplicitLocOpBuilder::atBlockBegin(uses.kernel.getLoc(),
                                                 uses.kernel.getBody())),
      threads(threads), exchangeBytes(uses.exchangeBytes()),
      thread(createThreadId(builder)) {
  // The builder stays before an op that no stage will take away.
  builder.setInsertionPoint(createInt(builder, 0).getDefiningOp());
  readAgain = uses.findRereadTiles();
  // Panels go first, as they need the most alignment.
  SmallVector<memref::AllocOp> others;
  for (memref::AllocOp alloc : uses.allocs) {
    if (uses.hasPanels(alloc))
      placeInShared(uses, alloc);
    else
      others.push_back(alloc);
  }
  exchangeOffset = std::exchange(sharedBytes, sharedBytes + exchangeBytes);
  for (memref::AllocOp alloc : others) {
    if (spaceOf(alloc) == Space::Registers)
      placeInRegisters(uses, alloc);
    else if (spaceOf(alloc) == Space::Shared)
      placeInShared(uses, alloc);
  }
}

void ThreadBlock::placeInRegisters(KernelUses &uses, memref::AllocOp alloc) {
  if (uses.usesOf(alloc).empty())
    return;
  Point pitches = *uses.tileShapeOf(alloc);
  const KernelUses::Use &use = uses.usesOf(alloc).front();
  for (ThreadBit bit : toDimensions(use.map.bits, use.access))
    if (bit)
      pitches[bit.axis] /= 2;
  int64_t count = 1;
  for (int64_t &pitch : llvm::reverse(pitches))
    count *= std::exchange(pitch, count);
  memories[alloc] = {
      .elements = memref::AllocaOp::create(
          builder, MemRefType::get(count, alloc.getType().getElementType())),
      .registers = pitches};
}

Value ThreadBlock::viewShared(Type element, int64_t offset, int64_t bytes) {
  auto space = gpu::AddressSpaceAttr::get(builder.getContext(),
                                          gpu::AddressSpace::Workgroup);
  auto typeOf = [&](int64_t size, Type type) {
    return MemRefType::get(size, type, MemRefLayoutAttrInterface(), space);
  };
  if (!shared)
    shared = gpu::DynamicSharedMemoryOp::create(
        builder, typeOf(ShapedType::kDynamic, builder.getI8Type()));
  return memref::ViewOp::create(
      builder, typeOf(bytes / bytesOf(element), element), shared,
      createIndexConstant(builder, offset), ValueRange());
}

void ThreadBlock::placeInShared(KernelUses &uses, memref::AllocOp alloc) {
  Type element = alloc.getType().getElementType();
  int64_t bytes = *uses.sharedBytesOf(alloc),
          offset = std::exchange(sharedBytes, sharedBytes + bytes);
  Value elements = viewShared(storedTypeOf(element), offset, bytes);
  if (std::optional<Point> shape = uses.tileShapeOf(alloc)) {
    memories[alloc] = {elements, SharedTile(*shape, element, uses.usesOf(alloc),
                                            uses.hasPanels(alloc))};
    return;
  }
  ImplicitLocOpBuilder here(alloc.getLoc(), alloc);
  alloc.replaceAllUsesWith(
      memref::ViewOp::create(here, alloc.getType(), shared,
                             createIndexConstant(here, offset),
                             alloc.getDynamicSizes())
          .getResult());
}

const ThreadBlock::Memory *ThreadBlock::findMemory(Value buffer) const {
  auto found = memories.find(buffer);
  return found == memories.end() ? nullptr : &found->second;
}

Value ThreadBlock::getExchange(Type type) {
  return viewShared(type, exchangeOffset, exchangeBytes);
}

Value ThreadBlock::spread(const Point &images) {
  Value &value = spreads[images];
  return value = value ? value : createBitMap(builder, thread, images);
}

Value ThreadBlock::spreadGroups(const Point &images) {
  if (llvm::all_of(images, [](int64_t image) { return image == 0; }))
    return createInt(builder, 0);
  if (!warpStart)
    warpStart = createWarpStart(builder, thread);
  return createBitMap(builder, warpStart, images);
}

Value ThreadBlock::isFirst(ImplicitLocOpBuilder &at, int64_t bits) const {
  bits &= threads - 1;
  if (!bits)
    return nullptr;
  return arith::CmpIOp::create(
      at, arith::CmpIPredicate::eq,
      arith::AndIOp::create(at, thread, createInt(at, bits)), createInt(at, 0));
}
