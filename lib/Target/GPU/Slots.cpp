//===- Slots.cpp - Tiles that hold several blocks at once -----------------===//

#include "Slots.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::simt;

memref::AllocOp refold::simt::findFetchedTile(StageOp op,
                                              const KernelUses &uses) {
  if (!isFetch(uses.stages.at(op)))
    return nullptr;
  memref::AllocOp tile = tileOf(op);
  ArrayRef<KernelUses::Use> all = uses.usesOf(op.getOutputs()[0]);
  bool suits =
      tile && uses.tileShapeOf(tile) &&
      llvm::count_if(all, std::mem_fn(&KernelUses::Use::writes)) == 1 &&
      llvm::all_of(
          all, [](const KernelUses::Use &use) { return isPlain(use.access); });
  return suits ? tile : nullptr;
}

Value refold::simt::createSlots(ImplicitLocOpBuilder &builder,
                                memref::AllocOp tile, int64_t slots) {
  SmallVector<int64_t> shape{slots};
  for (OpFoldResult extent : tile.getMixedSizes())
    shape.push_back(*boundOf(extent));
  return memref::AllocOp::create(
      builder, MemRefType::Builder(tile.getType()).setShape(shape));
}

void refold::simt::fetchIntoSlot(ImplicitLocOpBuilder &builder, StageOp op,
                                 Value ring, Value slot) {
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  Output &output = stage.outputs[0];
  output.buffer = ring;
  output.indices.insert(output.indices.begin(), pool.symbol(slot));
  stage.build(builder);
  op.erase();
}

void refold::simt::readFromSlot(memref::AllocOp tile, Value ring, Value slot) {
  IRRewriter rewriter(tile.getContext());
  while (!tile->use_empty()) {
    ExprPool pool(tile.getContext());
    auto reader = cast<StageOp>(*tile->user_begin());
    Stage stage(pool, reader);
    stage.rewrite([&](Expr root) {
      return replace(root, [&](Expr part) -> Expr {
        if (part->source != tile)
          return nullptr;
        Indices indices = part->indices;
        indices.insert(indices.begin(), pool.symbol(slot));
        return pool.read(ring, indices);
      });
    });
    stage.replace(rewriter, reader);
  }
  tile.erase();
}

void refold::simt::createUnitFence(ImplicitLocOpBuilder &builder) {
  NVVM::FenceProxyOp::create(
      builder, NVVM::ProxyKind::async_shared,
      builder.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
}
