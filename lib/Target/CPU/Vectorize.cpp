//===- Vectorize.cpp - refold-cpu-vectorize: the loops of a stage ---------===//

#include "Borders.h"
#include "CodeSums.h"
#include "DotProducts.h"
#include "RegisterTiles.h"
#include "Runs.h"
#include "ThinProducts.h"
#include "TileLoops.h"
#include "TileValues.h"
#include "Upcoming.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Target/Common/Arithmetic.h"
#include "refold/Target/Common/Loops.h"
#include "llvm/Support/SaveAndRestore.h"

#define GEN_PASS_DEF_CPUVECTORIZEPASS
#include "refold/Target/CPU/Passes.h"

using namespace refold;
using namespace refold::cpu;
using Values = SmallVector<Value>;

namespace {
class StageLowering {
public:
  StageLowering(StageOp op, ExprPool &pool)
      : builder(op.getLoc(), op), stage(pool, op), reorders(mayReorder(stage)) {
    tile.origin.resize(stage.axes.size(), createIndexConstant(builder, 0));
    tile.counts.resize(stage.axes.size(), 1);
    unroll = tile.counts;
    if (stage.schedule) {
      tile.vectorAxis = stage.schedule.getVector();
      unroll.assign(stage.schedule.getUnroll());
    }
    tile.lanes = lanesOf(stage, TargetAttr::lookUp(op));
    liveTaps = takeLiveTaps(stage);
    acrossLanes = tile.vectorAxis >= 0 && stage.axes[tile.vectorAxis].reduces;
    if (acrossLanes && !reorders) {
      tile.vectorAxis = -1;
      acrossLanes = false;
    }
    dot = matchDotProduct(stage, tile.vectorAxis, TargetAttr::lookUp(op));
    stream = matchStream(stage, tile.vectorAxis);
    sumLanes = tile.lanes;
    if (dot && acrossLanes)
      tile.lanes *= dot->instruction->terms;

    walk(stage.roots(), [&](Expr part) { addView(part->source); });
    for (Expr read : readsOf(stage.terms()))
      if (padsWholeRows(stage, read, tile.vectorAxis))
        views.at(read->source.getAsOpaquePointer())
            .addFillRow(builder, stage, read);
    for (const Output &output : stage.outputs)
      addView(output.buffer);
    for (const Accumulator &accumulator : stage.accumulators)
      totals.push_back(pool.argument(totals.size(), accumulator.init->type));
    if (stage.reduces() && reorders)
      parts = chooseParts();
  }

  void lower(StageOp op) {
    SmallVector<unsigned> order = orderOf(stage.parallelAxes());
    AxisSet swept = findSweptRows(op, stage);
    sortByDepth(order, [&, old = order](unsigned axis) {
      return std::pair(!(swept & axisBit(axis)), llvm::find(old, axis));
    });
    SmallVector<unsigned> all = order;
    all.append(orderOf(stage.reductionAxes()));
    Exprs prefetches;
    if (!upcoming.emplace(builder, op, stage, all).hasOwnRows())
      prefetches = findPrefetches(op, stage, order, tile.vectorAxis);
    for (Expr read : prefetches)
      addView(read->source);
    loops.forAxes(order, {}, [&](const Values &) {
      for (Expr read : prefetches)
        TileValues(builder, stage, views, tile).prefetch(read);
      if (stream)
        for (auto [first, bytes] : findSidePrefetches(stage, *stream))
          TileValues(builder, stage, views, tile).prefetch(first, bytes);
      finish(stage.reduces() ? reduceUnlessHidden() : Values());
      return Values();
    });
  }

private:
  void addView(Value buffer) {
    if (buffer && isa<MemRefType>(buffer.getType()))
      views.try_emplace(buffer.getAsOpaquePointer(), builder, *stage.pool,
                        buffer);
  }

  /// A stage that may reorder its terms has no promise of its bits.
  Expr fixBits(Expr expr) const {
    return stage.allows(Licence::Reorder) ? expr : rewriteUp(expr, orderZeros);
  }
  Expr prepare(Expr expr) const {
    return expandMath(fixBits(expr), expandExtreme);
  }

  /// A tile of sums moves down its rows while one panel of vectors stays in
  /// cache, unless it has so few terms that its stores matter more. A map that
  /// transposes a whole tensor follows that through memory. Anything else moves
  /// along the lanes.
  SmallVector<unsigned> orderOf(AxisSet axes) const {
    auto order = llvm::map_to_vector(stage.indicesOf(axes),
                                     [](AffineExpr e) { return *asAxis(e); });
    bool inOrder = axes == stage.reductionAxes();
    AxisSet panel = 0;
    for (Expr read : readsOf(stage.terms()))
      panel |=
          tile.vectorAxis >= 0 && read->uses(tile.vectorAxis) ? read->axes : 0;
    constexpr double fewTerms = 16;
    bool rowsFirst =
        !acrossLanes && volumeOf(stage, stage.reductionAxes()) <= fewTerms;
    Expr transposed = findTransposed(stage, tile.vectorAxis);
    if (transposed && isLaidOut(transposed->source))
      transposed = nullptr;
    auto depth = [&](unsigned axis) -> int64_t {
      if (transposed)
        for (auto [dim, index] : llvm::enumerate(transposed->indices))
          if (index.isFunctionOfDim(axis))
            return 4 + dim;
      if (int(axis) == tile.vectorAxis)
        return 2;
      if (inOrder)
        return 0;
      if (stream)
        return bool(stream->rows & axisBit(axis));
      if (stage.reduces() && !rowsFirst)
        return unroll[axis] > 1                                    ? 4
               : panel && !acrossLanes && !(panel & axisBit(axis)) ? 3
                                                                   : 0;
      return unroll[axis] > 1;
    };
    sortByDepth(order, depth);
    return order;
  }

  /// `otherwise` is given the values of `then`, for their types.
  Values createIf(Expr condition, function_ref<Values()> then,
                  TileLoops::Body otherwise) {
    if (condition->isBool(true))
      return then();
    DenseMap<Expr, Value> scalars;
    Value test =
        createScalar(builder, stage.loc, condition, tile.origin, scalars);
    Values results;
    return createIfElse(builder, test, [&](bool holds) {
      return results = holds ? then() : otherwise(results);
    });
  }

  /// Too few sums would wait for each other, so each is kept in parts, which
  /// only a long sum repays. The tiles at the edges have just as many, so that
  /// equal rows get equal bits.
  int64_t chooseParts() const {
    constexpr double longSum = 64;
    int64_t sums = 1, unrolled = unroll[orderOf(stage.reductionAxes()).back()];
    for (auto [axis, count] : llvm::zip(stage.axes, unroll))
      sums *= axis.reduces ? 1 : count;
    if (sums * unrolled <= 8)
      return unrolled;
    return sums * totals.size() <= 6 && unrolled > 1 &&
                   volumeOf(stage, stage.reductionAxes()) >= longSum
               ? 2
               : 1;
  }

  Values scanLanes(const LaneScan &scan) {
    TileValues values(builder, stage, views, tile);
    return llvm::map_to_vector(
        pointsOf(tile, stage.parallelAxes()), [&](const Point &point) {
          auto get = [&](Expr expr) {
            return values.spread(values.get(prepare(expr), point));
          };
          auto join = [&](Value left, Value right) {
            return combine({left}, {right})[0];
          };
          Value terms = get(scan.term),
                identity = get(combinerOf(stage)->identity());
          if (Value mask = values.maskAt(point))
            terms = arith::SelectOp::create(builder, mask, terms, identity);
          return join(get(stage.accumulators[0].init),
                      scan.create(builder, terms, identity, join));
        });
  }

  /// The totals at each parallel point of the tile.
  Values reduce() {
    if (std::optional<LaneScan> scan = matchLaneScan(stage, tile.lanes))
      return scanLanes(*scan);
    SmallVector<Point> points = pointsOf(tile, stage.parallelAxes());
    SmallVector<unsigned> axes = orderOf(stage.reductionAxes());
    unsigned innermost = axes.back(), count = totals.size();
    // Unrolling an outer axis would reorder the terms. In a remainder it would
    // only cost compile time.
    llvm::SaveAndRestore scheduled(unroll);
    for (unsigned axis :
         llvm::drop_end(axes, !loops.isInRemainder() || parts > 1))
      unroll[axis] = 1;

    bool runs = !acrossLanes && takesRuns(stage);
    TileValues start = valuesOfSums();
    auto startPart = [&](Values &state, bool fromInit) {
      for (const Point &point : points)
        for (auto [number, accumulator] : llvm::enumerate(stage.accumulators)) {
          Expr init =
              fromInit ? prepare(accumulator.init) : identityOf(stage, number);
          state.push_back(start.spread(start.get(init, point)));
        }
    };
    Values state;
    for (int64_t part : llvm::seq(parts))
      startPart(state, part == 0 && !acrossLanes && !runs);

    Exprs arguments = totals;
    arguments.append(stage.terms());
    auto steps =
        llvm::map_to_vector(stage.accumulators, [&](const Accumulator &one) {
          return prepare(contractStep(
              stage, chainCodes(stage, bind(one.combine, arguments))));
        });
    Exprs prefetches = findTermPrefetches(stage, innermost, tile.vectorAxis);
    auto addTerms = [&](Values sums) {
      TileValues values(builder, stage, views, tile);
      for (Expr read : prefetches)
        values.prefetch(read);
      if (auto ahead =
              findMatrixPrefetch(stage, tile.counts[innermost] * tile.lanes))
        values.prefetch(ahead->first, ahead->bytes);
      if (anyPart(stage.terms(), isHeavy))
        values.interleave(steps, pointsOf(tile, stage.allAxes()));
      for (int64_t term : llvm::seq(tile.counts[innermost]))
        for (auto [number, parallel] : llvm::enumerate(points)) {
          Point point = parallel;
          point[innermost] = term;
          auto own = MutableArrayRef(sums).slice(
              (term % parts * points.size() + number) * count, count);
          if (dot) {
            // Along the terms, a lane that does not exist must add nothing.
            auto get = [&](Expr factor) {
              Value value = values.spread(values.get(prepare(factor), point));
              return acrossLanes ? values.clearMissing(value, point) : value;
            };
            Value left = get(dot->left), right = get(dot->right);
            own[0] = dot->create(builder, own[0], left, right);
            continue;
          }
          for (auto [total, sum] : llvm::zip(totals, own))
            values.set(total, point, sum);
          Value mask = acrossLanes ? values.maskAt(point) : Value();
          for (auto [step, sum] : llvm::zip(steps, own)) {
            Value next = values.spread(values.get(step, point));
            sum =
                mask ? arith::SelectOp::create(builder, mask, next, sum) : next;
          }
        }
      return sums;
    };
    auto addRow = [&](Value first, OpFoldResult size, const Values &sums) {
      auto addShifted = [&](const Values &carried) {
        Value &origin = tile.origin[innermost];
        origin = builder.createOrFold<arith::AddIOp>(origin, first);
        upcoming->prefetch(tile, Upcoming::Pace::EachStep);
        return addTerms(carried);
      };
      Tile row = tile;
      row.origin[innermost] = first;
      row.counts[innermost] = boundOf(size).value_or(runLength);
      upcoming->prefetch(row, Upcoming::Pace::EachRun);
      return createIf(
          liveTaps,
          [&] { return loops.forAxis(innermost, size, sums, addShifted); },
          [&](const Values &) { return sums; });
    };
    if (runs) {
      Values inits;
      startPart(inits, /*fromInit=*/true);
      return reduceByRuns(axes, points, inits, state, addRow);
    }
    state = loops.forAxes(ArrayRef(axes).drop_back(), state,
                          [&](const Values &sums) {
                            return addRow(createIndexConstant(builder, 0),
                                          stage.axes[innermost].extent, sums);
                          });
    return joinParts(state, points);
  }

  Values reduceByRuns(
      ArrayRef<unsigned> axes, ArrayRef<Point> points, const Values &inits,
      const Values &zeros,
      function_ref<Values(Value, OpFoldResult, const Values &)> addRow) {
    auto extents = llvm::map_to_vector(
        axes, [&](unsigned axis) { return stage.axes[axis].extent; });
    return createRuns(
        builder, extents, inits, zeros,
        [&](const Row &row, const Values &sums) {
          for (auto [axis, index] : llvm::zip(axes, row.indices))
            tile.origin[axis] = index;
          return addRow(row.first, row.size, sums);
        },
        [&](Values sums, const Values &run) {
          for (auto [sum, term] : llvm::zip(sums, joinParts(run, points)))
            sum = combine({sum}, {term})[0];
          return sums;
        });
  }

  Values reduceUnlessHidden() {
    return createIf(
        mayShowSums(stage, tile), [&] { return reduce(); },
        [&](const Values &sums) {
          return llvm::map_to_vector(sums, [&](Value sum) -> Value {
            return arith::ConstantOp::create(
                builder, builder.getZeroAttr(sum.getType()));
          });
        });
  }

  /// Joins two partial totals of each accumulator.
  Values combine(ArrayRef<Value> left, ArrayRef<Value> right) {
    Point origin(stage.axes.size(), 0);
    TileValues values = valuesOfSums();
    for (auto [number, total] : llvm::enumerate(totals)) {
      values.set(total, origin, left[number]);
      values.set(stage.pool->argument(totals.size() + number, total->type),
                 origin, right[number]);
    }
    return llvm::map_to_vector(stage.accumulators, [&](const Accumulator &one) {
      return values.get(prepare(one.combine), origin);
    });
  }

  TileValues valuesOfSums() {
    Tile sums = tile;
    sums.lanes = sumLanes;
    return {builder, stage, views, sums};
  }

  Values joinParts(ArrayRef<Value> state, ArrayRef<Point> points) {
    SmallVector<Values> sums;
    for (size_t number : llvm::seq(points.size())) {
      auto partOf = [&](int64_t part) {
        return state.slice((part * points.size() + number) * totals.size(),
                           totals.size());
      };
      sums.emplace_back(partOf(0));
      for (int64_t part = 1; part < parts; ++part)
        sums.back() = combine(sums.back(), partOf(part));
    }
    if (acrossLanes) {
      sums = joinLanes(builder, sums, [&](auto left, auto right) {
        return combine(left, right);
      });
      TileValues start = valuesOfSums();
      for (auto [own, point] : llvm::zip(sums, points))
        own = combine(llvm::map_to_vector(stage.inits(),
                                          [&](Expr init) {
                                            return start.get(prepare(init),
                                                             point);
                                          }),
                      own);
    }
    Values joined;
    for (const Values &own : sums)
      joined.append(own);
    return joined;
  }

  /// Runs the epilogue, and stores only once all of it has been read.
  void finish(ArrayRef<Value> sums) {
    Tile outer = tile;
    if (acrossLanes)
      outer.vectorAxis = -1;
    TileValues values(builder, stage, views, outer);
    SmallVector<Point> points = pointsOf(outer, stage.parallelAxes());
    for (auto [position, sum] : llvm::enumerate(sums))
      values.set(totals[position % totals.size()],
                 points[position / totals.size()], sum);

    auto results =
        llvm::map_to_vector(stage.values(), [&](Expr e) { return prepare(e); });

    if (!stage.reduces())
      values.interleave(results, points);
    for (Expr result : results)
      for (const Point &point : points)
        values.get(result, point);
    for (auto [output, result] : llvm::zip(stage.outputs, results))
      values.store(output, result, points);
  }

  ImplicitLocOpBuilder builder;
  Stage stage;
  bool reorders;
  /// Whether the vector axis is reduced.
  bool acrossLanes;
  SmallVector<int64_t> unroll;
  /// How many partial totals each result has.
  int64_t parts = 1;
  Tile tile;
  TileLoops loops{builder, stage, tile, unroll};
  std::map<void *, FlatView> views;
  std::optional<Upcoming> upcoming;
  Exprs totals;
  /// Where this fails, the innermost loop would only add zeros.
  Expr liveTaps;
  /// The instruction that adds the terms, if there is one.
  std::optional<DotProduct> dot;
  /// The lanes of a vector of sums. With a dot product along the terms, `tile`
  /// has several for each.
  int64_t sumLanes;
  std::optional<ThinProduct> stream;
};

struct CpuVectorize : refold::impl::CpuVectorizePassBase<CpuVectorize> {
  void runOnOperation() override {
    TargetAttr target = TargetAttr::lookUp(getOperation());
    getOperation().walk([&](LoopOp loop) {
      if (loop.getNumResults() == 0)
        prefetchSteps(loop, target);
    });
    // A stage prefetches for its neighbours, so all stay until the end.
    SmallVector<StageOp> lowered;
    getOperation().walk([&](StageOp op) {
      if (op.getNumResults() != 0 ||
          llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>)) {
        op.emitOpError("must be bufferized before it is vectorized");
        return signalPassFailure();
      }
      ExprPool pool(&getContext());
      StageLowering(op, pool).lower(op);
      lowered.push_back(op);
    });
    for (StageOp op : lowered)
      op.erase();
  }
};
} // namespace
