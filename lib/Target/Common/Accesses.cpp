//===- Accesses.cpp - How a stage moves through memory --------------------===//

#include "refold/Target/Common/Accesses.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "refold/Analysis/Cost.h"
#include "refold/Target/Common/Structs.h"

using namespace refold;

AffineExpr refold::indexOf(Expr access, unsigned dim) {
  if (access->isRead())
    return access->indices[dim];
  Expr index = access->operands[dim];
  return index->kind == ExprKind::Index ? index->indices[0] : AffineExpr();
}

Exprs refold::placesOf(const Stage &stage, StageOp op) {
  Exprs places;
  for (auto [number, output] : llvm::enumerate(stage.outputs))
    places.push_back(stage.pool->read(
        output.buffer ? output.buffer : op.getResult(number), output.indices));
  return places;
}

bool refold::isDense(Value array) {
  auto buffer = dyn_cast<MemRefType>(array.getType());
  return !buffer || buffer.getLayout().isIdentity();
}

SmallVector<int64_t> refold::stridesOf(Value array) {
  auto type = cast<ShapedType>(array.getType());
  if (!isDense(array))
    return cast<MemRefType>(type).getStridesAndOffset().first;
  SmallVector<int64_t> strides(type.getRank(), 1);
  for (int64_t dim = type.getRank() - 1; dim > 0; --dim)
    strides[dim - 1] = (SaturatedInteger::wrap(strides[dim]) *
                        SaturatedInteger::wrap(type.getDimSize(dim)))
                           .asInteger();
  return strides;
}

std::optional<unsigned> refold::findStepDim(Expr access, unsigned axis) {
  std::optional<unsigned> found;
  for (unsigned dim :
       llvm::seq(cast<ShapedType>(access->source.getType()).getRank())) {
    AffineExpr index = indexOf(access, dim);
    if (index ? !index.isFunctionOfDim(axis)
              : !access->operands[dim]->uses(axis))
      continue;
    if (found || !index || coefficientOf(index, axis) != 1)
      return std::nullopt;
    found = dim;
  }
  return found;
}

bool refold::isContiguous(Expr access, unsigned axis,
                          const InnerDims &innerDims) {
  std::optional<unsigned> dim = findStepDim(access, axis);
  auto chosen = innerDims.find(access->source);
  return dim &&
         (chosen == innerDims.end() ? stridesOf(access->source)[*dim] == 1
                                    : chosen->second == *dim);
}

Type refold::storedTypeOf(Type element) {
  return isa<IntegerType>(element)
             ? IntegerType::get(element.getContext(), 8 * bytesOf(element))
             : element;
}

Value refold::createFlatView(ImplicitLocOpBuilder &builder, Value base) {
  auto type = cast<MemRefType>(base.getType());
  auto flat = [&](Type element) {
    return MemRefType::get(ShapedType::kDynamic, element,
                           MemRefLayoutAttrInterface(), type.getMemorySpace());
  };
  OpFoldResult endless =
      arith::ConstantIndexOp::create(builder, INT64_MAX).getResult();
  Value elements = memref::ReinterpretCastOp::create(
      builder, flat(type.getElementType()), base, builder.getIndexAttr(0),
      ArrayRef(endless), {builder.getIndexAttr(1)});
  return reinterpret(builder, elements,
                     flat(storedTypeOf(type.getElementType())));
}
