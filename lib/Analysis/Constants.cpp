//===- Constants.cpp - Values that are known at compile time --------------===//

#include "refold/Analysis/Constants.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"

using namespace refold;

Attribute refold::attributeOf(Value value) {
  Attribute constant;
  matchPattern(value, m_Constant(&constant));
  return constant;
}

Attribute refold::constantIn(Value array) {
  auto op = array.getDefiningOp<memref::GetGlobalOp>();
  return op ? SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
                  op, op.getNameAttr())
                  .getConstantInitValue()
            : attributeOf(array);
}

static ArrayRef<char> bytesOf(Attribute constant) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(constant))
    return resource.getData();
  return cast<DenseElementsAttr>(constant).getRawData();
}

static ShapedType typeOf(Attribute constant) {
  return cast<ElementsAttr>(constant).getShapedType();
}

bool refold::isStored(Attribute constant) {
  if (!isa_and_nonnull<DenseIntOrFPElementsAttr, DenseResourceElementsAttr>(
          constant))
    return false;
  ShapedType type = typeOf(constant);
  return type.getElementType().isIntOrFloat() &&
         type.getElementTypeBitWidth() % 8 == 0 && type.getNumElements() > 0 &&
         std::ssize(bytesOf(constant)) * 8 ==
             type.getNumElements() * type.getElementTypeBitWidth();
}

ArrayRef<char> refold::storedBytesOf(Attribute constant) {
  return isStored(constant) ? bytesOf(constant) : ArrayRef<char>();
}

bool refold::holdsFiniteFloats(Attribute constant) {
  if (!isStored(constant))
    return false;
  Type type = typeOf(constant).getElementType();
  if (!isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type))
    return false;
  uint64_t exponent = APFloat::getInf(cast<FloatType>(type).getFloatSemantics())
                          .bitcastToAPInt()
                          .getZExtValue();
  size_t width = type.getIntOrFloatBitWidth() / 8;
  for (ArrayRef<char> bytes = bytesOf(constant); !bytes.empty();
       bytes = bytes.drop_front(width)) {
    uint64_t bits = 0;
    std::memcpy(&bits, bytes.data(), width);
    if ((bits & exponent) == exponent)
      return false;
  }
  return true;
}

Attribute refold::elementOf(ElementsAttr constant, ArrayRef<int64_t> indices) {
  if (auto dense = dyn_cast<DenseElementsAttr>(constant))
    return dense.getValues<Attribute>()[llvm::to_vector_of<uint64_t>(indices)];
  ShapedType type = typeOf(constant);
  int64_t width = type.getElementTypeBitWidth() / 8;
  int64_t position = linearize(indices, computeStrides(type.getShape()));
  return DenseElementsAttr::getFromRawBuffer(
             RankedTensorType::get({}, type.getElementType()),
             bytesOf(constant).slice(position * width, width))
      .getSplatValue<Attribute>();
}
