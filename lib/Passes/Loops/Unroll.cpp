//===- Unroll.cpp - Unrolling and strip-mining ----------------------------===//
//
// Both cut a loop into whole blocks and a tail. Strip-mining runs a block as a
// loop, and unrolling as copies of the body.
//
//===----------------------------------------------------------------------===//

#include "LoopBuilder.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "refold/Analysis/Effects.h"
#include "refold/Analysis/IntegerFacts.h"

#define GEN_PASS_DEF_LOOPSTRIPMINEPASS
#define GEN_PASS_DEF_LOOPUNROLLPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;
using namespace refold::loops;

/// Whether threads of a GPU may have to reach an op of `loop` together.
static bool mayBeCollective(CountedLoop loop) {
  bool isOnDevice = loop->getParentOfType<gpu::LaunchOp>() ||
                    loop->getParentOfType<gpu::GPUModuleOp>();
  loop->walk([&](Operation *op) {
    StringRef dialect = op->getName().getDialectNamespace();
    isOnDevice |= llvm::is_contained({"gpu", "nvgpu", "nvvm"}, dialect);
  });
  return isOnDevice && Effects(loop).isOrdered;
}

/// Whether `loop` may have more than `size` iterations, and can be cut into
/// blocks of that many.
static bool mayCut(CountedLoop loop, int64_t size) {
  if (size < 2 || !LoopBuilder::accepts(loop) || !isInnermost(loop))
    return false;
  // One thread could be in a block while another is in the tail.
  if (!loop.getTripCount() && mayBeCollective(loop))
    return false;
  IntegerFacts facts(loop);
  LinearIndex block = facts.valueOf(loop.getStep()) * size;
  Type type = loop.getInductionVar().getType();
  int64_t most = llvm::maxIntN(widthOf(type));
  if ((!type.isIndex() || loop.getConstantStep()) &&
      !facts.proves(block > 0 && block <= most))
    return false;
  return loop.isUnsigned() ||
         facts.mayHold(facts.upperBoundOf(loop) - facts.lowerBoundOf(loop) >
                       block);
}

/// for i in lower..upper  ->  for i in lower..split by size { block(i) }
///                            for i in split..upper
static void cut(LoopBuilder &builder, CountedLoop loop, int64_t size,
                LoopBuilder::Body block) {
  Value lower = builder.createLowerBound(), upper = builder.createUpperBound();
  std::optional<int64_t> count = loop.getTripCount();
  if (count && *count % size == 0)
    return builder.replaceOp(
        loop, builder.createLoop(lower, upper, size, loop.getInits(), block));

  // The upper bound may be below the lower one.
  Values tailStarts;
  if (count) {
    tailStarts = {builder.advance(lower, *count - *count % size)};
  } else if (loop.isAffine()) {
    tailStarts = {builder.roundDown(lower, upper, size), lower};
  } else {
    Location loc = loop->getLoc();
    Value end = loop.isUnsigned()
                    ? builder.createOrFold<arith::MaxUIOp>(loc, upper, lower)
                    : builder.createOrFold<arith::MaxSIOp>(loc, upper, lower);
    tailStarts = {builder.roundDown(lower, end, size)};
  }
  Values carried = builder.createLoop(lower, tailStarts.front(), size,
                                      loop.getInits(), block);
  builder.replaceOp(loop, builder.createPart(tailStarts, upper, carried));
}

static Values createCopies(LoopBuilder &builder, int64_t count, Value first,
                           ValueRange inits) {
  Values carried(inits);
  for (int64_t copy : llvm::seq(count))
    carried = builder.createIteration(builder.advance(first, copy), carried);
  return carried;
}

namespace {
struct LoopUnroll : refold::impl::LoopUnrollPassBase<LoopUnroll> {
  using Base::Base;

  void unroll(CountedLoop loop) {
    int64_t ops = -1;
    loop.getBody()->walk([&](Operation *) { ++ops; });
    int64_t copies = maxOps / std::max<int64_t>(ops, 1);
    std::optional<int64_t> count = loop.getTripCount();
    LoopBuilder builder(loop);
    if (count && *count <= std::max<int64_t>(copies, 1) &&
        LoopBuilder::accepts(loop))
      return builder.replaceOp(loop, createCopies(builder, *count,
                                                  builder.createLowerBound(),
                                                  loop.getInits()));

    // One copy is the tail's.
    int64_t size = std::min<int64_t>(factor, copies - 1);
    if (mayCut(loop, size))
      cut(builder, loop, size, [&](Value first, ValueRange inits) {
        return createCopies(builder, size, first, inits);
      });
  }

  void runOnOperation() override {
    for (CountedLoop loop : collectCountedLoops(getOperation()))
      unroll(loop);
  }
};

struct LoopStripMine : refold::impl::LoopStripMinePassBase<LoopStripMine> {
  using Base::Base;

  void runOnOperation() override {
    for (CountedLoop loop : collectCountedLoops(getOperation())) {
      if (!mayCut(loop, size))
        continue;
      LoopBuilder builder(loop);
      cut(builder, loop, size, [&](Value first, ValueRange inits) {
        return builder.createPart(first, builder.advance(first, size), inits);
      });
    }
  }
};
} // namespace
