//===- Footprint.cpp - The elements that an access touches ----------------===//

#include "refold/Analysis/Footprint.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Aliases.h"
#include "refold/Analysis/Regions.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace refold;

int64_t refold::getSizeInBytes(Type type) {
  int64_t lanes = 1;
  if (auto vector = dyn_cast<VectorType>(type)) {
    if (vector.getRank() != 1 || vector.isScalable())
      return 0;
    lanes = vector.getNumElements();
    type = vector.getElementType();
  }
  int64_t bits = type.isIndex()        ? 64
                 : type.isIntOrFloat() ? type.getIntOrFloatBitWidth()
                                       : 0;
  return bits >= 8 && llvm::isPowerOf2_64(bits * lanes) ? bits * lanes / 8 : 0;
}

//===----------------------------------------------------------------------===//
// The box in the op's own buffer
//===----------------------------------------------------------------------===//

std::optional<SmallVector<LinearIndex, 2>> refold::getIndices(Operation *op) {
  return TypeSwitch<Operation *, std::optional<SmallVector<LinearIndex, 2>>>(op)
      .Case<affine::AffineReadOpInterface, affine::AffineWriteOpInterface>(
          [](auto access) {
            return LinearIndex::of(access.getAffineMap(),
                                   access.getMapOperands());
          })
      .Case<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp,
            memref::GenericAtomicRMWOp, vector::LoadOp, vector::StoreOp,
            vector::MaskedLoadOp, vector::MaskedStoreOp,
            VectorTransferOpInterface>([](auto access) {
        SmallVector<LinearIndex, 2> indices;
        for (Value index : access.getIndices())
          indices.push_back(LinearIndex::of(index));
        return indices;
      })
      .Default([](Operation *) { return std::nullopt; });
}

static Box getWholeBox(Value buffer, bool isExact) {
  Box box{buffer, {}, isExact};
  for (int64_t extent : cast<MemRefType>(buffer.getType()).getShape()) {
    box.intervals.push_back({0, std::nullopt});
    if (ShapedType::isStatic(extent))
      box.intervals.back().size = extent;
  }
  return box;
}

static Box getOwnBox(const Access &access) {
  Operation *op = access.op;
  auto type = cast<MemRefType>(access.buffer.getType());
  std::optional<SmallVector<LinearIndex, 2>> indices;
  if (op && llvm::is_contained(op->getOperands(), access.buffer))
    indices = getIndices(op);
  if (!indices || int64_t(indices->size()) != type.getRank())
    return getWholeBox(
        access.buffer,
        !op || isa<memref::CopyOp, linalg::FillOp, linalg::CopyOp>(op));

  Box box{access.buffer, {}, true};
  for (const LinearIndex &index : *indices)
    box.intervals.push_back({index});
  VectorType lanes =
      TypeSwitch<Operation *, VectorType>(op)
          .Case<vector::LoadOp, vector::StoreOp, vector::MaskedLoadOp,
                vector::MaskedStoreOp, affine::AffineVectorLoadOp,
                affine::AffineVectorStoreOp, VectorTransferOpInterface>(
              [](auto access) { return access.getVectorType(); })
          .Default([](Operation *) { return VectorType(); });
  if (!lanes || lanes == type.getElementType())
    return box;
  if (lanes.isScalable() || lanes.getElementType() != type.getElementType())
    return getWholeBox(access.buffer, false);

  // A vector of i1 is packed, and a buffer of them is not.
  box.isExact = getSizeInBytes(type.getElementType()) != 0;
  if (auto transfer = dyn_cast<VectorTransferOpInterface>(op)) {
    box.isExact &= !transfer.getMask() && !transfer.hasOutOfBoundsDim() &&
                   !isa<vector::MaskOp>(op->getParentOp());
    for (auto [interval, size] :
         llvm::zip(box.intervals, transfer.getTransferChunkAccessed()))
      interval.size = size;
    return box;
  }
  if (lanes.getRank() > type.getRank())
    return getWholeBox(access.buffer, false);
  for (auto [interval, size] :
       llvm::zip(llvm::reverse(box.intervals), llvm::reverse(lanes.getShape())))
    interval.size = size;
  return box;
}

/// Whether a vector may run past the end of its row and into the next one.
static bool crossesRows(const Box &box) {
  auto type = cast<MemRefType>(box.base.getType());
  if (type.getRank() < 2 || ShapedType::isDynamic(type.getShape().back()))
    return false;
  const Interval &last = box.intervals.back();
  int64_t size = last.size ? last.size->getConstant().value_or(1) : 1;
  return size > 1 && std::max<int64_t>(last.start.getBounds().min, 0) >
                         type.getShape().back() - size;
}

//===----------------------------------------------------------------------===//
// Through views
//===----------------------------------------------------------------------===//

/// Restates `box` in the source of its base, if that keeps it a box.
static bool liftThroughView(Box &box) {
  auto view = box.base.getDefiningOp<ViewLikeOpInterface>();
  if (auto transpose = box.base.getDefiningOp<memref::TransposeOp>()) {
    auto own = box.intervals;
    for (auto [dim, interval] : llvm::enumerate(own))
      box.intervals[transpose.getPermutation().getDimPosition(dim)] = interval;
    box.base = transpose.getIn();
    return true;
  }
  if (!view || !isa<MemRefType>(view.getViewSource().getType()))
    return false;
  if (auto subview = dyn_cast<memref::SubViewOp>(*view)) {
    auto strides = getConstantIntValues(subview.getMixedStrides());
    if (!strides ||
        llvm::any_of(*strides, [](int64_t stride) { return stride <= 0; }))
      return false;
    auto own = std::exchange(box.intervals, {});
    llvm::SmallBitVector dropped = subview.getDroppedDims();
    unsigned next = 0;
    for (auto [dim, offset, size, stride] : llvm::enumerate(
             subview.getMixedOffsets(), subview.getMixedSizes(), *strides)) {
      Interval inner = dropped[dim] ? Interval() : own[next++];
      box.intervals.push_back({LinearIndex::of(offset) + inner.start * stride,
                               inner.size ? *inner.size : LinearIndex::of(size),
                               inner.step * stride});
    }
  } else if (!isa<memref::CastOp, memref::AssumeAlignmentOp,
                  memref::MemorySpaceCastOp>(*view)) {
    return false;
  }
  box.base = view.getViewSource();
  return true;
}

/// The strides of `buffer` in bytes, if they are static and not negative.
static std::optional<SmallVector<int64_t>> getByteStrides(Value buffer) {
  auto type = dyn_cast<MemRefType>(buffer.getType());
  int64_t size = type ? getSizeInBytes(type.getElementType()) : 0, offset;
  SmallVector<int64_t> strides;
  if (!size || failed(type.getStridesAndOffset(strides, offset)))
    return std::nullopt;
  for (int64_t &stride : strides) {
    if (stride < 0)
      return std::nullopt;
    stride *= size;
  }
  return strides;
}

/// The buffer that `view` has its base pointer from.
static Value getPointerSource(Value view) {
  while (
      isa_and_nonnull<memref::CastOp, memref::SubViewOp,
                      memref::ReinterpretCastOp, memref::CollapseShapeOp,
                      memref::ExpandShapeOp, memref::TransposeOp,
                      memref::ExtractStridedMetadataOp>(view.getDefiningOp()))
    view = view.getDefiningOp()->getOperand(0);
  return view;
}

/// The buffer under `buffer`, and adds to `start` how many bytes apart their
/// first elements are. Null if that is not known.
static Value stepToSource(Value buffer, LinearIndex &start) {
  Operation *op = buffer.getDefiningOp();
  if (isa_and_nonnull<memref::CastOp, memref::AssumeAlignmentOp,
                      memref::MemorySpaceCastOp, memref::CollapseShapeOp,
                      memref::ExpandShapeOp, memref::TransposeOp>(op))
    return op->getOperand(0);
  if (auto view = dyn_cast_or_null<memref::ViewOp>(op)) {
    start = start + LinearIndex::of(view.getByteShift());
    return view.getSource();
  }
  if (auto subview = dyn_cast_or_null<memref::SubViewOp>(op)) {
    auto strides = getByteStrides(subview.getSource());
    if (!strides)
      return {};
    for (auto [offset, stride] : llvm::zip(subview.getMixedOffsets(), *strides))
      start = start + LinearIndex::of(offset) * stride;
    return subview.getSource();
  }
  if (auto recast = dyn_cast_or_null<memref::ReinterpretCastOp>(op)) {
    // Its offset replaces that of its source.
    Value source = getPointerSource(recast.getSource());
    auto type = dyn_cast<MemRefType>(source.getType());
    int64_t size = getSizeInBytes(recast.getType().getElementType());
    if (!size || !type || !type.isStrided())
      return {};
    int64_t offset = type.getStridesAndOffset().second;
    LinearIndex replaced =
        ShapedType::isStatic(offset)
            ? LinearIndex(offset)
            : LinearIndex(LinearIndex::Term{.value = source});
    start = start +
            (LinearIndex::of(recast.getMixedOffsets()[0]) - replaced) * size;
    return source;
  }
  return {};
}

/// The bytes of `box`, from the first element of its own base.
static Box getOwnBytes(const Box &box) {
  std::optional<SmallVector<int64_t>> strides = getByteStrides(box.base);
  if (!strides)
    return {};
  Box bytes{box.base, {}, box.isExact};
  Interval all{0, getSizeInBytes(getElementTypeOrSelf(box.base))};
  for (auto [interval, stride] :
       llvm::zip(llvm::reverse(box.intervals), llvm::reverse(*strides))) {
    all.start = all.start + interval.start * stride;
    if (!interval.size || !all.size) {
      all.size.reset();
      bytes.isExact = false;
    } else if (*interval.size != 1) {
      bytes.isExact &= *all.size == stride * interval.step;
      all.size = *all.size + (*interval.size - 1) * (stride * interval.step);
    }
  }
  bytes.intervals = {all};
  return bytes;
}

static Box toBytes(const Box &box) {
  Box bytes = getOwnBytes(box);
  if (bytes.base)
    while (Value source = stepToSource(bytes.base, bytes.intervals[0].start))
      bytes.base = source;
  return bytes;
}

static int64_t getStatedAlignment(Value buffer) {
  if (!cast<MemRefType>(buffer.getType()).getLayout().isIdentity() ||
      !buffer.getDefiningOp())
    return 1;
  return TypeSwitch<Operation *, int64_t>(buffer.getDefiningOp())
      .Case<memref::AllocOp, memref::AllocaOp>(
          [](auto alloc) { return alloc.getAlignment().value_or(1); })
      .Case([](memref::AssumeAlignmentOp op) { return op.getAlignment(); })
      .Case([](memref::GetGlobalOp op) {
        auto global = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
            op, op.getNameAttr());
        return global ? global.getAlignment().value_or(1) : 1;
      })
      .Default([](Operation *) { return 1; });
}

int64_t refold::getProvenAlignment(const Access &access) {
  Box bytes = getOwnBytes(getOwnBox(access));
  int64_t best = 1;
  for (Value buffer = bytes.base; buffer && isa<MemRefType>(buffer.getType());
       buffer = stepToSource(buffer, bytes.intervals[0].start)) {
    Bounds start = bytes.intervals[0].start.getBounds();
    best = std::max<int64_t>(best,
                             llvm::MinAlign(getStatedAlignment(buffer),
                                            start.modulus | start.remainder));
  }
  return best;
}

/// Whether different indices reach different elements. An argument with dynamic
/// strides is taken at its word, as MLIR asks that of every layout.
static bool isInjective(Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  SmallVector<int64_t> strides;
  int64_t offset, span = 1;
  if (type.getLayout().isIdentity())
    return true;
  if (failed(type.getStridesAndOffset(strides, offset)))
    return false;
  if (ShapedType::isDynamicShape(strides) || !type.hasStaticShape())
    return isArgument(buffer) && !llvm::is_contained(strides, 0);
  SmallVector<std::pair<int64_t, int64_t>> dims;
  for (auto [stride, extent] : llvm::zip(strides, type.getShape()))
    if (extent > 1)
      dims.emplace_back(std::abs(stride), extent);
  llvm::sort(dims);
  for (auto [stride, extent] : dims) {
    if (stride < span)
      return false;
    span += stride * (extent - 1);
  }
  return true;
}

Footprint::Footprint(const Access &access) : buffer(access.buffer) {
  if (!buffer)
    return;
  origins = getOrigins(buffer);
  // To free a view is to free all that is under it.
  if (!isa<MemRefType>(buffer.getType()) || access.kind == Access::Kind::Free)
    return;
  if (auto load = dyn_cast_or_null<vector::MaskedLoadOp>(access.op))
    mask = load.getMask();
  if (auto store = dyn_cast_or_null<vector::MaskedStoreOp>(access.op))
    mask = store.getMask();
  // A gather's offsets may leave the view.
  if (isa_and_nonnull<vector::GatherOp, vector::ScatterOp>(access.op))
    return;
  elements = getOwnBox(access);
  bytes = toBytes(elements);
  bool isBox = !crossesRows(elements);
  while (liftThroughView(elements))
    if (!bytes.base && isBox)
      bytes = toBytes(elements);
  if (!isBox)
    elements = {};
}

//===----------------------------------------------------------------------===//
// Comparisons
//===----------------------------------------------------------------------===//

/// From the first point to just past the last.
static std::optional<LinearIndex> getSpan(const Interval &interval) {
  if (!interval.size)
    return std::nullopt;
  return (*interval.size - 1) * interval.step + 1;
}

static bool areDisjoint(const Interval &a, const Interval &b,
                        Operation *varying) {
  LinearIndex gap = b.start.inAnyRunOf(varying) - a.start;
  std::optional<LinearIndex> first = getSpan(a), second = getSpan(b);
  if (first && (gap - *first).getBounds().min >= 0)
    return true;
  if (second && (gap + second->inAnyRunOf(varying)).getBounds().max <= 0)
    return true;

  // They may still interleave, by their steps or by their starts.
  Bounds bounds = gap.getBounds();
  int64_t modulus = bounds.modulus;
  for (const Interval *interval : {&a, &b})
    if (interval->size != LinearIndex(1))
      modulus = std::gcd(modulus, interval->step);
  if (modulus > 1 && bounds.remainder % modulus != 0)
    return true;
  if (bounds.modulus <= 1 || !first || !second)
    return false;
  int64_t ahead = llvm::mod(bounds.remainder, bounds.modulus);
  return first->getBounds().max <= ahead &&
         second->getBounds().max <= bounds.modulus - ahead;
}

static bool haveSameBase(const Box &a, const Box &b, Operation *varying) {
  if (!a.base || !b.base || !isSameView(a.base, b.base))
    return false;
  return !isDefinedInside(a.base, varying) || isArgument(a.base) ||
         isAllocation(a.base) || a.base.getDefiningOp<memref::GetGlobalOp>();
}

static bool areDisjoint(const Box &a, const Box &b, Operation *varying) {
  return haveSameBase(a, b, varying) &&
         llvm::any_of(llvm::zip(a.intervals, b.intervals), [&](auto pair) {
           return areDisjoint(std::get<0>(pair), std::get<1>(pair), varying);
         });
}

bool Footprint::mayOverlap(const Footprint &other, Operation *varying) const {
  if (!buffer || !other.buffer)
    return true;
  return mayShareOrigin(origins, other.origins) &&
         !areDisjoint(bytes, other.bytes, varying) &&
         !(areDisjoint(elements, other.elements, varying) &&
           isInjective(elements.base));
}

static bool isSameInterval(const Interval &a, const Interval &b) {
  return a.start == b.start && a.size == b.size && a.step == b.step;
}

static bool contains(const Interval &a, const Interval &b) {
  if (!a.size || isSameInterval(a, b))
    return true;
  LinearIndex gap = b.start - a.start;
  return b.size && gap.isMultipleOf(a.step) &&
         (b.step % a.step == 0 || *b.size == 1) && gap.getBounds().min >= 0 &&
         (*getSpan(a) - gap - *getSpan(b)).getBounds().min >= 0;
}

static bool contains(const Box &a, const Box &b) {
  return a.isExact && haveSameBase(a, b, nullptr) &&
         llvm::equal(a.intervals, b.intervals,
                     [](const Interval &x, const Interval &y) {
                       return contains(x, y);
                     });
}

bool Footprint::covers(const Footprint &other) const {
  if (mask)
    return mask == other.mask && elements.isExact &&
           haveSameBase(elements, other.elements, nullptr) &&
           llvm::equal(elements.intervals, other.elements.intervals,
                       isSameInterval);
  if (contains(elements, other.elements) || contains(bytes, other.bytes))
    return true;
  // All of a buffer covers any access to it, as that is in bounds.
  return elements.isExact && haveSameBase(elements, other.elements, nullptr) &&
         llvm::equal(elements.intervals,
                     getWholeBox(elements.base, true).intervals,
                     isSameInterval);
}

bool Footprint::isInBounds() const {
  Value base = elements.base;
  if (!base || !(isArgument(base) || isAllocation(base) ||
                 base.getDefiningOp<memref::GetGlobalOp>()))
    return false;
  return llvm::equal(elements.intervals,
                     cast<MemRefType>(base.getType()).getShape(),
                     [](const Interval &interval, int64_t extent) {
                       return interval.size && ShapedType::isStatic(extent) &&
                              contains({0, extent}, interval);
                     });
}
