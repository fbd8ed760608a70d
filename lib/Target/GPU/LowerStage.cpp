//===- LowerStage.cpp - The code of one stage, for one thread -------------===//

#include "Alignment.h"
#include "RunningSums.h"
#include "ThreadValues.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Formula.h"
#include "refold/Target/Common/Arithmetic.h"
#include "refold/Target/Common/Loops.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace refold;
using namespace refold::simt;
using Values = SmallVector<Value>;

namespace {
class StageLowering {
public:
  StageLowering(StageOp op, ThreadBlock &block, LoopOp keepsLaneSums)
      : builder(op.getLoc(), op), machine(TargetAttr::lookUp(op)), block(block),
        pool(op.getContext()), stage(pool, op), places(placesOf(stage, op)),
        step{ThreadMap(stage.schedule), Values(stage.axes.size())},
        points(step.map.pointsOf(stage, stage.parallelAxes())),
        keepsLaneSums(keepsLaneSums) {
    startFromState(stage);
  }

  void lower() {
    if (points.empty())
      return;
    forAxes(stage.parallelAxes(), {}, [&](const Values &) {
      if (!isFetch(stage) ||
          failed(evaluator().fetch(stage.outputs[0].value, places[0])))
        finish(stage.reduces() ? reduce() : Values());
      return Values();
    });
    if (keepsLaneSums)
      joinAfterLoop();
  }

private:
  using Body = function_ref<Values(const Values &)>;

  ThreadValues evaluator() { return {builder, block, stage, step}; }

  Values createLoop(unsigned axis, Value first, Value end, bool whole,
                    const Values &state, Body body) {
    llvm::SaveAndRestore outer(step);
    step.whole |= whole ? axisBit(axis) : 0;
    return createFor(builder, first, end,
                     createIndexConstant(builder, step.map.steps[axis]), state,
                     [&](Value index, const Values &carried) {
                       step.origin[axis] = index;
                       return body(carried);
                     });
  }

  /// Most blocks are full, and their terms then need no mask.
  Values branchOnWhole(unsigned axis, const Values &state, Body body) {
    Value isWhole = arith::CmpIOp::create(
        builder, arith::CmpIPredicate::eq, cast<Value>(stage.axes[axis].extent),
        createIndexConstant(builder, step.map.steps[axis]));
    return createIfElse(builder, isWhole, [&](bool whole) {
      llvm::SaveAndRestore outer(step.whole,
                                 step.whole | (whole ? axisBit(axis) : 0));
      return body(state);
    });
  }

  Values forAxis(unsigned axis, Values state, Body body) {
    OpFoldResult extent = stage.axes[axis].extent;
    int64_t size = step.map.steps[axis];
    int64_t bound = boundOf(extent).value_or(INT64_MAX);
    if (bound == size && isa<Value>(extent) && stage.axes[axis].reduces)
      return branchOnWhole(axis, state, body);
    if (bound <= size)
      return body(state);
    Value first = createIndexConstant(builder, 0),
          end = materialize(builder, extent);
    bool whole = multipleOf(extent) % size == 0;
    if (whole || !stage.axes[axis].reduces || step.map.maskOf(axis) ||
        !step.map.matrix.empty())
      return createLoop(axis, first, end, whole, state, body);
    // A mask would cost as much as a term, so the last ones go one by one.
    Value rest = builder.createOrFold<arith::AndIOp>(
        end, createIndexConstant(builder, -size));
    state = createLoop(axis, first, rest, /*whole=*/true, state, body);
    llvm::SaveAndRestore single(step.map.steps[axis], int64_t(1));
    return createLoop(axis, rest, end, /*whole=*/true, state, body);
  }

  Values forAxes(AxisSet axes, const Values &state, Body body) {
    if (!axes)
      return body(state);
    return forAxis(llvm::countr_zero(axes), state, [&](const Values &carried) {
      return forAxes(axes & (axes - 1), carried, body);
    });
  }

  /// The totals at each point, with those of one point side by side.
  Values reduce() {
    int64_t across = keepsLaneSums ? 0 : step.map.bitsOn(stage.reductionAxes());
    auto evaluateAll = [&](ArrayRef<Expr> roots) {
      ThreadValues values = evaluator();
      Values all;
      Exprs prepared = llvm::map_to_vector<2>(
          roots, [&](Expr e) { return prepare(stage, e); });
      for (const Point &point : points)
        for (Expr root : prepared)
          all.push_back(values.get(root, point));
      return all;
    };
    Exprs starts = stage.inits();
    for (auto [number, start] : llvm::enumerate(starts))
      start = across ? identityOf(stage, number) : start;
    Values totals =
        forAxes(stage.reductionAxes(), evaluateAll(starts), [&](Values sums) {
          if (step.map.matrix.empty())
            addTerms(sums);
          else if (failed(multiplyInGroups(builder, machine, block, stage, step,
                                           points, sums)))
            multiplyMatrices(builder, machine, block, stage, step, points,
                             sums);
          return sums;
        });
    if (!across)
      return totals;

    totals = joinLanes(totals, across);
    if (across >> laneBits)
      joinWarps(totals, across);
    return combine(evaluateAll(stage.inits()), totals);
  }

  void addTerms(MutableArrayRef<Value> sums) {
    size_t count = stage.accumulators.size();
    Exprs arguments;
    for (Expr init : stage.inits())
      arguments.push_back(pool.argument(arguments.size(), init->type));
    arguments.append(stage.terms());
    auto nexts =
        llvm::map_to_vector(stage.accumulators, [&](const Accumulator &one) {
          return prepare(stage,
                         contractStep(stage, bind(one.combine, arguments)));
        });
    ThreadValues values = evaluator();
    for (const Point &term : step.map.pointsOf(stage, stage.reductionAxes())) {
      Value exists = values.isWithin(term, stage.reductionAxes());
      for (auto [number, parallel] : llvm::enumerate(points)) {
        Point point = addPoints(parallel, term);
        MutableArrayRef<Value> own = sums.slice(number * count, count);
        Values before(own);
        for (auto [sum, next] : llvm::zip(own, nexts)) {
          Value value = values.get(next, point, before);
          sum = exists ? arith::SelectOp::create(builder, exists, value, sum)
                       : value;
        }
      }
    }
  }

  /// Joins two lists of partial totals, which have whole points.
  Values combine(ArrayRef<Value> left, ArrayRef<Value> right) {
    size_t count = stage.accumulators.size();
    Values joined;
    for (size_t first = 0; first < left.size(); first += count) {
      Values arguments(left.slice(first, count));
      llvm::append_range(arguments, right.slice(first, count));
      ThreadValues values = evaluator();
      for (const Accumulator &one : stage.accumulators)
        joined.push_back(
            values.get(prepare(stage, one.combine), points.front(), arguments));
    }
    return joined;
  }

  Values joinLanes(Values totals, int64_t across) {
    for (unsigned bit : llvm::seq(laneBits))
      if (across >> bit & 1)
        totals = combine(totals, llvm::map_to_vector(totals, [&](Value total) {
                           return createShuffle(builder, total, 1 << bit);
                         }));
    return totals;
  }

  /// Before the loop only the first lane keeps the state, and after it the
  /// lanes add up their parts.
  void joinAfterLoop() {
    int64_t across = step.map.bitsOn(stage.reductionAxes());
    auto update = [&](function_ref<Value(Value)> change) {
      ThreadValues values = evaluator();
      PointValues changed;
      for (const Point &point : points)
        changed[point] = change(values.get(places[0], point));
      values.store(places[0], std::move(changed));
    };
    builder.setInsertionPoint(keepsLaneSums);
    update([&](Value state) {
      return arith::SelectOp::create(
          builder, block.isFirst(builder, across), state,
          evaluator().get(identityOf(stage, 0), points.front()));
    });
    builder.setInsertionPointAfter(keepsLaneSums);
    update([&](Value part) { return joinLanes({part}, across)[0]; });
  }

  /// Each warp leaves its totals in shared memory, and all threads combine them
  /// in the same order.
  void joinWarps(MutableArrayRef<Value> totals, int64_t across) {
    int64_t warps = across & -(1 << laneBits),
            kept = step.map.bitsOn(stage.parallelAxes());
    // The places of one total are numbered by these bits, the warps' last.
    Point own(step.map.bits.size(), 0);
    int64_t places = 1;
    auto number = [&](int64_t bits) {
      for (auto [bit, image] : llvm::enumerate(own))
        image = bits >> bit & 1 ? std::exchange(places, 2 * places) : image;
      return builder.createOrFold<arith::IndexCastUIOp>(builder.getIndexType(),
                                                        block.spread(own));
    };
    Value first = number(kept);
    int64_t placesInWarp = places;
    Value mine = number(warps);

    // Accumulators differ in type, so each place is as wide as any.
    auto addressOf = [&](Value total, Value base, int64_t place) {
      Value elements = block.getExchange(total.getType());
      Value position = builder.createOrFold<arith::AddIOp>(
          base, createIndexConstant(builder, place));
      return std::pair(
          elements, builder.createOrFold<arith::MulIOp>(
                        position, createIndexConstant(
                                      builder, sizeof(double) /
                                                   bytesOf(total.getType()))));
    };
    size_t batch =
        llvm::alignDown(exchangeBytesOf(stage) / sizeof(double) / places,
                        stage.accumulators.size());
    for (size_t start = 0; start < totals.size(); start += batch) {
      auto some = totals.slice(start, std::min(batch, totals.size() - start));
      gpu::BarrierOp::create(builder);
      createIf(builder, block.isFirst(builder, ~(kept | warps)), [&] {
        for (auto [slot, total] : llvm::enumerate(some)) {
          auto [elements, position] = addressOf(total, mine, slot * places);
          memref::StoreOp::create(builder, total, elements, position);
        }
      });
      gpu::BarrierOp::create(builder);
      Values joined;
      for (int64_t warp = 0; warp < places; warp += placesInWarp) {
        Values parts;
        for (auto [slot, total] : llvm::enumerate(some)) {
          auto [elements, position] =
              addressOf(total, first, (slot * places) + warp);
          parts.push_back(memref::LoadOp::create(builder, elements, position));
        }
        joined = warp == 0 ? parts : combine(joined, parts);
      }
      llvm::copy(joined, some.begin());
    }
  }

  /// Runs the epilogue, and stores only once all of it has been read.
  void finish(ArrayRef<Value> totals) {
    ThreadValues values = evaluator();
    size_t count = stage.accumulators.size();
    SmallVector<PointValues, 1> results;
    for (const Output &output : stage.outputs) {
      Expr value = prepare(stage, output.value);
      PointValues &all = results.emplace_back();
      for (auto [number, point] : llvm::enumerate(points))
        all[point] =
            values.get(value, point, totals.slice(number * count, count));
    }
    // Threads that share a point all read what one of them overwrites.
    if (step.map.bitsOn(stage.parallelAxes()) != block.getThreads() - 1 &&
        llvm::any_of(accessesOf(stage.roots()), [&](Expr access) {
          return spaceOf(access->source) != Space::Registers &&
                 llvm::any_of(places, [&](Expr place) {
                   return place->source == access->source;
                 });
        }))
      gpu::BarrierOp::create(builder);
    for (auto [place, all] : llvm::zip(places, results))
      values.store(place, std::move(all));
  }

  ImplicitLocOpBuilder builder;
  Model machine;
  ThreadBlock &block;
  ExprPool pool;
  Stage stage;
  Exprs places;
  Step step;
  /// Those of one thread along the parallel axes.
  SmallVector<Point> points;
  /// The loop during which each lane keeps its own part of the sum, or null.
  LoopOp keepsLaneSums;
};
} // namespace

void refold::simt::lowerStages(LoopOp kernel, ThreadBlock &block) {
  SmallVector<std::pair<StageOp, LoopOp>> stages;
  kernel.walk(
      [&](StageOp op) { stages.emplace_back(op, findLoopOfLaneSums(op)); });
  for (auto [op, loop] : stages) {
    StageLowering(op, block, loop).lower();
    op.erase();
  }
}
