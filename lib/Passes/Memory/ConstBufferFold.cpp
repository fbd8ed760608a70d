//===- ConstBufferFold.cpp - Loads from constant buffers ------------------===//

#include "LoadOrStore.h"
#include "PrivateGlobals.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "refold/Analysis/Aliases.h"
#include "refold/Analysis/Constants.h"

#define GEN_PASS_DEF_CONSTBUFFERFOLDPASS
#include "refold/Passes/Passes.h"

using namespace refold;
using namespace refold::memory;

/// The row-major positions in `origin` of the `lanes` elements that a load
/// reads, if those are constants.
static std::optional<SmallVector<int64_t>>
findPositions(const Footprint &read, Value origin, int64_t lanes) {
  auto type = cast<MemRefType>(origin.getType());
  if (!type.getLayout().isIdentity())
    return std::nullopt;
  int64_t size = getSizeInBytes(type.getElementType());
  std::optional<int64_t> first;
  if (read.bytes.base == origin && read.bytes.isExact &&
      read.bytes.intervals[0].start.isMultipleOf(size)) {
    if (std::optional<int64_t> byte =
            read.bytes.intervals[0].start.getConstant())
      first = *byte / size;
  } else if (read.elements.base == origin && read.elements.isExact &&
             lanes == 1) {
    LinearIndex position;
    for (auto [interval, extent] :
         llvm::zip(read.elements.intervals, type.getShape()))
      position = position * extent + interval.start;
    first = position.getConstant();
  }
  if (!first || *first < 0 || *first > type.getNumElements() - lanes)
    return std::nullopt;
  return llvm::to_vector(llvm::seq(*first, *first + lanes));
}

namespace {
class ConstantBuffers {
public:
  explicit ConstantBuffers(Operation *root)
      : unwritten(findPrivateGlobals(root, symbols)) {
    if (unwritten.empty())
      return;
    for (const Access &access : Effects(root).accesses)
      if (access.writes() && access.buffer)
        for (Value origin : getOrigins(access.buffer))
          unwritten.remove(findGlobal(origin, symbols));
  }

  /// The literal that `load` reads, or null.
  TypedAttr fold(const LoadOrStore &load) {
    SmallVector<Value> origins = getOrigins(load.buffer);
    ElementsAttr contents =
        origins.size() == 1 ? getContents(origins[0]) : nullptr;
    Type type = load.value.getType();
    if (!contents || contents.getElementType() != getElementTypeOrSelf(type))
      return {};
    auto vector = dyn_cast<VectorType>(type);
    if (vector &&
        (vector.isScalable() || !getSizeInBytes(vector.getElementType())))
      return {};

    SmallVector<Attribute> elements;
    if (auto splat = dyn_cast<SplatElementsAttr>(contents)) {
      elements.push_back(splat.getSplatValue<Attribute>());
    } else {
      // A transposed view has the same bytes in other lanes.
      if (vector && vector.getRank() > 1 &&
          !load.getBufferType().getLayout().isIdentity())
        return {};
      auto positions = findPositions(Footprint(load.getAccess()), origins[0],
                                     vector ? vector.getNumElements() : 1);
      if (!positions)
        return {};
      auto strides = computeStrides(contents.getShapedType().getShape());
      for (int64_t position : *positions)
        elements.push_back(elementOf(contents, delinearize(position, strides)));
    }
    Attribute literal =
        vector ? DenseElementsAttr::get(vector, elements) : elements.front();
    return arith::ConstantOp::isBuildableWith(literal, type)
               ? cast<TypedAttr>(literal)
               : TypedAttr();
  }

private:
  ElementsAttr getContents(Value origin) {
    Attribute contents;
    if (memref::GlobalOp global = findGlobal(origin, symbols)) {
      if (global.getConstant() || unwritten.contains(global))
        contents = global.getInitialValueAttr();
    } else if (auto bridge =
                   origin.getDefiningOp<bufferization::ToBufferOp>()) {
      if (bridge.getReadOnly())
        matchPattern(bridge.getTensor(), m_Constant(&contents));
    }
    bool isKnown = isa_and_nonnull<DenseIntOrFPElementsAttr>(contents) ||
                   isStored(contents);
    auto type = dyn_cast<MemRefType>(origin.getType());
    return isKnown && type && type.hasStaticShape()
               ? cast<ElementsAttr>(contents)
               : nullptr;
  }

  SymbolTableCollection symbols;
  SetVector<Operation *> unwritten;
};

struct ConstBufferFold
    : refold::impl::ConstBufferFoldPassBase<ConstBufferFold> {
  void runOnOperation() override {
    ConstantBuffers buffers(getOperation());
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](Operation *op) {
      std::optional<LoadOrStore> load = LoadOrStore::match(op);
      if (!load || load->isStore)
        return;
      if (TypedAttr literal = buffers.fold(*load)) {
        rewriter.setInsertionPoint(op);
        rewriter.replaceOpWithNewOp<arith::ConstantOp>(op, literal);
      }
    });
  }
};
} // namespace
