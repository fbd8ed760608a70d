//===- TrimLoops.cpp - refold-trim-loops ----------------------------------===//
//
// A block may matter only if `index >= 0` at the best corner of the tile. That
// corner is `factor * offset + rest`, so the comparison bounds the offset from
// below if the factor is positive, and from above if it is negative.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "refold/Analysis/IndexTests.h"

#define GEN_PASS_DEF_TRIMLOOPSPASS
#include "refold/Target/GPU/Passes.h"

using namespace refold;

/// A bound from above on `index`, in the loop's offset and in values from
/// outside the loop, or null.
static AffineExpr boundIn(LoopOp loop, ExprPool &pool, AffineExpr index) {
  AffineExpr bound =
      getAffineConstantExpr(constantOf(index), loop.getContext());
  for (Value value : llvm::to_vector(pool.getSymbols())) {
    AffineExpr term = pool.symbol(value);
    int64_t factor = coefficientOf(index, term);
    if (factor == 0 || value == loop.getOffset(0) ||
        !loop.getRegion().isAncestor(value.getParentRegion()))
      term = term * factor;
    else if (OpFoldResult(value) == loop.getSize(0))
      term = getAffineConstantExpr(
          factor > 0 ? factor * loop.getSteps()[0] : factor, loop.getContext());
    else if (auto sum = value.getDefiningOp<arith::AddIOp>())
      term = boundIn(loop, pool,
                     (pool.symbol(sum.getLhs()) + pool.symbol(sum.getRhs())) *
                         factor);
    else
      return {};
    if (!term)
      return {};
    bound = bound + term;
  }
  return pool.simplify(bound);
}

static void trim(LoopOp loop) {
  ExprPool pool(loop.getContext());
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  auto create = [&](AffineExpr index) {
    return createIndex(builder, loop.getLoc(), pool, pool.simplify(index), {});
  };
  int64_t step = loop.getSteps()[0];
  AffineExpr offset = pool.symbol(loop.getOffset(0));
  SmallVector<AffineExpr> firsts, ends;
  for (Value guard : loop.getYield().getGuards()) {
    auto op = guard.getDefiningOp<StageOp>();
    if (!op || !op.getInits().empty() || op.getNumResults() != 1)
      continue;
    Stage tile(pool, op);
    for (Expr part : conjunctsOf(tile.outputs[0].value)) {
      AffineExpr test = matchNonNegative(part);
      AffineExpr corner =
          test ? boundIn(loop, pool, extremesOf(test, tile).second) : test;
      int64_t factor = corner ? coefficientOf(corner, offset) : 0;
      if (factor == 0)
        continue;
      // The offset does not cancel once it is inside a division.
      AffineExpr rest = pool.simplify(corner - offset * factor);
      if (factor > 0)
        firsts.push_back((-rest).ceilDiv(factor * step) * step);
      else
        ends.push_back((rest.floorDiv(-factor * step) + 1) * step);
    }
  }
  if (firsts.empty() && ends.empty())
    return;

  Value zero = arith::ConstantIndexOp::create(builder, 0), first = zero;
  Value end = getValueOrCreateConstantIndexOp(builder, loop.getLoc(),
                                              loop.getExtents()[0]);
  for (AffineExpr bound : firsts)
    first = arith::MaxSIOp::create(builder, create(bound), first);
  for (AffineExpr bound : ends)
    end = arith::MinSIOp::create(builder, end, create(bound));
  loop.setExtent(builder.createOrFold<arith::MaxSIOp>(
      builder.createOrFold<arith::SubIOp>(end, first), zero));
  if (firsts.empty())
    return;
  builder.setInsertionPointToStart(loop.getBody());
  auto moved = arith::AddIOp::create(builder, loop.getOffset(0), first);
  loop.getOffset(0).replaceAllUsesExcept(moved, moved);
}

namespace {
struct TrimLoops : refold::impl::TrimLoopsPassBase<TrimLoops> {
  void runOnOperation() override {
    getOperation().walk([](LoopOp loop) {
      if (loop.getRank() == 1)
        trim(loop);
    });
  }
};
} // namespace
