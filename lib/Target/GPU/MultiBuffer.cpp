//===- MultiBuffer.cpp - Fetching blocks into rotating slots --------------===//
//
// With n slots, and one group of copies for each block:
//
//   fetch blocks 0 to n - 2
//   for each block t:
//     wait until at most n - 2 groups are on their way; barrier
//     fetch block t + n - 1 into the slot of block t - 1
//     compute on slot t mod n
//
// The one barrier says both that block t is there for all threads, and that
// none of them still reads block t - 1.
//
//===----------------------------------------------------------------------===//

#include "Slots.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Lookahead.h"
#include "refold/Target/Common/Loops.h"

using namespace refold;
using namespace refold::simt;

static bool repeatsIn(LoopOp kernel, Operation *op) {
  Operation *around = op->getParentOp();
  return around != kernel &&
         (!isa<scf::IfOp>(around) || repeatsIn(kernel, around));
}

namespace {
class MultiBuffer {
public:
  MultiBuffer(LoopOp kernel, LoopOp loop)
      : kernel(kernel), loop(loop), builder(loop.getLoc(), loop),
        ahead(*loop.getBody(), loop.getBody()->getArguments(),
              [kernel](Operation *op) {
                return isScalarOp(op) &&
                       llvm::all_of(op->getOperands(), [&](Value x) {
                         return isSteady(kernel, x);
                       });
              }) {}

  SmallVector<Value> run() {
    KernelUses uses(kernel);
    int64_t bytes = 0;
    bool needsFence = false;
    loop.walk([&](StageOp op) {
      if (!mayRunAhead(op, uses))
        return;
      fetches.push_back(op);
      bytes += *uses.sharedBytesOf(tileOf(op));
      needsFence |= uses.hasPanels(tileOf(op));
    });
    // A third slot must not cost the core a second task.
    int64_t spare = uses.spareSharedBytes();
    if (fetches.empty() || bytes > spare || tripsOf(loop) < 2)
      return {};
    slots = 2 * bytes <= spare && loop.getBody()->getOps<scf::IfOp>().empty() &&
                    countContractions() == 1
                ? 3
                : 2;

    grid.emplace(builder, loop);
    for (StageOp op : fetches)
      buffers.push_back(createSlots(builder, tileOf(op), slots));
    // Around this loop, another may come back to slots that are still read.
    if (repeatsIn(kernel, loop))
      gpu::BarrierOp::create(builder);
    for (int64_t block : llvm::seq(slots - 1))
      fetch(createIndexConstant(builder, block));

    builder.setInsertionPointToStart(loop.getBody());
    Value block = createIndexConstant(builder, 0);
    for (auto [dim, step] : llvm::enumerate(loop.getSteps()))
      block = builder.createOrFold<arith::AddIOp>(
          builder.createOrFold<arith::MulIOp>(block, grid->counts[dim]),
          builder.createOrFold<arith::DivUIOp>(
              loop.getOffset(dim), createIndexConstant(builder, step)));
    NVVM::CpAsyncWaitGroupOp::create(builder, slots - 2);
    if (needsFence)
      createUnitFence(builder);
    gpu::BarrierOp::create(builder);
    fetch(arith::AddIOp::create(builder, block,
                                createIndexConstant(builder, slots - 1)));
    Value slot = slotOf(block);
    for (auto [op, buffer] : llvm::zip(fetches, buffers)) {
      memref::AllocOp tile = tileOf(op);
      op.erase();
      readFromSlot(tile, buffer, slot);
    }
    return buffers;
  }

private:
  int64_t countContractions() {
    ExprPool pool(loop.getContext());
    return llvm::count_if(loop.getBody()->getOps<StageOp>(), [&](StageOp op) {
      return matchContraction(Stage(pool, op)).has_value();
    });
  }

  /// A fetch under a branch is made whether or not that is taken.
  bool mayRunAhead(StageOp op, const KernelUses &uses) {
    Operation *around = op->getParentOp();
    while (isa<scf::IfOp>(around) && around->getRegion(1).empty())
      around = around->getParentOp();
    memref::AllocOp tile = findFetchedTile(op, uses);
    return around == loop && tile && ahead.isInside(tile) &&
           llvm::all_of(inputsOf(op), [&](Value input) {
             return input == tile ||
                    (ahead.knows(input) && isSteady(kernel, input));
           });
  }

  Value slotOf(Value block) {
    Type narrow = builder.getI32Type();
    return builder.createOrFold<arith::IndexCastUIOp>(
        block.getType(),
        builder.createOrFold<arith::RemUIOp>(
            builder.createOrFold<arith::IndexCastUIOp>(narrow, block),
            arith::ConstantIntOp::create(builder, narrow, slots)));
  }

  /// Creates the group of copies for `block`, which is empty past the end.
  void fetch(Value block) {
    Value slot = slotOf(block);
    auto branch = scf::IfOp::create(
        builder, arith::CmpIOp::create(builder, arith::CmpIPredicate::ult,
                                       block, grid->total));
    NVVM::CpAsyncCommitGroupOp::create(builder);

    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(branch.thenYield());
    IRMapping mapping;
    for (auto [dim, offset] :
         llvm::enumerate(grid->offsetsOf(builder, block))) {
      mapping.map(loop.getOffset(dim), offset);
      Value size = loop.getBody()->getArgument((2 * dim) + 1);
      mapping.map(
          size, arith::MinSIOp::create(
                    builder,
                    arith::SubIOp::create(builder, grid->extents[dim], offset),
                    createIndexConstant(builder, *boundOf(size))));
    }
    for (auto [op, buffer] : llvm::zip(fetches, buffers))
      fetchIntoSlot(builder, cast<StageOp>(ahead.clone(builder, op, mapping)),
                    buffer, slot);
  }

  LoopOp kernel, loop;
  ImplicitLocOpBuilder builder;
  Lookahead ahead;
  std::optional<BlockGrid> grid;
  SmallVector<StageOp> fetches;
  SmallVector<Value> buffers;
  int64_t slots = 0;
};
} // namespace

SmallVector<Value> refold::simt::multiBufferFetches(LoopOp kernel,
                                                    LoopOp loop) {
  return MultiBuffer(kernel, loop).run();
}
