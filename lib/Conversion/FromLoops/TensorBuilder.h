//===- TensorBuilder.h - From formulas to stages and scans ------*- C++ -*-===//
//
// Stages run over a whole box, even the iterations that the source skips. There
// a read may be out of bounds, so it is padded, and a gather reads element 0.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_CONVERSION_FROMLOOPS_TENSORBUILDER_H
#define REFOLD_LIB_CONVERSION_FROMLOOPS_TENSORBUILDER_H

#include "Formulas.h"

namespace refold::nests {

class TensorBuilder {
public:
  TensorBuilder(OpBuilder &builder, Formulas &formulas)
      : builder(builder), formulas(formulas), pool(formulas.pool),
        facts(formulas.facts) {}

  /// Creates the tensor of `formula` and all that it needs, each only once. It
  /// lacks the dimensions of extent 1 unless it `keepsUnits`.
  Value build(Formula &formula, bool keepsUnits = false);

private:
  /// `value` on tensors, in a form that is safe all over a box.
  Expr lower(Expr value, ArrayRef<AffineExpr> extents);
  Expr lowerRead(Formula &formula, Exprs point, const Domain &box);
  Expr lowerValue(Formula &formula);
  Stage stageOf(Formula &formula, Expr value, bool keepsUnits);
  Value buildNonEmpty(Formula &formula, const Domain &box);
  Value buildReduction(Formula &formula);
  Value buildScan(Formula &formula);
  Value buildSteps(Formula &first);
  OpFoldResult buildExtent(Location loc, AffineExpr extent);
  bool isUndefined(Expr value);

  OpBuilder &builder;
  Formulas &formulas;
  ExprPool &pool;
  const Facts &facts;
  DenseMap<Formula *, Expr> lowered;
  DenseMap<Formula *, Value> tensors;
  DenseMap<AffineExpr, OpFoldResult> builtExtents;
};

/// `tensor` with one dimension.
Value collapse(OpBuilder &builder, Value tensor);

} // namespace refold::nests

#endif // REFOLD_LIB_CONVERSION_FROMLOOPS_TENSORBUILDER_H
