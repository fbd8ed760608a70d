//===- ConstantToStage.cpp - Constants that are formulas of their indices -===//

#include "Import.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace refold;

namespace {
/// The bits of a constant's elements, wherever they are stored.
class Elements {
public:
  explicit Elements(Attribute value) {
    auto type = dyn_cast<RankedTensorType>(cast<TypedAttr>(value).getType());
    if (!type || !type.getElementType().isSignlessIntOrFloat() ||
        type.getElementTypeBitWidth() > 64)
      return;
    element = type.getElementType();
    width = llvm::divideCeil(type.getElementTypeBitWidth(), 8);
    auto dense = dyn_cast<DenseElementsAttr>(value);
    if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
      bytes = resource.getData();
    else if (dense && element.isInteger(1))
      flags = dense;
    else if (dense)
      bytes = dense.getRawData();
    readable = flags || std::ssize(bytes) == width * type.getNumElements();
  }

  uint64_t operator[](int64_t position) const {
    if (flags)
      return flags.getValues<bool>()[position];
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[position * width], width);
    return bits;
  }

  TypedAttr attribute(uint64_t bits) const {
    APInt value(element.getIntOrFloatBitWidth(), bits, false, true);
    if (auto real = dyn_cast<FloatType>(element))
      return FloatAttr::get(real, APFloat(real.getFloatSemantics(), value));
    return IntegerAttr::get(element, value);
  }

  bool readable = false;
  Type element;

private:
  int64_t width = 0;
  ArrayRef<char> bytes;
  DenseElementsAttr flags;
};
} // namespace

/// start + step * i, for a vector of integers.
static Expr matchProgression(ExprPool &pool, const Elements &elements,
                             int64_t length, AffineExpr i) {
  if (!elements.element.isInteger(32) && !elements.element.isInteger(64))
    return nullptr;
  auto at = [&](int64_t position) {
    return llvm::SignExtend64(elements[position],
                              elements.element.getIntOrFloatBitWidth());
  };
  if (!llvm::isInt<24>(at(0)) || !llvm::isInt<24>(at(1)))
    return nullptr;
  for (int64_t position = 2; position < length; ++position)
    if (at(position) != at(0) + (at(1) - at(0)) * position)
      return nullptr;
  return pool.apply<arith::IndexCastOp>(
      elements.element, {pool.index(i * (at(1) - at(0)) + at(0))});
}

/// start + step * i, for a vector of floats that hold each step exactly.
static Expr matchFloatProgression(ExprPool &pool, const Elements &elements,
                                  ArrayRef<int64_t> shape, unsigned dim) {
  auto at = [&](int64_t position) {
    return positionUnit *
           cast<FloatAttr>(elements.attribute(elements[position]))
               .getValueAsDouble();
  };
  // Two or three numbers in a row are more likely weights than positions.
  constexpr int64_t shortest = 4;
  constexpr double largest = 0x1p34;
  if (shape[dim] < shortest || !(std::abs(at(0)) < largest) ||
      !(std::abs(at(1)) < largest) || at(0) == at(1))
    return nullptr;
  auto start = int64_t(at(0)), step = int64_t(at(1)) - start;
  for (int64_t position : llvm::seq(shape[dim])) {
    int64_t expected = start + step * position;
    if (at(position) != double(expected) ||
        std::signbit(at(position)) != (expected < 0))
      return nullptr;
  }
  return asFloatPosition(pool, pool.axis(dim) * step + start, elements.element,
                         shape);
}

/// low <= j - i <= high ? inside : outside, for a matrix.
static Expr matchBand(ExprPool &pool, const Elements &elements, int64_t rows,
                      int64_t columns, AffineExpr i, AffineExpr j) {
  auto diagonal = [&](int64_t offset) {
    return elements[offset < 0 ? -offset * columns : offset];
  };
  uint64_t outside = diagonal(1 - rows);
  int64_t low = 1 - rows;
  while (low < columns && diagonal(low) == outside)
    ++low;
  if (low == columns)
    return nullptr;
  uint64_t inside = diagonal(low);
  int64_t high = low;
  while (high + 1 < columns && diagonal(high + 1) == inside)
    ++high;
  for (int64_t row : llvm::seq(rows))
    for (int64_t column : llvm::seq(columns)) {
      bool isInside = low <= column - row && column - row <= high;
      if (elements[row * columns + column] != (isInside ? inside : outside))
        return nullptr;
    }
  return select(
      both(nonNegative(pool, j - i - low), nonNegative(pool, i - j + high)),
      pool.constant(elements.attribute(inside)),
      pool.constant(elements.attribute(outside)));
}

/// The formula of a constant, over its dimensions, or null.
static Expr matchFormula(ExprPool &pool, arith::ConstantOp op) {
  if (auto splat = dyn_cast<SplatElementsAttr>(op.getValue())) {
    auto value = splat.getSplatValue<Attribute>();
    return splat.getElementType().isSignlessIntOrIndexOrFloat()
               ? pool.constant(cast<TypedAttr>(value))
               : nullptr;
  }
  Elements elements(op.getValue());
  ArrayRef<int64_t> shape = cast<ShapedType>(op.getType()).getShape();
  if (!elements.readable || llvm::is_contained(shape, 0))
    return nullptr;
  auto dims =
      llvm::filter_to_vector(llvm::seq<unsigned>(shape.size()),
                             [&](unsigned dim) { return shape[dim] != 1; });
  if (dims.empty())
    return pool.constant(elements.attribute(elements[0]));
  if (dims.size() == 1 && isa<FloatType>(elements.element))
    return matchFloatProgression(pool, elements, shape, dims[0]);
  if (dims.size() == 1)
    return matchProgression(pool, elements, shape[dims[0]], pool.axis(dims[0]));
  if (dims.size() == 2)
    return matchBand(pool, elements, shape[dims[0]], shape[dims[1]],
                     pool.axis(dims[0]), pool.axis(dims[1]));
  return nullptr;
}

static LogicalResult convertConstant(arith::ConstantOp op,
                                     PatternRewriter &rewriter) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  if (!type || type.getRank() > maxAxes)
    return failure();
  ExprPool pool(op.getContext());
  Expr formula = matchFormula(pool, op);
  if (!formula)
    return rewriter.notifyMatchFailure(op, "it follows no simple formula");
  Stage stage = stageLike(rewriter, pool, op.getLoc(), op);
  stage.outputs[0].value = formula;
  stage.replace(rewriter, op);
  return success();
}

void refold::populateConstantToStagePatterns(RewritePatternSet &patterns) {
  patterns.add(convertConstant);
}
