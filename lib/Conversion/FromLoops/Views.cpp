//===- Views.cpp - Translating subscripts through memref views ------------===//

#include "Views.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace refold;
using namespace refold::nests;

static bool isView(Operation *op) {
  return isa_and_nonnull<memref::AssumeAlignmentOp, memref::CastOp,
                         memref::CollapseShapeOp, memref::ExpandShapeOp,
                         memref::ReinterpretCastOp, memref::SubViewOp,
                         memref::TransposeOp>(op) &&
         isa<MemRefType>(op->getOperand(0).getType());
}

static bool mergesDimensions(Operation *view) {
  auto collapse = dyn_cast<memref::CollapseShapeOp>(view);
  if (!collapse)
    return isa<memref::ReinterpretCastOp>(view);
  return llvm::any_of(
      collapse.getReassociationIndices(), [&](ArrayRef<int64_t> group) {
        return llvm::count_if(group, [&](int64_t dim) {
                 return collapse.getSrcType().getDimSize(dim) != 1;
               }) > 1;
      });
}

/// The offset and then the strides of a view that merges dimensions. None if
/// they are not at hand.
static SmallVector<OpFoldResult> layoutOf(Operation *view) {
  if (auto cast = dyn_cast<memref::ReinterpretCastOp>(view)) {
    SmallVector<OpFoldResult> layout = cast.getMixedOffsets();
    layout.append(cast.getMixedStrides());
    return layout;
  }
  auto [layout, offset] =
      cast<memref::CollapseShapeOp>(view).getType().getStridesAndOffset();
  layout.insert(layout.begin(), offset);
  if (llvm::any_of(layout, ShapedType::isDynamic))
    return {};
  return getAsIndexOpFoldResult(view->getContext(), layout);
}

Value nests::rootOf(Value array) {
  Operation *view = array.getDefiningOp();
  if (!isView(view))
    return array;
  Value root = rootOf(view->getOperand(0));
  if (!mergesDimensions(view))
    return root;
  // A layout counts from the start of the allocation, and so does a dense root.
  auto type = cast<MemRefType>(root.getType());
  return type.getLayout().isIdentity() && !layoutOf(view).empty() &&
                 (type.getRank() == 1 || type.hasStaticShape())
             ? root
             : array;
}

bool nests::isFlattened(Value root) {
  SmallVector<Value> views{root};
  while (!views.empty())
    for (Operation *user : views.pop_back_val().getUsers()) {
      if (!isView(user) || rootOf(user->getResult(0)) != root)
        continue;
      if (mergesDimensions(user))
        return true;
      views.push_back(user->getResult(0));
    }
  return false;
}

Expr nests::flatten(ExprPool &pool, ArrayRef<Expr> indices,
                    ArrayRef<int64_t> shape) {
  Expr position = indices.empty() ? literal(pool, 0) : indices[0];
  for (auto [index, extent] : llvm::drop_begin(llvm::zip(indices, shape),
                                               /*N=*/!indices.empty()))
    position = plus(times(position, extent), index);
  return position;
}

Exprs nests::indicesInRoot(ExprPool &pool, Value array, Exprs indices,
                           bool isFlat, function_ref<Expr(Value)> valueOf) {
  auto lift = [&](OpFoldResult value) {
    return isa<Value>(value) ? valueOf(cast<Value>(value))
                             : pool.index(pool.symbol(value));
  };
  auto scale = [&](Expr index, OpFoldResult factor) {
    return pool.apply<arith::MulIOp>({index, lift(factor)});
  };
  for (Value root = rootOf(array); array != root;
       array = array.getDefiningOp()->getOperand(0)) {
    Operation *view = array.getDefiningOp();
    if (mergesDimensions(view)) {
      SmallVector<OpFoldResult> layout = layoutOf(view);
      Expr position = lift(layout[0]);
      for (auto [index, stride] : llvm::zip(indices, llvm::drop_begin(layout)))
        position = plus(position, scale(index, stride));
      return {position};
    }

    auto shape = cast<MemRefType>(view->getOperand(0).getType()).getShape();
    Exprs outer(shape.size(), literal(pool, 0));
    if (auto slice = dyn_cast<memref::SubViewOp>(view)) {
      llvm::SmallBitVector dropped = slice.getDroppedDims();
      const Expr *index = indices.begin();
      for (auto [dim, offset, stride] :
           llvm::enumerate(slice.getMixedOffsets(), slice.getMixedStrides()))
        outer[dim] = dropped[dim] ? lift(offset)
                                  : plus(lift(offset), scale(*index++, stride));
    } else if (auto expand = dyn_cast<memref::ExpandShapeOp>(view)) {
      SmallVector<OpFoldResult> extents = expand.getMixedOutputShape();
      for (auto [index, group] :
           llvm::zip(outer, expand.getReassociationIndices()))
        for (int64_t dim : group)
          index = plus(scale(index, extents[dim]), indices[dim]);
    } else if (auto collapse = dyn_cast<memref::CollapseShapeOp>(view)) {
      for (auto [index, group] :
           llvm::zip(indices, collapse.getReassociationIndices()))
        for (int64_t dim : group)
          if (shape[dim] != 1)
            outer[dim] = index;
    } else if (auto transpose = dyn_cast<memref::TransposeOp>(view)) {
      for (auto [dim, index] : llvm::enumerate(indices))
        outer[transpose.getPermutation().getDimPosition(dim)] = index;
    } else {
      outer = indices;
    }
    indices = outer;
  }
  if (!isFlat)
    return indices;
  return {flatten(pool, indices, cast<ShapedType>(array.getType()).getShape())};
}
