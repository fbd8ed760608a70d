//===- States.cpp - Keeping one state of a loop for each chunk ------------===//
//
// The gradient of a loop is a loop backwards, which reads the states of the
// first from the last to the first. If those are wide, only the state before
// each chunk of steps is kept:
//
//   loop chunks { saved[c] = S, loop steps { S = f(S) } }
//   loop chunks backwards {
//     loop steps from saved[c] { recent[t] = S, S = f(S) }
//     loop steps backwards { dS = g(dS, recent[t]) }
//   }
//
// That takes one more forward pass, and the recent states stay in the cache.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/IRMapping.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Formula.h"
#include "refold/Analysis/Widths.h"
#include "refold/Dialect/Refold/Simplify.h"

using namespace refold;

namespace {
/// The steps from `first` on, of which there are `size`.
struct Chunk {
  AffineExpr first;
  OpFoldResult size;
};

/// Loops that record wide series, and the loops that read those backwards.
class Checkpoints {
public:
  Checkpoints(ExprPool &pool, Widths &widths) : pool(pool), widths(widths) {}

  /// Adds `loop` and its relatives, or says what else needs one of the series.
  LogicalResult addWriter(StepLoop loop);
  void build(RewriterBase &rewriter, int64_t steps);

  SmallVector<StepLoop, 1> writers, readers;
  llvm::SetVector<Value> series;

private:
  LogicalResult addReader(StepLoop loop);
  /// Creates the stages of `loop` for one step of `chunk`, and adds them to the
  /// `values` of its states.
  IRMapping createBody(OpBuilder &builder, StepLoop loop, Chunk chunk,
                       AffineExpr step, IRMapping values);
  /// Creates the steps of `loop` in `chunk`, which carry the tensors `numbers`.
  ValueRange createSteps(OpBuilder &builder, StepLoop loop, Chunk chunk,
                         ArrayRef<unsigned> numbers, ValueRange inits);
  /// Creates the wide series of `loop` in `chunk`, from its first states.
  void createRecent(OpBuilder &builder, StepLoop loop, Chunk chunk,
                    ValueRange starts);
  /// Replaces `loop` with a loop over chunks, whose body starts with `begin`.
  /// That loop carries `extra` too, and returns their results.
  ValueRange
  createChunks(RewriterBase &rewriter, StepLoop loop, ValueRange extra,
               function_ref<Chunk(LoopOp, SmallVector<Value> &extra)> begin);
  Chunk createChunk(OpBuilder &builder, AffineExpr number);

  ExprPool &pool;
  Widths &widths;
  int64_t size = 0;
  OpFoldResult count;
  /// For each wide series, a tensor with its entries in the current chunk, and
  /// the index of the first.
  DenseMap<Value, std::pair<Value, int64_t>> recent;
};
} // namespace

static bool isPlain(StepLoop loop) {
  return !loop.getStates().empty() &&
         llvm::all_of(
             llvm::make_pointer_range(loop->getBody()->without_terminator()),
             [&](Operation *op) {
               auto stage = dyn_cast<StageOp>(op);
               return stage ? loop.isUniform(stage)
                            : llvm::any_of(loop.getSeries(), [&](unsigned n) {
                                return writerOf(loop.getOp(), n) == op;
                              });
             });
}

LogicalResult Checkpoints::addWriter(StepLoop loop) {
  if (llvm::is_contained(writers, loop.getOp()))
    return success();
  if (!isPlain(loop) || llvm::is_contained(readers, loop.getOp()))
    return failure();
  writers.push_back(loop);
  for (unsigned number : loop.getSeries()) {
    Value all = loop->getResult(number);
    auto isInLoop = [&](Operation *user) {
      Operation *parent = user->getParentOp();
      return parent->getBlock() == loop.getOp()->getBlock() &&
             StepLoop::match(parent);
    };
    // A series that is needed whole is stored in any case.
    if (!widths.isWide(loop, loop.recordedIn(number)) ||
        !llvm::all_of(all.getUsers(), isInLoop))
      continue;
    series.insert(all);
    for (Operation *user : all.getUsers())
      if (failed(addReader(*StepLoop::match(user->getParentOp()))))
        return failure();
  }
  return success();
}

LogicalResult Checkpoints::addReader(StepLoop loop) {
  if (llvm::is_contained(readers, loop.getOp()))
    return success();
  if (llvm::is_contained(writers, loop.getOp()) || !isPlain(loop) ||
      !isEqualConstantIntOrValue(loop.getLength(), writers[0].getLength()))
    return failure();
  readers.push_back(loop);
  AffineExpr backwards = pool.simplify(pool.symbol(loop.getLength()) - 1 -
                                       pool.symbol(loop.getStep()));
  for (StageOp op : loop->getBody()->getOps<StageOp>())
    for (Expr access : accessesOf(Stage(pool, op).roots()))
      if (auto read = matchSeries(access->source);
          read && widths.isWide(read->first, read->second) &&
          (!access->isRead() || access->indices[0] != backwards ||
           read->first.getOp()->getBlock() != loop.getOp()->getBlock() ||
           failed(addWriter(read->first))))
        return failure();
  return success();
}

IRMapping Checkpoints::createBody(OpBuilder &builder, StepLoop loop,
                                  Chunk chunk, AffineExpr step,
                                  IRMapping values) {
  // The recent states have the bits of the first pass, where a maximum of them
  // may have been taken.
  bool pins = llvm::is_contained(writers, loop.getOp());
  for (StageOp op : loop->getBody()->getOps<StageOp>()) {
    Stage stage(pool, op);
    stage.pinned |= pins && stage.reduces();
    stage.rewrite([&](Expr root) {
      root = substitute(root, pool.symbol(loop.getStep()), chunk.first + step);
      return rewriteUp(root, [&](Expr part) {
        if (!part->source || !isa<TensorType>(part->source.getType()))
          return part;
        Value source = values.lookupOrDefault(part->source);
        Indices indices = part->indices;
        if (series.contains(source)) {
          auto [entries, lead] = recent.at(source);
          source = entries;
          indices[0] = pool.symbol(chunk.size) - 1 - step + lead;
        }
        return part->isRead() ? pool.read(source, indices, part->attribute)
                              : pool.gather(source, part->operands);
      });
    });
    values.map(op.getResults(), stage.build(builder).getResults());
  }
  return values;
}

ValueRange Checkpoints::createSteps(OpBuilder &builder, StepLoop loop,
                                    Chunk chunk, ArrayRef<unsigned> numbers,
                                    ValueRange inits) {
  OpBuilder::InsertionGuard guard(builder);
  Location loc = loop->getLoc();
  LoopOp steps = StepLoop::createDerived(builder, loc, chunk.size, inits);
  AffineExpr step = pool.symbol(steps.getOffset(0));
  IRMapping values;
  for (auto [number, carried] : llvm::zip(numbers, steps.getCarried()))
    values.map(loop.before(number), carried);
  values = createBody(builder, loop, chunk, step, values);

  SmallVector<Value> yielded;
  for (auto [number, carried] : llvm::zip(numbers, steps.getCarried()))
    if (Value recorded = loop.recordedIn(number))
      yielded.push_back(StepLoop::createEntry(
          builder, carried,
          createIndex(builder, loc, pool, chunk.first + step, {}),
          values.lookupOrDefault(recorded)));
    else
      yielded.push_back(values.lookupOrDefault(loop.after(number)));
  YieldOp::create(builder, loc, yielded);
  return steps.getResults();
}

// Each step reads a state from its entry, and writes the next one beside it.
void Checkpoints::createRecent(OpBuilder &builder, StepLoop loop, Chunk chunk,
                               ValueRange starts) {
  Location loc = loop->getLoc();
  SmallVector<unsigned> states = loop.getStates();
  SmallVector<Value> others, inits;
  auto createEntries = [&](int64_t length, Value like) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(builder.getInsertionBlock()->getParentOp());
    return StepLoop::createSeries(builder, builder.getIndexAttr(length), like);
  };
  for (auto [state, start] : llvm::zip(states, starts)) {
    Value entries = createEntries(size + 1, loop.before(state));
    SmallVector<OpFoldResult> origin(
        cast<ShapedType>(entries.getType()).getRank(), builder.getIndexAttr(0));
    inits.push_back(AccumulateOp::create(builder, loc, start, entries, origin));
  }
  // Where each series is, by the number of a carried tensor and a lead.
  SmallVector<std::tuple<Value, unsigned, int64_t>> places;
  for (unsigned number : loop.getSeries()) {
    Value all = loop->getResult(number), value = loop.recordedIn(number);
    if (!series.contains(all))
      continue;
    auto *state = llvm::find_if(states, [&](unsigned own) {
      return value == loop.before(own) || value == loop.after(own);
    });
    if (state != states.end()) {
      places.emplace_back(all, state - states.begin(),
                          value != loop.before(*state));
      continue;
    }
    places.emplace_back(all, inits.size(), 0);
    others.push_back(value);
    inits.push_back(createEntries(size, value));
  }

  OpBuilder::InsertionGuard guard(builder);
  LoopOp steps = StepLoop::createDerived(builder, loc, chunk.size, inits);
  AffineExpr step = pool.symbol(steps.getOffset(0));
  IRMapping values;
  for (auto [state, entries] : llvm::zip(states, steps.getCarried()))
    values.map(loop.before(state),
               StepLoop::createSlice(builder, pool, entries, step));
  values = createBody(builder, loop, chunk, step, values);
  SmallVector<Value> yielded;
  for (auto [number, entries] : llvm::enumerate(steps.getCarried())) {
    bool isState = number < states.size();
    Value value =
        isState ? loop.after(states[number]) : others[number - states.size()];
    yielded.push_back(StepLoop::createEntry(
        builder, entries, createIndex(builder, loc, pool, step + isState, {}),
        values.lookupOrDefault(value)));
  }
  YieldOp::create(builder, loc, yielded);
  for (auto [all, number, lead] : places)
    recent[all] = {steps.getResult(number), lead};
}

Chunk Checkpoints::createChunk(OpBuilder &builder, AffineExpr number) {
  AffineExpr length = pool.symbol(writers[0].getLength()),
             first = number * size;
  if (length.isMultipleOf(size))
    return {first, builder.getIndexAttr(size)};
  Expr steps = pool.apply<arith::MinSIOp>(
      {pool.index(length - first),
       pool.index(builder.getAffineConstantExpr(size))});
  return {first, createScalar(builder, writers[0]->getLoc(), steps)};
}

ValueRange Checkpoints::createChunks(
    RewriterBase &rewriter, StepLoop loop, ValueRange extra,
    function_ref<Chunk(LoopOp, SmallVector<Value> &)> begin) {
  auto numbers =
      llvm::filter_to_vector(llvm::seq(loop->getNumResults()), [&](unsigned n) {
        return !series.contains(loop->getResult(n));
      });
  SmallVector<Value> inits = extra;
  for (unsigned number : numbers)
    inits.push_back(loop->getInits()[number]);
  LoopOp chunks =
      StepLoop::createDerived(rewriter, loop->getLoc(), count, inits);

  SmallVector<Value> yielded(chunks.getCarried().take_front(extra.size()));
  Chunk chunk = begin(chunks, yielded);
  llvm::append_range(yielded,
                     createSteps(rewriter, loop, chunk, numbers,
                                 chunks.getCarried().drop_front(extra.size())));
  YieldOp::create(rewriter, loop->getLoc(), yielded);
  for (auto [number, result] :
       llvm::zip(numbers, chunks.getResults().drop_front(extra.size())))
    rewriter.replaceAllUsesWith(loop->getResult(number), result);
  return chunks.getResults().take_front(extra.size());
}

void Checkpoints::build(RewriterBase &rewriter, int64_t steps) {
  size = steps;
  llvm::sort(writers, [](StepLoop a, StepLoop b) {
    return a.getOp()->isBeforeInBlock(b);
  });
  rewriter.setInsertionPoint(writers[0]);
  count = affine::makeComposedFoldedAffineApply(
      rewriter, writers[0]->getLoc(),
      rewriter.getAffineSymbolExpr(0).ceilDiv(size), {writers[0].getLength()});

  SmallVector<ValueRange> saved;
  for (StepLoop loop : writers) {
    rewriter.setInsertionPoint(loop);
    SmallVector<unsigned> states = loop.getStates();
    auto empties = llvm::map_to_vector(states, [&](unsigned state) {
      return StepLoop::createSeries(rewriter, count, loop.before(state));
    });
    auto save = [&](LoopOp chunks, SmallVector<Value> &all) {
      for (auto [state, own] : llvm::zip(states, all)) {
        unsigned skipped = llvm::count_if(
            loop->getResults().take_front(state),
            [&](Value result) { return series.contains(result); });
        own = StepLoop::createEntry(
            rewriter, own, chunks.getOffset(0),
            chunks.getCarried()[states.size() + state - skipped]);
      }
      return createChunk(rewriter, pool.symbol(chunks.getOffset(0)));
    };
    saved.push_back(createChunks(rewriter, loop, empties, save));
  }

  for (StepLoop reader : readers) {
    auto recompute = [&](LoopOp chunks, SmallVector<Value> &) {
      AffineExpr number =
          pool.symbol(count) - 1 - pool.symbol(chunks.getOffset(0));
      Chunk chunk = createChunk(rewriter, number);
      for (auto [loop, states] : llvm::zip(writers, saved))
        if (loop.getOp()->isBeforeInBlock(reader))
          createRecent(rewriter, loop, chunk,
                       llvm::map_to_vector(states, [&](Value all) {
                         return StepLoop::createSlice(rewriter, pool, all,
                                                      number);
                       }));
      return Chunk{pool.symbol(reader.getLength()) - chunk.first -
                       pool.symbol(chunk.size),
                   chunk.size};
    };
    rewriter.setInsertionPoint(reader);
    createChunks(rewriter, reader, {}, recompute);
  }
  for (StepLoop loop : llvm::concat<StepLoop>(readers, writers))
    rewriter.eraseOp(loop);
}

/// The loop that could add up the sum `op`, step by step.
static std::optional<StepReader>
matchSumOverSteps(StageOp op, const Stage &stage, Widths &widths) {
  if (!summandOf(stage) || op.getNumResults() != 1 || stage.pinned)
    return std::nullopt;
  std::optional<StepReader> reader = StepReader::match(op, stage, widths);
  return reader && stage.axes[reader->axis].reduces ? reader : std::nullopt;
}

namespace {
struct KeepFewStates : OpRewritePattern<LoopOp> {
  KeepFewStates(MLIRContext *context, const TierOptions &options,
                TargetAttr target)
      : OpRewritePattern(context), options(options),
        machine(MachineModel::of(target)) {}

  LogicalResult matchAndRewrite(LoopOp op,
                                PatternRewriter &rewriter) const override {
    constexpr int64_t typicalChunk = 16;
    std::optional<StepLoop> loop = StepLoop::match(op);
    if (!loop || options.recomputeBlock == 0)
      return failure();
    ExprPool pool(op.getContext());
    Widths widths(op.getContext());
    Checkpoints checkpoints(pool, widths);
    if (failed(checkpoints.addWriter(*loop)) || checkpoints.readers.empty())
      return failure();
    // Once the loops are cut into chunks, no sum can join them.
    for (StepLoop own :
         llvm::concat<StepLoop>(checkpoints.writers, checkpoints.readers))
      for (Operation *user : own.getOp()->getUsers())
        if (auto sum = dyn_cast<StageOp>(user);
            sum && matchSumOverSteps(sum, Stage(pool, sum), widths))
          return failure();
    double bytes = 0;
    for (Value all : checkpoints.series)
      bytes += sizeOf(all) * bytesOf(getElementTypeOrSelf(all));
    int64_t size = options.recomputeBlock.value_or(typicalChunk);
    if (estimate(loop->getLength()) <= size ||
        (!options.recomputeBlock && bytes <= machine->memory[Chip::L2].bytes))
      return failure();
    options.report(op.getLoc(),
                   Remark::applied()
                       << "a loop keeps one state for each "
                       << Remark::Figure{"block", size}
                       << " steps, and the loop that reads its states computes "
                          "the rest again");
    checkpoints.build(rewriter, size);
    return success();
  }

  TierOptions options;
  std::unique_ptr<MachineModel> machine;
};

/// loop { all[t] = h }, y = sum_t f(all[t])  ->  loop { y = y + f(h) }
///
/// The total is in f64, since a sum outside a loop may be.
struct SumInLoop : StagePattern {
  explicit SumInLoop(MLIRContext *context) : StagePattern(context) {
    setDebugName("a sum over the states of a loop is added up step by step");
    addDebugLabels(explainedLabel);
  }

  LogicalResult rewriteStage(StageOp op, Stage &stage,
                             PatternRewriter &rewriter) const override {
    Widths widths(op.getContext());
    std::optional<StepReader> reader = matchSumOverSteps(op, stage, widths);
    if (!reader)
      return failure();

    ExprPool &pool = *stage.pool;
    Type wide = rewriter.getF64Type(), type = summandOf(stage)->type;
    Indices rows = stage.indicesOf(stage.parallelAxes());
    rewriter.setInsertionPoint(reader->loop);
    LoopOp loop =
        changeCarried(rewriter, reader->loop.getOp(),
                      llvm::to_vector(llvm::seq(reader->loop->getNumResults())),
                      stage.createState(rewriter, pool.number(wide, 0)));
    Value total = loop.getCarried().back();
    loop.getYield().getValuesMutable().append(total);
    // The stage now reads the new loop.
    Stage whole(pool, op), step = whole;
    step.accumulators[0].init = pool.number(type, 0);
    step.outputs = {
        {plus(pool.read(total, rows), convert(pool.argument(0, type), wide)),
         rows}};
    reader->loop = *StepLoop::match(loop);
    step = reader->enter(rewriter, step);
    loop.getYield().getValuesMutable()[loop.getNumResults() - 1].set(
        step.build(rewriter).getResult(0));

    Expr sum = plus(whole.inits()[0],
                    convert(pool.read(loop.getResults().back(), rows), type));
    whole.accumulators.clear();
    whole.outputs[0].value = bind(whole.outputs[0].value, sum);
    Block *block = op->getBlock();
    whole.replace(rewriter, op);
    restoreOrder(block);
    return success();
  }
};
} // namespace

void recompute::populateStatePatterns(RewritePatternSet &patterns,
                                      const TierOptions &options,
                                      TargetAttr target) {
  patterns.add<KeepFewStates>(patterns.getContext(), options, target);
  patterns.add<SumInLoop>(patterns.getContext());
}
