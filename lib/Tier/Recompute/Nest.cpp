//===- Nest.cpp - Building the loop over blocks ---------------------------===//

#include "Plan.h"

#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Formula.h"

using namespace refold;
using namespace refold::recompute;

namespace {
/// What the loop carries for one sink.
struct Totals {
  Totals(Family &family, const Sink &sink, const TierOptions &options)
      : sink(sink), stage(*sink.stage), kept(keptAxes(family, sink, options)),
        indices(kept == stage.parallelAxes() ? stage.outputs[0].indices
                                             : stage.indicesOf(kept)) {
    if (mayRegroup(stage, options))
      combiner = stage.wide ? widened(*combinerOf(stage)) : combinerOf(stage);
  }

  size_t count() const {
    return std::max<size_t>(stage.accumulators.size(), 1);
  }

  Exprs read(ValueRange tensors) const {
    return llvm::map_to_vector<2>(
        tensors, [&](Value one) { return stage.pool->read(one, indices); });
  }

  Exprs starts() const {
    if (combiner)
      return {summandOf(stage) ? stage.pool->number(combiner->op->type, 0)
                               : combiner->identity()};
    if (stage.reduces())
      return stage.inits();
    Type type = stage.values()[0]->type;
    return {stage.pool->constant(Builder(type.getContext()).getZeroAttr(type))};
  }

  /// `stage` with the axes that are kept made parallel.
  Stage partial(Stage from) const {
    for (auto [position, axis] : llvm::enumerate(from.axes))
      axis.reduces = !(kept & axisBit(position));
    return from;
  }

  Value createStart(OpBuilder &builder, Expr start) const {
    Stage fill = partial(stage);
    fill.outputs = {{start, indices}};
    return fill.build(builder).getResult(0);
  }

  /// Creates the results of the sink, from the final values of the loop.
  ValueRange finish(OpBuilder &builder, ValueRange tensors) const {
    if (!stage.reduces())
      return tensors;
    Stage last = stage;
    Exprs totals = read(tensors);
    if (!combiner) {
      last.rewrite([&](Expr root) { return bind(root, totals); });
      return last.build(builder).getResults();
    }
    Type type = stage.inits()[0]->type;
    if (kept == stage.parallelAxes() && totals[0]->type == type &&
        stage.values() == Exprs{stage.pool->argument(0, type)} &&
        stage.inits() == starts())
      return tensors;
    last.wide = false;
    last.accumulators = {combiner->accumulate(
        convert(stage.inits()[0], totals[0]->type), totals[0])};
    for (Output &output : last.outputs)
      output.value =
          bind(output.value,
               convert(stage.pool->argument(0, totals[0]->type), type));
    // Building drops an axis of extent 1.
    for (AffineExpr axis : stage.indicesOf(~kept))
      last.axes[*asAxis(axis)].extent = builder.getIndexAttr(1);
    return last.build(builder).getResults();
  }

  Sink sink;
  const Stage &stage;
  AxisSet kept;
  /// Where the kept axes lie in each carried tensor.
  Indices indices;
  /// Joins the totals of blocks. With none, the terms stay in order.
  std::optional<Combiner> combiner;
};

/// Creates the stages of one block.
class Body {
public:
  Body(OpBuilder &builder, Family &family, LoopOp loop)
      : builder(builder), family(family), loop(loop) {}

  /// A guard starts with the dimensions of the first state.
  Value createGuard(const Totals &first, Expr live) {
    Stage guard = first.stage;
    Indices indices = first.indices;
    indices.append(guard.indicesOf(first.sink.tile & ~first.kept));
    guard.accumulators.clear();
    guard.outputs = {{live, indices}};
    for (auto [position, axis] : llvm::enumerate(guard.axes))
      axis.reduces = !((first.kept | first.sink.tile) & axisBit(position));
    // The test is made of inlined maps, and may read any square behind them.
    DenseSet<Operation *> behind(llvm::from_range, family.members);
    for (const auto &[node, place] : family.coneOf(first.sink))
      behind.insert(node.first);
    auto findPulled = [&](Expr read) {
      return isWhole(guard, read) && read->uses(first.sink.cut()) &&
                     behind.contains(producerOf(read))
                 ? producerOf(read)
                 : nullptr;
    };
    return restrict(guard, first.sink.cut(), findPulled)
        .build(builder)
        .getResult(0);
  }

  /// Creates the next values of `carried`.
  ValueRange advance(const Totals &totals, ValueRange carried) {
    const Sink &sink = totals.sink;
    ExprPool &pool = *totals.stage.pool;
    Stage stage = totals.partial(restrict(sink.op, sink.cut()));
    Exprs before = totals.read(carried);
    if (stage.reduces())
      stage.outputs.clear();
    for (auto [number, accumulator] : llvm::enumerate(stage.accumulators)) {
      Expr total = pool.argument(number, accumulator.init->type);
      if (totals.combiner) {
        accumulator.init = summandOf(stage) ? pool.number(total->type, 0)
                                            : combinerOf(stage)->identity();
        total = convert(total, before[0]->type);
        // A block has few enough terms to be added in its own type.
        stage.wide &= !sink.isState();
        if (sink.isState())
          total = (*totals.combiner)(before[0], total);
      } else {
        accumulator.init = before[number];
      }
      stage.outputs.push_back({total, totals.indices});
    }
    ValueRange results = stage.build(builder).getResults();
    return sink.isState()
               ? results
               : createWrite(totals, results[0], carried[0])->getResults();
  }

private:
  AccumulateOp createWrite(const Totals &totals, Value block, Value whole) {
    Location loc = totals.stage.loc;
    auto offsets = llvm::map_to_vector(totals.indices, [&](AffineExpr index) {
      return asAxis(index) == totals.sink.along
                 ? OpFoldResult(loop.getOffset(0))
                 : builder.getIndexAttr(0);
    });
    auto write = AccumulateOp::create(builder, loc, block, whole, offsets);
    if (totals.combiner) {
      OpBuilder::InsertionGuard guard(builder);
      Type type = totals.combiner->op->type;
      Block *body = builder.createBlock(&write.getCombine(), {}, {type, type},
                                        {loc, loc});
      YieldOp::create(builder, loc,
                      createApply(builder, loc, totals.combiner->op, type,
                                  body->getArguments()));
    }
    return write;
  }

  /// `stage` for this block of `axis`, with its own blocks of the squares.
  Stage restrict(Stage stage, unsigned axis,
                 function_ref<StageOp(Expr)> findPulled) {
    ExprPool &pool = *stage.pool;
    Indices shifted = stage.identity();
    shifted[axis] = shifted[axis] + pool.symbol(loop.getOffset(0));
    stage.rewrite([&](Expr root) {
      return replace(root, [&](Expr part) -> Expr {
        if (StageOp square = findPulled(part))
          return pool.read(pull(square, family.axisIn(square, part, axis)),
                           part->indices);
        return part->isLeaf() ? substitute(part, shifted) : nullptr;
      });
    });
    stage.axes[axis].extent = loop.getSize(0);
    return stage;
  }

  Stage restrict(StageOp op, unsigned axis) {
    Stage stage = family.squares.stageOf(op);
    stage.pinned = op.getPinned();
    return restrict(stage, axis, [&](Expr read) {
      return read->uses(axis) ? family.findPulled(op, read) : nullptr;
    });
  }

  Value pull(StageOp square, unsigned axis) {
    if (!pulled.contains({square, axis})) {
      Value block = restrict(square, axis).build(builder).getResult(0);
      pulled[{square, axis}] = block;
    }
    return pulled[{square, axis}];
  }

  OpBuilder &builder;
  Family &family;
  LoopOp loop;
  DenseMap<Node, Value> pulled;
};
} // namespace

SmallVector<Value> recompute::buildNest(OpBuilder &builder, Family &family,
                                        const Nest &nest, int64_t block,
                                        const TierOptions &options) {
  const Stage &leader = *nest[0].stage;
  SmallVector<Totals, 4> all;
  SmallVector<Value> inits;
  for (const Sink &sink : nest)
    for (Expr start : all.emplace_back(family, sink, options).starts())
      inits.push_back(all.back().createStart(builder, start));
  Exprs tests = findGuards(family, nest, options);
  Expr veto = options.training && !options.approximates() && !tests.empty()
                  ? createVeto(builder, family, nest, tests.back())
                  : leader.pool->boolean(false);

  auto loop = LoopOp::create(builder, leader.loc,
                             leader.axes[nest[0].cut()].extent, block,
                             /*parallel=*/false, inits);
  builder.setInsertionPointToEnd(loop.getBody());
  Body body(builder, family, loop);
  auto guards = llvm::map_to_vector(tests, [&](Expr test) {
    return body.createGuard(all[0], either(test, veto));
  });
  SmallVector<Value> next, results;
  for (const Totals &totals : all)
    llvm::append_range(
        next, body.advance(totals, ValueRange(loop.getCarried())
                                       .slice(next.size(), totals.count())));
  YieldOp::create(builder, leader.loc, next, guards);

  builder.setInsertionPointAfter(loop);
  ValueRange finals = loop.getResults();
  for (const Totals &totals : all) {
    llvm::append_range(
        results, totals.finish(builder, finals.take_front(totals.count())));
    finals = finals.drop_front(totals.count());
  }
  return results;
}
