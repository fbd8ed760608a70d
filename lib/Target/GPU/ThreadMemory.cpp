//===- ThreadMemory.cpp - Loads and stores at one thread's points ---------===//

#include "Alignment.h"
#include "ThreadValues.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::simt;

/// Converts between an element and the form in which memory holds it.
static Value convertTo(ImplicitLocOpBuilder &builder, Value value, Type type) {
  return convertScalarToDtype(builder, builder.getLoc(), value, type,
                              /*isUnsignedCast=*/true);
}

/// `index`, as a value of which LLVM knows nothing.
static Value createOpaque(ImplicitLocOpBuilder &builder, Value index) {
  Value bits = arith::IndexCastOp::create(builder, builder.getI64Type(), index);
  auto copy = LLVM::InlineAsmOp::create(
      builder, bits.getType(), bits, "", "=l,0", /*has_side_effects=*/true,
      /*is_align_stack=*/false, LLVM::TailCallKind::None,
      LLVM::AsmDialectAttr(), ArrayAttr());
  return arith::IndexCastOp::create(builder, index.getType(), copy.getRes());
}

//===----------------------------------------------------------------------===//
// Addresses
//===----------------------------------------------------------------------===//

Value ThreadValues::registerOf(Expr access, const Point &point,
                               ArrayRef<int64_t> pitches) {
  int64_t position = 0;
  for (auto [index, pitch] : llvm::zip(access->indices, pitches)) {
    std::optional<unsigned> axis = asAxis(index);
    int64_t offset = shiftOf(index, point),
            mask = axis ? step.map.maskOf(*axis) : 0;
    // The bits that come from the thread are squeezed out.
    for (int64_t unit = pitch; offset; offset >>= 1, mask >>= 1) {
      position += (offset & 1) * unit;
      unit *= mask & 1 ? 1 : 2;
    }
  }
  return createIndexConstant(builder, position);
}

// The bits of a point's offset that no thread or trip can have are added last,
// so that points share a register and differ in an immediate.
Value ThreadValues::positionInTile(Expr access, const Point &point,
                                   const SharedTile &tile,
                                   const ThreadBits &bits) {
  int64_t offset = 0, varying = 0;
  for (auto [dim, index] : llvm::enumerate(access->indices))
    offset += shiftOf(index, point) * tile.pitchOfDim(dim);
  offset = tile.swizzle(offset);
  Point ofThread = tile.offsetsOf(access, bits);
  SmallVector<std::pair<Value, Point>, 2> ofTrips;
  for (int64_t image : ofThread)
    varying |= image;
  for (auto [axis, origin] : llvm::enumerate(step.origin)) {
    if (!origin || !access->uses(axis))
      continue;
    Point &images = ofTrips.emplace_back(origin, Point()).second;
    for (int64_t stride = 1; stride < *boundOf(stage.axes[axis].extent);
         stride *= 2) {
      images.push_back(stride < step.map.steps[axis]
                           ? 0
                           : tile.swizzle(stride * tile.pitchOf(access, axis)));
      varying |= images.back();
    }
  }

  Value &base = tilePositions[{access, offset & varying}];
  if (!base) {
    auto narrow = [&](Value index) {
      return builder.createOrFold<arith::IndexCastUIOp>(builder.getI32Type(),
                                                        index);
    };
    base = builder.createOrFold<arith::XOrIOp>(
        block.spread(ofThread), createInt(builder, offset & varying));
    for (const auto &[origin, images] : ofTrips)
      base = builder.createOrFold<arith::XOrIOp>(
          base, createBitMap(builder, narrow(origin), images));
    base = builder.createOrFold<arith::IndexCastUIOp>(builder.getIndexType(),
                                                      base);
  }
  return add(base, offset & ~varying);
}

// A slot is a view of its own. As a part of the position, LLVM would merge it
// with the swizzle, and each trip would then compute all its addresses anew.
Value ThreadValues::elementsOf(Expr access) {
  const ThreadBlock::Memory &memory = *block.findMemory(access->source);
  if (access->indices.empty() || !isa<AffineSymbolExpr>(access->indices[0]))
    return memory.elements;
  Value &slot = slots[access];
  if (slot)
    return slot;
  auto all = memory.elements.getDefiningOp<memref::ViewOp>();
  Value shift = baseOf(access->indices[0] * memory.tile->pitchOfDim(0) *
                       bytesOf(access->type));
  return slot = memref::ViewOp::create(
             builder, all.getType(), all.getSource(),
             arith::AddIOp::create(builder, all.getByteShift(), shift),
             ValueRange());
}

Value ThreadValues::pointToStart(Expr access, const ThreadBits &groups) {
  const SharedTile &tile = *block.findMemory(access->source)->tile;
  Value ofGroup = builder.createOrFold<arith::IndexCastUIOp>(
      builder.getIndexType(),
      block.spreadGroups(tile.offsetsOf(access, groups)));
  Value ofStep =
      positionInTile(access, Point(stage.axes.size(), 0), tile, /*bits=*/{});
  return createSharedPointer(
      builder, elementsOf(access),
      builder.createOrFold<arith::AddIOp>(ofGroup, ofStep));
}

const ThreadValues::Strided &ThreadValues::stridedOf(Expr access) {
  Strided &view = strided[access];
  if (view.elements)
    return view;
  auto layout =
      memref::ExtractStridedMetadataOp::create(builder, access->source);
  view.strides = getValueOrCreateConstantIndexOp(
      builder, builder.getLoc(), layout.getConstifiedMixedStrides());
  view.first = getValueOrCreateConstantIndexOp(
      builder, builder.getLoc(), layout.getConstifiedMixedOffset());
  for (auto [dim, stride] : llvm::enumerate(view.strides))
    if (AffineExpr index = indexOf(access, dim))
      view.first = builder.createOrFold<arith::AddIOp>(
          builder.createOrFold<arith::MulIOp>(baseOf(index), stride),
          view.first);
  // LLVM would keep an earlier stage's loads in registers, until those spill.
  if (block.isReadAgain(access->source))
    view.first = createOpaque(builder, view.first);

  view.elements = createFlatView(builder, layout.getBaseBuffer());
  return view;
}

ThreadValues::Address ThreadValues::addressOf(Expr access, const Point &point,
                                              ArrayRef<Value> indices) {
  if (const ThreadBlock::Memory *memory = block.findMemory(access->source))
    return {elementsOf(access),
            memory->tile
                ? positionInTile(access, point, *memory->tile, step.map.bits)
                : registerOf(access, point, *memory->registers)};
  Strided view = stridedOf(access);
  Value position = view.first;
  int64_t shift = 0;
  for (auto [dim, stride] : llvm::enumerate(view.strides)) {
    AffineExpr index = indexOf(access, dim);
    if (std::optional<int64_t> known = getConstantIntValue(stride);
        known && index) {
      shift += shiftOf(index, point) * *known;
      continue;
    }
    Value steps = index ? createIndexConstant(builder, shiftOf(index, point))
                  : indices.empty() ? get(access->operands[dim], point)
                                    : indices[dim];
    position = builder.createOrFold<arith::AddIOp>(
        position, builder.createOrFold<arith::MulIOp>(stride, steps));
  }
  return {view.elements, add(position, shift)};
}

ThreadValues::Run ThreadValues::runOf(Expr access, bool writes) const {
  Run run;
  const ThreadBlock::Memory *memory = block.findMemory(access->source);
  if (memory && memory->tile) {
    SharedTile::Access plan = memory->tile->plan(access, step.map, writes);
    run = {plan.axis, plan.run};
    // A tile is padded, so only a write needs a mask.
    if (!writes)
      return run;
  } else if (std::optional<unsigned> axis = findFastAxis(stage, access);
             axis && !memory) {
    run = {*axis, std::min(step.map.runOf(*axis), alignedRunOf(access, *axis))};
  }
  if (run.axis >= 0 && !(step.whole & axisBit(run.axis)))
    run.length = std::min(run.length, multipleOf(stage.axes[run.axis].extent));
  return run;
}

Value ThreadValues::isInsidePadding(Expr access, const Point &point) {
  Value inside;
  if (!access->isRead() || !access->attribute)
    return inside;
  for (auto [dim, index] : llvm::enumerate(access->indices)) {
    OpFoldResult extent = extentOf(builder, access->source, dim);
    auto range = rangeOf(index, stage.staticExtents());
    if (!range || range->first < 0)
      inside = both(inside, isNonNegative(index, point));
    if (!range || range->second >= getConstantIntValue(extent).value_or(0))
      inside = both(
          inside, isNonNegative(stage.pool->symbol(extent) - 1 - index, point));
  }
  return inside;
}

Value ThreadValues::isOwner(const Point &point) {
  AxisSet axes = stage.parallelAxes();
  if (!firstOfPoint)
    firstOfPoint = block.isFirst(builder, ~step.map.bitsOn(axes));
  return both(firstOfPoint, isWithin(point, axes));
}

//===----------------------------------------------------------------------===//
// Accesses
//===----------------------------------------------------------------------===//

SmallVector<Value> ThreadValues::loadRun(Expr access, const Point &point,
                                         int64_t length,
                                         ArrayRef<Value> indices) {
  auto [elements, position] = addressOf(access, point, indices);
  Type stored = getElementTypeOrSelf(elements);
  auto create = [&]() -> Value {
    if (length == 1)
      return memref::LoadOp::create(builder, elements, position);
    return vector::LoadOp::create(builder, VectorType::get(length, stored),
                                  elements, position, /*nontemporal=*/false,
                                  llvm::MaybeAlign(length * bytesOf(stored)));
  };
  AxisSet axes = indices.empty() ? access->axes : stage.parallelAxes();
  Value exists =
      block.findMemory(access->source)
          ? Value()
          : both(isWithin(point, axes), isInsidePadding(access, point));
  Value loaded;
  if (exists) {
    auto fill = access->isRead() ? cast_or_null<TypedAttr>(access->attribute)
                                 : TypedAttr();
    Value otherwise =
        convertTo(builder,
                  arith::ConstantOp::create(
                      builder, fill ? fill : builder.getZeroAttr(stored)),
                  stored);
    if (length > 1)
      otherwise = vector::BroadcastOp::create(
          builder, VectorType::get(length, stored), otherwise);
    loaded = createIfElse(builder, exists, [&](bool holds) {
      return SmallVector<Value>{holds ? create() : otherwise};
    })[0];
  } else {
    loaded = create();
  }
  return llvm::map_to_vector(llvm::seq(length), [&](int64_t number) {
    return convertTo(builder,
                     length == 1
                         ? loaded
                         : vector::ExtractOp::create(builder, loaded, number),
                     access->type);
  });
}

void ThreadValues::load(Expr access, Point point) {
  if (const ThreadBlock::Memory *memory = block.findMemory(access->source);
      memory && memory->tile)
    if (SharedTile::Access plan = memory->tile->plan(access, step.map, false);
        plan.byMatrices)
      return loadMatrices(access, point, *memory, plan);
  auto [axis, length] = runOf(access, /*writes=*/false);
  if (length > 1)
    point[axis] &= -length;
  for (Value element : loadRun(access, point, length)) {
    values[{access, point}] = element;
    if (length > 1)
      ++point[axis];
  }
}

void ThreadValues::loadMatrices(Expr access, Point point,
                                const ThreadBlock::Memory &memory,
                                const SharedTile::Access &plan) {
  int64_t pairs = step.map.bits[0].axis, count = 1 << plan.matrices.size();
  point[pairs] &= ~1;
  for (ThreadBit bit : plan.matrices)
    point[bit.axis] &= ~bit.stride;
  Value loaded = nvgpu::LdMatrixOp::create(
      builder, VectorType::get({count, 2}, access->type), elementsOf(access),
      positionInTile(access, point, *memory.tile, plan.bits), plan.transposes,
      count);
  for (int64_t matrix : llvm::seq(count))
    for (int64_t half : {0, 1}) {
      Point own = point;
      own[pairs] += half;
      for (auto [number, bit] : llvm::enumerate(plan.matrices))
        own[bit.axis] += (matrix >> number & 1) * bit.stride;
      values[{access, own}] =
          vector::ExtractOp::create(builder, loaded, ArrayRef{matrix, half});
    }
}

void ThreadValues::store(Expr place, PointValues at) {
  auto [axis, length] = runOf(place, /*writes=*/true);
  if (spaceOf(place->source) == Space::Global && axis >= 0 &&
      alignedRunOf(place, axis) > length &&
      multipleOf(stage.axes[axis].extent) > length)
    if (std::optional<ThreadMap> wider =
            fillSectors(builder, block, stage, step.map, axis, at))
      return ThreadValues(builder, block, stage,
                          {*wider, step.origin, step.whole})
          .store(place, std::move(at));
  for (const Point &point : llvm::make_first_range(at)) {
    if (length > 1 && point[axis] % length != 0)
      continue;
    auto [elements, position] = addressOf(place, point);
    Type stored = getElementTypeOrSelf(elements);
    SmallVector<Value> run{convertTo(builder, at[point], stored)};
    for (Point next = point; std::ssize(run) < length;) {
      ++next[axis];
      run.push_back(convertTo(builder, at[next], stored));
    }
    createIf(builder,
             spaceOf(place->source) == Space::Registers ? Value()
                                                        : isOwner(point),
             [&] {
               if (length == 1)
                 memref::StoreOp::create(builder, run[0], elements, position);
               else
                 vector::StoreOp::create(
                     builder,
                     vector::FromElementsOp::create(
                         builder, VectorType::get(length, stored), run),
                     elements, position, /*nontemporal=*/false,
                     llvm::MaybeAlign(length * bytesOf(stored)));
             });
  }
}

LogicalResult ThreadValues::fetch(Expr source, Expr place) {
  constexpr int64_t leastBytes = 4;
  Run from = runOf(source, /*writes=*/false),
      to = runOf(place, /*writes=*/true);
  int64_t length = from.axis == to.axis ? std::min(from.length, to.length) : 1,
          bytes = length * bytesOf(source->type);
  // What a copy leaves out, it fills with zero bits.
  Attribute fill = source->isRead() ? source->attribute : Attribute();
  if (bytes < leastBytes || (fill && fill != builder.getZeroAttr(source->type)))
    return failure();
  for (const Point &point : step.map.pointsOf(stage, stage.parallelAxes())) {
    if (length > 1 && point[to.axis] % length != 0)
      continue;
    Address read = addressOf(source, point), written = addressOf(place, point);
    Value count;
    if (Value inside = isInsidePadding(source, point))
      count = arith::SelectOp::create(builder, inside,
                                      createIndexConstant(builder, length),
                                      createIndexConstant(builder, 0));
    createIf(builder, isOwner(point), [&] {
      nvgpu::DeviceAsyncCopyOp::create(
          builder, written.elements, written.position, read.elements,
          read.position, builder.getIndexAttr(length), count,
          /*bypassL1=*/bytes == vectorBytes ? builder.getUnitAttr()
                                            : UnitAttr());
    });
  }
  return success();
}
