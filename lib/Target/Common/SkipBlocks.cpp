//===- SkipBlocks.cpp - refold-skip-blocks --------------------------------===//
//
// A tile is a box, and a linear index is least and greatest at its corners. So
// whether `index >= 0` holds somewhere, or everywhere, takes one comparison.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Analysis/Combiners.h"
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

/// Creates whether `data` holds anywhere in `tile`. Of two alternatives, one
/// that is the same all along a row goes first, and may save the other's scan.
static Value createScan(OpBuilder &builder, const Stage &tile, Expr data) {
  Value flag = memref::AllocOp::create(builder, tile.loc,
                                       MemRefType::get({}, data->type));
  auto scan = [&](Expr part) {
    Stage any = anyOver(tile, 0, part->axes, part);
    any.outputs[0].buffer = flag;
    any.build(builder);
  };
  auto load = [&] { return memref::LoadOp::create(builder, tile.loc, flag); };
  AxisSet columns = llvm::bit_floor(data->axes);
  Exprs parts = data->is<arith::OrIOp>() ? data->operands : Exprs();
  if (!parts.empty() && (parts[0]->axes & columns))
    std::swap(parts[0], parts[1]);
  if (parts.empty() || (parts[0]->axes & columns)) {
    scan(data);
    return load();
  }
  scan(parts[0]);
  Expr misses = negate(tile.pool->outside(load()));
  auto branch = scf::IfOp::create(builder, tile.loc,
                                  createScalar(builder, tile.loc, misses));
  builder.setInsertionPoint(branch.thenYield());
  scan(parts[1]);
  builder.setInsertionPointAfter(branch);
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
  Expr live = mayHoldIn(tile, tile.outputs[0].value, [&](Expr data) {
    return pool.outside(createScan(rewriter, tile, data));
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

/// select(mask, a, b)  ->  a, in the tiles where the mask holds everywhere.
static void specializeFullTiles(RewriterBase &rewriter, StageOp op) {
  ExprPool pool(op.getContext());
  Stage stage(pool, op), full = stage;
  Expr partial = pool.boolean(false);
  auto unmask = [&](Expr part) {
    if (!part->is<arith::SelectOp>() || !part->operands[0]->axes ||
        part->operands[1]->isConstant() == part->operands[2]->isConstant())
      return part;
    unsigned kept = part->operands[1]->isConstant() ? 2 : 1;
    Expr masks = kept == 1 ? negate(part->operands[0]) : part->operands[0];
    Expr mayMask = mayHoldIn(stage, masks);
    if (mayMask->isBool(true))
      return part;
    partial = either(partial, mayMask);
    return part->operands[kept];
  };
  if (!full.rewrite([&](Expr root) { return rewriteUp(root, unmask); }))
    return;
  rewriter.setInsertionPoint(op);
  auto branch = scf::IfOp::create(rewriter, stage.loc,
                                  createScalar(rewriter, stage.loc, partial),
                                  /*withElseRegion=*/true);
  rewriter.moveOpBefore(op, branch.thenYield());
  rewriter.setInsertionPoint(branch.elseYield());
  full.build(rewriter);
}

namespace {
struct SkipBlocks : refold::impl::SkipBlocksPassBase<SkipBlocks> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](LoopOp loop) {
      SmallVector<Value> guards = loop.getYield().getGuards();
      if (guards.empty() || loop.getNumResults() != 0)
        return;
      loop.getYield().getGuardsMutable().clear();
      for (Value guard : llvm::SetVector<Value>(llvm::from_range, guards))
        branchOn(rewriter, guard);
      loop.walk([&](StageOp op) { specializeFullTiles(rewriter, op); });
    });
  }
};
} // namespace
