//===- Domain.cpp - Iteration domains, and index arithmetic ---------------===//

#include "Domain.h"

using namespace refold;
using namespace refold::nests;

Expr nests::literal(ExprPool &pool, int64_t value) {
  return pool.index(getAffineConstantExpr(value, pool.getContext()));
}

Expr nests::plus(Expr left, Expr right) {
  return left->pool->apply<arith::AddIOp>({left, right});
}

Expr nests::minus(Expr left, Expr right) {
  return left->pool->apply<arith::SubIOp>({left, right});
}

Expr nests::times(Expr left, int64_t factor) {
  return left->pool->apply<arith::MulIOp>({left, literal(*left->pool, factor)});
}

Exprs nests::applyMap(ExprPool &pool, AffineMap map, ArrayRef<Expr> operands) {
  return llvm::map_to_vector<2>(map.getResults(), [&](AffineExpr result) {
    return pool.affine(result, operands, operands.drop_front(map.getNumDims()));
  });
}

Expr nests::atLeastZero(Expr index) {
  return compare(arith::CmpIPredicate::sge, index, literal(*index->pool, 0));
}

Expr nests::isZero(Expr index) {
  return both(atLeastZero(index), atLeastZero(times(index, -1)));
}

Expr nests::isWithin(Expr index, AffineExpr extent) {
  return both(atLeastZero(index),
              atLeastZero(minus(index->pool->index(extent - 1), index)));
}

Expr nests::isWithin(ExprPool &pool, ArrayRef<Expr> point,
                     ArrayRef<AffineExpr> extents) {
  Expr inside = pool.boolean(true);
  for (auto [index, extent] : llvm::zip_equal(point, extents))
    inside = both(inside, isWithin(index, extent));
  return inside;
}

Expr nests::isNonEmpty(ExprPool &pool, ArrayRef<AffineExpr> extents) {
  return isWithin(pool, Exprs(extents.size(), literal(pool, 0)), extents);
}

AffineExpr nests::asAffine(Expr index) {
  return index->kind == ExprKind::Index ? index->indices[0] : AffineExpr();
}

Exprs nests::asExprs(ExprPool &pool, ArrayRef<AffineExpr> indices) {
  return llvm::map_to_vector<2>(
      indices, [&](AffineExpr index) { return pool.index(index); });
}

Exprs nests::pointOf(ExprPool &pool, ArrayRef<AffineExpr> extents) {
  Exprs point;
  for (auto [axis, extent] : llvm::enumerate(extents))
    point.push_back(extent == 1 ? literal(pool, 0)
                                : pool.index(pool.axis(axis)));
  return point;
}

Expr nests::evaluateAt(Expr value, ArrayRef<Expr> point) {
  if (llvm::all_of(point, asAffine))
    return substitute(value, llvm::map_to_vector(point, asAffine));
  ExprPool &pool = *value->pool;
  Exprs symbols;
  for (unsigned position : llvm::seq(pool.getSymbols().size()))
    symbols.push_back(
        pool.index(getAffineSymbolExpr(position, pool.getContext())));
  return replace(value, [&](Expr part) -> Expr {
    if (!part->isLeaf() || !part->axes)
      return nullptr;
    auto indices = llvm::map_to_vector(part->indices, [&](AffineExpr index) {
      return pool.affine(index, point, symbols);
    });
    return part->isRead() ? pool.gather(part->source, indices) : indices[0];
  });
}

AffineExpr nests::greatestOf(ExprPool &pool, AffineExpr index,
                             ArrayRef<AffineExpr> extents) {
  Indices corner;
  for (auto [axis, extent] : llvm::enumerate(extents))
    corner.push_back((extent - 1) * (coefficientOf(index, axis) > 0));
  return pool.simplify(index.replaceDims(corner));
}
