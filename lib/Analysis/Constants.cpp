//===- Constants.cpp - Values that are known at compile time --------------===//

#include "refold/Analysis/Constants.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;

Attribute refold::attributeOf(Value value) {
  Attribute constant;
  matchPattern(value, m_Constant(&constant));
  return constant;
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

DenseElementsAttr refold::gatherConstant(Attribute constant,
                                         ArrayRef<AffineExpr> indices,
                                         ArrayRef<int64_t> shape) {
  ShapedType type = typeOf(constant);
  int64_t width = type.getElementTypeBitWidth() / 8;
  AffineExpr position =
      linearize(type.getContext(), indices, computeStrides(type.getShape())) *
      width;
  auto steps = llvm::map_to_vector(
      llvm::seq<unsigned>(shape.size()),
      [&](unsigned axis) { return coefficientOf(position, axis); });

  std::vector<char> bytes(llvm::product_of(shape) * width);
  char *into = bytes.data();
  auto copy = [&](auto &copy, size_t axis, const char *from) -> void {
    if (axis == shape.size())
      into = std::copy_n(from, width, into);
    else
      for (int64_t index = 0; index < shape[axis]; ++index)
        copy(copy, axis + 1, from + index * steps[axis]);
  };
  copy(copy, 0, bytesOf(constant).data() + constantOf(position));
  return DenseElementsAttr::getFromRawBuffer(
      RankedTensorType::get(shape, type.getElementType()), bytes);
}

Attribute refold::elementOf(ElementsAttr constant, ArrayRef<int64_t> indices) {
  if (auto dense = dyn_cast<DenseElementsAttr>(constant))
    return dense.getValues<Attribute>()[llvm::to_vector_of<uint64_t>(indices)];
  return gatherConstant(constant,
                        getAffineConstantExprs(indices, constant.getContext()),
                        {})
      .getSplatValue<Attribute>();
}

namespace {
struct Function {
  StringLiteral op;
  double (*evaluate)(double, double);
};
} // namespace

/// A function of one operand is given it twice.
static constexpr Function functions[] = {
    {"arith.addf", [](double a, double b) { return a + b; }},
    {"arith.subf", [](double a, double b) { return a - b; }},
    {"arith.mulf", [](double a, double b) { return a * b; }},
    {"arith.divf", [](double a, double b) { return a / b; }},
    {"arith.negf", [](double a, double) { return -a; }},
    {"arith.extf", [](double a, double) { return a; }},
    {"arith.truncf", [](double a, double) { return a; }},
    {"math.sqrt", [](double a, double) { return std::sqrt(a); }},
    {"math.rsqrt", [](double a, double) { return 1 / std::sqrt(a); }},
};

static const Function *functionOf(Expr part) {
  const Function *found =
      llvm::find_if(functions, [&](const Function &function) {
        return part->name && part->name->getStringRef() == function.op;
      });
  return found == std::end(functions) ? nullptr : found;
}

static Expr expandAll(Expr value) {
  return expand(value, [](Expr) { return true; });
}

bool refold::isTabulable(const Stage &stage, Expr value) {
  SmallVector<int64_t> extents = stage.staticExtents();
  auto isKnown = [&](Expr part) {
    if (!isa<FloatType>(part->type) || part->type.getIntOrFloatBitWidth() > 64)
      return false;
    if (!part->isRead())
      return part->isConstant() || functionOf(part);
    return !part->attribute && isStored(attributeOf(part->source)) &&
           llvm::all_of(part->indices, [&](AffineExpr index) {
             return rangeOf(index, extents).has_value();
           });
  };
  return !anyPart(expandAll(value), std::not_fn(isKnown));
}

std::vector<double> refold::tabulate(const Stage &stage, Expr value) {
  Stage box = stage.over(value->axes, expandAll(value));
  SmallVector<int64_t> shape = box.staticExtents();
  DenseMap<Expr, std::vector<double>> tables;
  walk(box.values(), [&](Expr part) {
    std::vector<double> table(llvm::product_of(shape),
                              part->number().value_or(0));
    if (part->isRead())
      llvm::transform(
          gatherConstant(attributeOf(part->source), part->indices, shape)
              .getValues<APFloat>(),
          table.begin(), std::mem_fn(&APFloat::convertToDouble));
    if (const Function *function = functionOf(part))
      std::ranges::transform(tables.at(part->operands.front()),
                             tables.at(part->operands.back()), table.begin(),
                             function->evaluate);
    // A narrowing cast is meant to round.
    if (part->is<arith::TruncFOp>())
      for (double &number : table) {
        APFloat narrow(number);
        bool inexact = false;
        narrow.convert(cast<FloatType>(part->type).getFloatSemantics(),
                       APFloat::rmNearestTiesToEven, &inexact);
        number = narrow.convertToDouble();
      }
    tables[part] = std::move(table);
  });
  return std::move(tables[box.outputs[0].value]);
}
