//===- Dependences.cpp - Accesses that meet across iterations -------------===//
//
// Each access stands for one unknown element of those that it touches. Two meet
// if the facts allow these elements to be the same.
//
//===----------------------------------------------------------------------===//

#include "refold/Analysis/Dependences.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Aliases.h"
#include "refold/Analysis/IntegerFacts.h"
#include "refold/Analysis/Regions.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace refold;

namespace {
struct Element {
  Value buffer;
  SmallVector<LinearIndex> indices;
};
} // namespace

static SmallVector<LinearIndex> anyIndices(IntegerFacts &facts, Value buffer) {
  SmallVector<LinearIndex> indices;
  for (unsigned axis : llvm::seq(cast<MemRefType>(buffer.getType()).getRank()))
    indices.push_back(facts.anyBelow(facts.extentOf(buffer, axis)));
  return indices;
}

/// The indices of an element that `op` touches in `buffer`.
static SmallVector<LinearIndex> indicesOf(IntegerFacts &facts, Operation *op,
                                          Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  auto valuesOf = [&](ValueRange values) {
    return llvm::map_to_vector(values,
                               [&](Value v) { return facts.valueOf(v); });
  };
  // The axes of the vector lie along the results of `axes`, or the last ones.
  auto spread = [&](SmallVector<LinearIndex> indices, VectorType lanes,
                    AffineMap axes = {}) {
    if (isa<VectorType>(type.getElementType()) || lanes.isScalable() ||
        (!axes && lanes.getRank() > type.getRank()))
      return anyIndices(facts, buffer);
    if (!axes)
      axes = AffineMap::getMinorIdentityMap(type.getRank(), lanes.getRank(),
                                            op->getContext());
    for (auto [axis, size] : llvm::zip(axes.getResults(), lanes.getShape()))
      if (auto dim = dyn_cast<AffineDimExpr>(axis))
        indices[dim.getPosition()] =
            indices[dim.getPosition()] + facts.anyBelow(size);
    return indices;
  };
  using namespace affine;
  using namespace vector;
  return TypeSwitch<Operation *, SmallVector<LinearIndex>>(op)
      .Case<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp,
            memref::GenericAtomicRMWOp>(
          [&](auto access) { return valuesOf(access.getIndices()); })
      .Case<AffineLoadOp, AffineStoreOp>([&](auto access) {
        return facts.valuesOf(access.getAffineMap(), access.getMapOperands());
      })
      .Case<AffineVectorLoadOp, AffineVectorStoreOp>([&](auto access) {
        return spread(
            facts.valuesOf(access.getAffineMap(), access.getMapOperands()),
            access.getVectorType());
      })
      .Case<vector::LoadOp, vector::StoreOp, MaskedLoadOp, MaskedStoreOp,
            ExpandLoadOp, CompressStoreOp>([&](auto access) {
        return spread(valuesOf(access.getIndices()), access.getVectorType());
      })
      .Case<TransferReadOp, TransferWriteOp>([&](auto access) {
        return spread(valuesOf(access.getIndices()), access.getVectorType(),
                      access.getPermutationMap());
      })
      .Default([&](auto) { return anyIndices(facts, buffer); });
}

/// The position of `indices` among the `axes` of `buffer`, in row-major order.
static LinearIndex flatten(IntegerFacts &facts, Value buffer,
                           ArrayRef<LinearIndex> indices,
                           ArrayRef<int64_t> axes) {
  LinearIndex position;
  for (int64_t axis : axes)
    position =
        facts.multiply(position, facts.extentOf(buffer, axis)) + indices[axis];
  return position;
}

/// The same element in the buffer that `element.buffer` is a view of.
static std::optional<Element> inSource(IntegerFacts &facts,
                                       const Element &element) {
  Operation *op = element.buffer.getDefiningOp();
  if (!op || op->getNumOperands() == 0 ||
      !isa<MemRefType>(op->getOperand(0).getType()))
    return std::nullopt;
  Element source{op->getOperand(0), {}};
  ArrayRef<LinearIndex> indices = element.indices;

  if (isa<memref::CastOp, memref::MemorySpaceCastOp, memref::AssumeAlignmentOp>(
          op)) {
    source.indices = element.indices;
  } else if (auto view = dyn_cast<memref::SubViewOp>(op)) {
    llvm::SmallBitVector dropped = view.getDroppedDims();
    SmallVector<OpFoldResult> strides = view.getMixedStrides();
    for (auto [axis, offset] : llvm::enumerate(view.getMixedOffsets())) {
      LinearIndex index =
          dropped[axis] ? LinearIndex() : indices.consume_front();
      source.indices.push_back(
          facts.valueOf(offset) +
          facts.multiply(index, facts.valueOf(strides[axis])));
    }
  } else if (auto view = dyn_cast<memref::TransposeOp>(op)) {
    source.indices =
        applyPermutationMap(inversePermutation(view.getPermutation()), indices);
  } else if (auto view = dyn_cast<memref::ExpandShapeOp>(op)) {
    for (const ReassociationIndices &axes : view.getReassociationIndices())
      source.indices.push_back(flatten(facts, view, indices, axes));
  } else if (auto view = dyn_cast<memref::CollapseShapeOp>(op)) {
    source.indices = anyIndices(facts, source.buffer);
    for (auto [index, axes] :
         llvm::zip(indices, view.getReassociationIndices()))
      facts.assume(
          equal(index, flatten(facts, source.buffer, source.indices, axes)));
  } else {
    return std::nullopt;
  }
  return source;
}

/// An element that `access` touches, in the buffer under all its views.
static Element locate(IntegerFacts &facts, const Access &access) {
  facts.assumeReached(access.op);
  Element element{access.buffer, indicesOf(facts, access.op, access.buffer)};
  while (true) {
    for (auto [axis, index] : llvm::enumerate(element.indices))
      facts.assume(index >= 0 && index < facts.extentOf(element.buffer, axis));
    std::optional<Element> source = inSource(facts, element);
    if (!source)
      return element;
    element = std::move(*source);
  }
}

/// That two elements of one buffer are at the same address. Strides may make
/// different indices meet, and those that we cannot see may be zero.
static Condition coincide(IntegerFacts &facts, const Element &a,
                          const Element &b) {
  auto type = cast<MemRefType>(a.buffer.getType());
  Condition all = Condition::always();
  if (type.getLayout().isIdentity()) {
    for (auto [i, j] : llvm::zip(a.indices, b.indices))
      all = std::move(all) && equal(i, j);
    return all;
  }

  SmallVector<LinearIndex> strides;
  SmallVector<int64_t> known;
  int64_t offset = 0;
  if (auto view = a.buffer.getDefiningOp<memref::ReinterpretCastOp>())
    for (OpFoldResult stride : view.getMixedStrides())
      strides.push_back(facts.valueOf(stride));
  else if (succeeded(type.getStridesAndOffset(known, offset)) &&
           ShapedType::isStaticShape(known))
    llvm::append_range(strides, known);
  LinearIndex distance;
  for (auto [stride, i, j] : llvm::zip(strides, a.indices, b.indices))
    distance = distance + facts.multiply(i, stride) - facts.multiply(j, stride);
  return equal(distance, 0);
}

static bool isLocatable(const Access &access) {
  return access.buffer && isa<MemRefType>(access.buffer.getType());
}

Directions refold::findDirections(CountedLoop first, const Access &a,
                                  CountedLoop second, const Access &b) {
  if (!mayOverlap(a, b, first))
    return {};
  if (!isLocatable(a) || !isLocatable(b))
    return {true, true, true};

  IntegerFacts facts;
  Element x = locate(facts, a);
  LinearIndex i = facts.valueOf(first.getInductionVar());
  facts.forgetInside(first);
  Element y = locate(facts, b);
  LinearIndex j = facts.valueOf(second.getInductionVar());
  if (!isSameView(x.buffer, y.buffer) ||
      x.buffer.getType() != y.buffer.getType())
    return {true, true, true};

  // Each iteration has a buffer of its own, or perhaps a view of its own.
  Operation *origin = x.buffer.getDefiningOp();
  if (isDefinedInside(x.buffer, first) &&
      !isa_and_nonnull<memref::GetGlobalOp>(origin)) {
    bool isOwn = isa_and_nonnull<memref::AllocOp, memref::AllocaOp>(origin);
    return {!isOwn, true, !isOwn};
  }
  if (a.kind == Access::Kind::Free || b.kind == Access::Kind::Free)
    return {true, true, true};
  facts.assume(coincide(facts, x, y));
  // Two values of one induction variable are at least a step apart.
  LinearIndex gap = 1;
  if (!first.isUnsigned() &&
      (first == second || first.hasSameIterations(second)))
    gap = facts.valueOf(first.getStep());
  Directions found{facts.mayHold(i < j && i + gap <= j),
                   facts.mayHold(equal(i, j)),
                   facts.mayHold(j < i && j + gap <= i)};
  if (first.isUnsigned() && found.isCarried() && facts.mayHold(i < 0 || j < 0))
    found.earlier = found.later = true;
  return found;
}

Directions refold::findDirections(CountedLoop loop, const Access &a,
                                  const Access &b) {
  return findDirections(loop, a, loop, b);
}
