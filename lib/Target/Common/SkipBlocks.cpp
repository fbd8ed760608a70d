//===- SkipBlocks.cpp - refold-skip-blocks --------------------------------===//
//
// A tile is a box, and a linear index is least and greatest at its corners. So
// whether `index >= 0` holds somewhere, or everywhere, takes one comparison.
//
//===----------------------------------------------------------------------===//

#include "PlainTiles.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/IndexTests.h"

#define GEN_PASS_DEF_SKIPBLOCKSPASS
#include "refold/Target/Common/Passes.h"

using namespace refold;

/// `mayHold`, over the whole of `tile`.
static Expr mayHoldIn(const Stage &tile, Expr condition,
                      function_ref<Expr(Expr)> onData = nullptr) {
  return mayHold(
      condition,
      [&](AffineExpr index) { return extremesOf(index, tile).second; }, onData);
}

/// Creates whether `data` holds anywhere in `tile`. Of several alternatives,
/// the one with the fewest elements goes first, and may save the scans of the
/// others.
static Value createScan(OpBuilder &builder, const Stage &tile, Expr data) {
  llvm::MapVector<AxisSet, Expr> byAxes;
  replace(data, [&](Expr part) -> Expr {
    if (part->is<arith::OrIOp>())
      return nullptr;
    Expr &others = byAxes[part->axes];
    others = others ? either(others, part) : part;
    return part;
  });
  auto parts = llvm::to_vector(byAxes.values());
  llvm::sort(parts, [&](Expr a, Expr b) {
    return std::pair(volumeOf(tile, a->axes), a->axes) <
           std::pair(volumeOf(tile, b->axes), b->axes);
  });

  Value flag = memref::AllocOp::create(builder, tile.loc,
                                       MemRefType::get({}, data->type));
  auto load = [&] { return memref::LoadOp::create(builder, tile.loc, flag); };
  for (Expr part : parts) {
    OpBuilder::InsertionGuard guard(builder);
    if (part != parts.front()) {
      Value misses =
          createScalar(builder, tile.loc, negate(tile.pool->outside(load())));
      builder.setInsertionPoint(
          scf::IfOp::create(builder, tile.loc, misses).thenYield());
    }
    Stage any = anyOver(tile, 0, part->axes, part);
    any.outputs[0].buffer = flag;
    any.build(builder);
  }
  return load();
}

/// Makes what follows the stage that computes `guard` conditional on it.
static void branchOn(RewriterBase &rewriter, Value guard) {
  auto alloc = guard.getDefiningOp<memref::AllocOp>();
  auto op = alloc && guard.hasOneUse() ? dyn_cast<StageOp>(*guard.user_begin())
                                       : nullptr;
  if (!op || !op.getInits().empty() || op.getOutputs() != ValueRange(guard))
    return;
  ExprPool pool(op.getContext());
  Stage tile(pool, op);
  rewriter.setInsertionPoint(op);
  DenseMap<Expr, Expr> scanned;
  Expr live = mayHoldIn(tile, tile.outputs[0].value, [&](Expr data) {
    Expr &found = scanned[data];
    return found ? found
                 : found = pool.outside(createScan(rewriter, tile, data));
  });
  auto branch = scf::IfOp::create(rewriter, tile.loc,
                                  createScalar(rewriter, tile.loc, live));
  Block *block = op->getBlock();
  branch.thenBlock()->getOperations().splice(
      branch.thenBlock()->begin(), block->getOperations(), op->getIterator(),
      block->getTerminator()->getIterator());
  rewriter.eraseOp(op);
  rewriter.eraseOp(alloc);
}

namespace {
struct SkipBlocks : refold::impl::SkipBlocksPassBase<SkipBlocks> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](LoopOp loop) {
      if (loop.getNumResults() != 0)
        return;
      SmallVector<Value> guards = loop.getYield().getGuards();
      loop.getYield().getGuardsMutable().clear();
      for (Value guard : llvm::SetVector<Value>(llvm::from_range, guards))
        branchOn(rewriter, guard);
      if (!guards.empty() || !loop.getParallel())
        specializePlainTiles(rewriter, loop, /*hasMasks=*/!guards.empty());
    });
  }
};
} // namespace
