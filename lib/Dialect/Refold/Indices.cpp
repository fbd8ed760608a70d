//===- Indices.cpp - Linear indices and extents ---------------------------===//

#include "refold/Dialect/Refold/Indices.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Dialect/Refold/ExtentFacts.h"

using namespace refold;

bool refold::isLinear(AffineExpr index) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(index);
  if (!binary)
    return true;
  if (index.getKind() == AffineExprKind::Add)
    return isLinear(binary.getLHS()) && isLinear(binary.getRHS());
  return index.getKind() == AffineExprKind::Mul && isLinear(binary.getLHS()) &&
         isa<AffineConstantExpr>(binary.getRHS());
}

// A null variable stands for the constant term.
int64_t refold::coefficientOf(AffineExpr index, AffineExpr variable) {
  if (auto constant = dyn_cast<AffineConstantExpr>(index))
    return variable ? 0 : constant.getValue();
  auto binary = dyn_cast<AffineBinaryOpExpr>(index);
  if (!binary)
    return index == variable;
  int64_t left = coefficientOf(binary.getLHS(), variable);
  if (index.getKind() == AffineExprKind::Add)
    return left + coefficientOf(binary.getRHS(), variable);
  return left * cast<AffineConstantExpr>(binary.getRHS()).getValue();
}

int64_t refold::coefficientOf(AffineExpr index, unsigned axis) {
  return coefficientOf(index, getAffineDimExpr(axis, index.getContext()));
}

int64_t refold::constantOf(AffineExpr index) {
  return coefficientOf(index, AffineExpr());
}

bool refold::hasSymbols(AffineExpr index) {
  bool found = false;
  index.walk([&](AffineExpr part) { found |= isa<AffineSymbolExpr>(part); });
  return found;
}

std::optional<unsigned> refold::asAxis(AffineExpr index) {
  if (auto dim = dyn_cast<AffineDimExpr>(index))
    return dim.getPosition();
  return std::nullopt;
}

Indices refold::identityIndices(unsigned rank, MLIRContext *context) {
  return Indices(AffineMap::getMultiDimIdentityMap(rank, context).getResults());
}

std::optional<std::pair<int64_t, int64_t>>
refold::rangeOf(AffineExpr index, ArrayRef<int64_t> extents) {
  if (hasSymbols(index))
    return std::nullopt;
  int64_t least = constantOf(index), greatest = least;
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    int64_t factor = coefficientOf(index, axis), span = 0;
    if (factor == 0)
      continue;
    int64_t &end = factor < 0 ? least : greatest;
    if (extent <= 0 || llvm::MulOverflow(factor, extent - 1, span) ||
        llvm::AddOverflow(end, span, end))
      return std::nullopt;
  }
  return std::pair(least, greatest);
}

OpFoldResult refold::extentOf(OpBuilder &builder, Value array, unsigned dim) {
  auto type = cast<ShapedType>(array.getType());
  if (!type.isDynamicDim(dim))
    return builder.getIndexAttr(type.getDimSize(dim));

  if (auto op = array.getDefiningOp<MapReducePostOp>()) {
    unsigned number = cast<OpResult>(array).getResultNumber();
    Attribute map =
        op.getMaps().getValue().take_back(op.getNumResults())[number];
    unsigned axis = cast<AffineMapAttr>(map).getValue().getDimPosition(dim);
    return getAsOpFoldResult(op.getDynamicExtents()[llvm::count_if(
        op.getStaticExtents().take_front(axis), ShapedType::isDynamic)]);
  }
  if (auto op = array.getDefiningOp<tensor::EmptyOp>())
    return getAsOpFoldResult(op.getDynamicSize(dim));
  if (auto op = array.getDefiningOp<LoopOp>())
    return extentOf(
        builder, op.getInits()[cast<OpResult>(array).getResultNumber()], dim);
  if (auto op = array.getDefiningOp<AccumulateOp>())
    return extentOf(builder, op.getDest(), dim);
  if (auto op = array.getDefiningOp<ScatterOp>())
    return extentOf(builder, op.getDest(), dim);
  if (auto op = array.getDefiningOp<ScanOp>())
    return extentOf(builder, op.getInputs().front(), dim);
  if (auto op = array.getDefiningOp<tensor::CastOp>();
      op && op.getSource().getType().hasRank())
    return extentOf(builder, op.getSource(), dim);
  if (auto argument = dyn_cast<BlockArgument>(array))
    if (auto op = dyn_cast<LoopOp>(argument.getOwner()->getParentOp())) {
      unsigned number = argument.getArgNumber();
      if (argument.getOwner() == op.getBody())
        number -= 2 * op.getRank();
      return extentOf(builder, op.getInits()[number % op.getNumResults()], dim);
    }

  // Directly after its array, a `dim` dominates every use and merges with its
  // duplicates.
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointAfterValue(array);
  // As a product, the extent is known before any buffer exists.
  if (auto op = array.getDefiningOp<tensor::CollapseShapeOp>())
    if (auto product = reifyDimOfResult(builder, op, 0, dim);
        succeeded(product))
      return *product;
  if (isa<MemRefType>(type))
    return getAsOpFoldResult(
        builder.createOrFold<memref::DimOp>(array.getLoc(), array, dim));
  return getAsOpFoldResult(
      builder.createOrFold<tensor::DimOp>(array.getLoc(), array, dim));
}

SmallVector<OpFoldResult> refold::extentsOf(OpBuilder &builder, Value array) {
  unsigned rank = cast<ShapedType>(array.getType()).getRank();
  return llvm::map_to_vector(llvm::seq(rank), [&](unsigned dim) {
    return extentOf(builder, array, dim);
  });
}

std::optional<int64_t> refold::boundOf(OpFoldResult extent) {
  if (auto limits = limitsOf(extent))
    return limits->second;
  if (auto least = cast<Value>(extent).getDefiningOp<arith::MinSIOp>())
    return getConstantIntValue(least.getRhs());
  auto argument = dyn_cast<BlockArgument>(cast<Value>(extent));
  if (!argument)
    return std::nullopt;
  auto loop = dyn_cast<LoopOp>(argument.getOwner()->getParentOp());
  if (!loop)
    return std::nullopt;
  unsigned dim = argument.getArgNumber() / 2;
  if (argument.getArgNumber() % 2 == 0)
    return boundOf(loop.getExtents()[dim]);
  return std::min(loop.getSteps()[dim],
                  boundOf(loop.getExtents()[dim]).value_or(INT64_MAX));
}
