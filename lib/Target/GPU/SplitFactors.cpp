//===- SplitFactors.cpp - An f32 factor as two of bf16 --------------------===//
//
// The chunks of a scan or a recurrence multiply by states and tiles of f32. One
// bf16 would lose such a state: its terms may share an offset that the product
// cancels. Two keep 16 bits, which is 8 more than a result in bf16 shows:
//
//   x = high + low,  high = bf16(x),  low = bf16(x - high)
//   sum(x * y)  ->  sum(high(x) * high(y)) + sum(low(x) * high(y))
//                                          + sum(high(x) * low(y))
//
// A factor that is a bf16 already has no low part. Each of these products takes
// half the time of one in TF32, and each element is split once, by a map.
//
//===----------------------------------------------------------------------===//

#include "Rounding.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Formula.h"

using namespace refold;

static bool returnsOnlyBFloats(Operation *op) {
  auto function = op->getParentOfType<FunctionOpInterface>();
  return function && function.getNumResults() > 0 &&
         llvm::all_of(function.getResultTypes(), [](Type type) {
           return getElementTypeOrSelf(type).isBF16();
         });
}

/// Creates the parts of `factor`, widened again. The high part is the first.
static Exprs createParts(OpBuilder &builder, const Stage &stage, Expr factor) {
  Type half = builder.getBF16Type();
  Expr source = factor;
  while (Expr inner = lookThrough(source))
    source = inner;
  if (unwidened(source)->type == half && unwidened(source)->isRead())
    return {source};

  // A stored factor is split whole, where it is made, once for all its readers.
  ExprPool &pool = *stage.pool;
  OpBuilder::InsertionGuard guard(builder);
  bool isStored = factor->isRead() && !factor->attribute &&
                  isa<TensorType>(factor->source.getType());
  if (isStored)
    builder.setInsertionPointAfterValue(factor->source);
  Stage domain = isStored ? stageLike(builder, pool, stage.loc, factor->source)
                          : stage.over(factor->axes, factor);
  Expr whole = isStored ? pool.read(factor->source, domain.outputs[0].indices)
                        : domain.values()[0];
  auto create = [&](Expr part) {
    domain.outputs[0].value = convert(part, half);
    return convert(
        pool.read(domain.build(builder).getResult(0),
                  isStored ? factor->indices : stage.indicesOf(factor->axes)),
        factor->type);
  };
  Expr rounded = convert(convert(whole, half), factor->type);
  return {create(whole), create(pool.apply<arith::SubFOp>({whole, rounded}))};
}

void simt::splitFactors(RewriterBase &rewriter, StageOp op) {
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  std::optional<Contraction> product = matchContraction(stage);
  if (!product || product->unit != Contraction::Unit::Tf32 ||
      !stage.allows(Licence::Split) || stage.allows(Licence::Tf32) ||
      !returnsOnlyBFloats(op))
    return;

  rewriter.setInsertionPoint(op);
  Exprs left = createParts(rewriter, stage, product->left),
        right = createParts(rewriter, stage, product->right), corrections;
  if (left.size() > 1)
    corrections.push_back(times(left[1], right[0]));
  if (right.size() > 1)
    corrections.push_back(times(left[0], right[1]));
  Accumulator &sum = stage.accumulators[0];
  for (Expr term : corrections) {
    Stage partial = stage;
    partial.accumulators[0].term = term;
    partial.outputs = {
        {pool.argument(0, term->type), stage.indicesOf(stage.parallelAxes())}};
    sum.init = createRead(rewriter, partial);
  }
  sum.term = times(left[0], right[0]);
  stage.replace(rewriter, op);
}
