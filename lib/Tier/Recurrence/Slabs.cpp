//===- Slabs.cpp - A long recurrence, a slab of steps at a time -----------===//
//
// Chunks need some twenty temporaries, each about as large as an input. To
// bound those, a long loop first becomes a loop over slabs around a short one,
// and the short one gets the chunks. A gradient takes the slabs backwards, and
// runs each forward again from the state that it started with.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"
#include "mlir/IR/IRMapping.h"

using namespace refold;
using namespace refold::recurrence;

namespace {
class Slabs {
public:
  Slabs(RewriterBase &rewriter, Family &family, int64_t size)
      : rewriter(rewriter), family(family), pool(*family.domain.pool),
        loc(family.domain.loc),
        length(pool.symbol(family.loops[0].getLength())), size(size),
        count(createBlockCount(rewriter, family.loops[0], size)) {}

  /// Replaces the narrow results of the next plan's loop.
  void cut(const Plan &plan) {
    StepLoop loop = plan.loop;
    SmallVector<unsigned> numbers{plan.state};
    for (unsigned number : loop.getSeries())
      if (!family.widths.isWide(loop, loop.recordedIn(number)))
        numbers.push_back(number);
    SmallVector<Value> inits = llvm::map_to_vector(
        numbers, [&](unsigned number) { return loop->getInits()[number]; });
    rewriter.setInsertionPoint(loop);
    inits.push_back(StepLoop::createSeries(rewriter, count, plan.init()));
    auto outer = LoopOp::create(rewriter, loc, count, /*steps=*/1,
                                /*parallel=*/false, inits);
    ValueRange carried = outer.getCarried();

    rewriter.setInsertionPointToEnd(outer.getBody());
    enter(mirror(plan, pool.symbol(outer.getOffset(0))));
    for (auto [earlier, all] : llvm::zip(family.plans, starts))
      createPart(earlier, StepLoop::createSlice(rewriter, pool, all,
                                                mirror(earlier, slab)));
    LoopOp part = createPart(plan, carried.front());
    SmallVector<Value> yielded{part.getResult(plan.state)};
    for (auto [number, all] : llvm::drop_begin(llvm::zip(numbers, carried)))
      yielded.push_back(StepLoop::createEntry(
          rewriter, all,
          createIndex(rewriter, loc, pool, firstStepOf(plan), {}),
          part.getResult(number)));
    yielded.push_back(StepLoop::createEntry(
        rewriter, carried.back(), outer.getOffset(0), carried.front()));
    YieldOp::create(rewriter, loc, yielded);

    starts.push_back(outer.getResults().back());
    for (auto [number, result] : llvm::zip(numbers, outer.getResults()))
      rewriter.replaceAllUsesWith(loop->getResult(number), result);
  }

private:
  /// From the number of a slab to its turn in the loop of `plan`, or back.
  AffineExpr mirror(const Plan &plan, AffineExpr number) const {
    return pool.simplify(plan.reversed ? pool.symbol(count) - 1 - number
                                       : number);
  }

  AffineExpr firstStepOf(const Plan &plan) const {
    return plan.reversed ? length - slab * size - pool.symbol(steps)
                         : slab * size;
  }

  void enter(AffineExpr number) {
    slab = number;
    steps = createBlockSize(rewriter, loc, pool, length, slab, size);
  }

  /// Creates the steps of `plan` in the current slab, from the state `start`.
  LoopOp createPart(const Plan &plan, Value start) {
    StepLoop loop = plan.loop;
    SmallVector<Value> inits(loop->getNumResults(), start);
    for (unsigned number : loop.getSeries())
      inits[number] =
          StepLoop::createSeries(rewriter, steps, loop.recordedIn(number));
    auto part = LoopOp::create(rewriter, loc, steps, /*steps=*/1,
                               /*parallel=*/false, inits);
    OpBuilder::InsertionGuard guard(rewriter);
    rewriter.setInsertionPointToEnd(part.getBody());
    IRMapping values;
    values.map(plan.before(), part.getCarried()[plan.state]);
    loop.copyStages(rewriter, pool,
                    firstStepOf(plan) + pool.symbol(part.getOffset(0)), values,
                    [&](Value &source, Indices &indices) {
                      if (auto own = wide.find(source); own != wide.end()) {
                        source = own->second.first;
                        indices[0] = indices[0] - own->second.second;
                      }
                    });

    SmallVector<Value> yielded(inits.size(),
                               values.lookupOrDefault(loop.after(plan.state)));
    for (unsigned number : loop.getSeries()) {
      Value recorded = loop.recordedIn(number);
      yielded[number] =
          StepLoop::createEntry(rewriter, part.getCarried()[number],
                                part.getOffset(0), values.lookup(recorded));
      wide[loop->getResult(number)] = {part.getResult(number),
                                       firstStepOf(plan)};
    }
    YieldOp::create(rewriter, loc, yielded);
    return part;
  }

  RewriterBase &rewriter;
  Family &family;
  ExprPool &pool;
  Location loc;
  AffineExpr length;
  int64_t size;
  OpFoldResult count;
  /// For each plan so far, the state that each of its turns starts from.
  SmallVector<Value> starts;

  /// The number of the current slab, and its length.
  AffineExpr slab;
  OpFoldResult steps;
  /// For a series, its part in that slab and the first step of that. The narrow
  /// ones have no readers left.
  DenseMap<Value, std::pair<Value, AffineExpr>> wide;
};
} // namespace

void recurrence::buildSlabs(RewriterBase &rewriter, Family &family,
                            int64_t size) {
  rewriter.setInsertionPoint(family.loops[0]);
  Slabs slabs(rewriter, family, size);
  for (const Plan &plan : family.plans)
    slabs.cut(plan);
  for (StepLoop loop : llvm::reverse(family.loops))
    rewriter.eraseOp(loop);
}
