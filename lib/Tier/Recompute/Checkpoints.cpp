//===- Checkpoints.cpp - One state of a loop for each chunk ---------------===//

#include "Checkpoints.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "refold/Analysis/Formula.h"

using namespace refold;
using namespace refold::recompute;

bool Checkpoints::admits(StepLoop loop) const {
  return !loop.getStates().empty() && loop.isUniform() &&
         !llvm::is_contained(writers, loop.getOp()) &&
         !llvm::is_contained(readers, loop.getOp()) &&
         (writers.empty() ||
          isEqualConstantIntOrValue(loop.getLength(), writers[0].getLength()));
}

LogicalResult Checkpoints::addWriter(StepLoop loop) {
  if (llvm::is_contained(writers, loop.getOp()))
    return success();
  if (!admits(loop))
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
  if (!admits(loop))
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

/// An element of `value`, with all the maps of `loop` behind it spelt out.
static Expr spellOut(ExprPool &pool, StepLoop loop, Value value) {
  int64_t rank = cast<ShapedType>(value.getType()).getRank();
  return expand(pool.read(value, identityIndices(rank, pool.getContext())),
                [&](Expr read) { return loop.defines(read->source); });
}

// Autograd saves the state before a step, and computes the one after it again.
void Checkpoints::findUpdates(OpBuilder &builder, StepLoop writer,
                              unsigned state) {
  const Value *olds = llvm::find_if(series, [&](Value all) {
    return matchSeries(all)->second == writer.before(state);
  });
  if (olds == series.end())
    return;
  AffineExpr own = pool.symbol(writer.getStep());
  Expr update = replace(
      spellOut(pool, writer, writer.after(state)), [&](Expr part) -> Expr {
        if (!part->isRead() || part->source != writer.before(state))
          return nullptr;
        Indices indices = part->indices;
        indices.insert(indices.begin(), own);
        return pool.read(*olds, indices, part->attribute);
      });
  for (StepLoop reader : readers) {
    Expr again = substitute(update, own,
                            pool.symbol(reader.getLength()) - 1 -
                                pool.symbol(reader.getStep()));
    for (StageOp op : reader->getBody()->getOps<StageOp>())
      if (extentsOf(builder, op.getResult(0)) ==
              extentsOf(builder, writer.before(state)) &&
          spellOut(pool, reader, op.getResult(0)) == again)
        updates[op.getResult(0)] = *olds;
  }
}

IRMapping Checkpoints::createBody(OpBuilder &builder, StepLoop loop,
                                  Chunk chunk, AffineExpr step,
                                  IRMapping values) {
  for (auto [update, olds] : updates)
    if (loop.defines(update))
      values.map(update,
                 StepLoop::createSlice(builder, pool, recent.at(olds).first,
                                       pool.symbol(chunk.size) - step));
  loop.copyStages(builder, pool, chunk.first + step, values,
                  [&](Value &source, Indices &indices) {
                    if (!series.contains(source))
                      return;
                    auto [entries, lead] = recent.at(source);
                    source = entries;
                    indices[0] = pool.symbol(chunk.size) - 1 - step + lead;
                  });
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
  return {number * size,
          createBlockSize(builder, writers[0]->getLoc(), pool,
                          pool.symbol(writers[0].getLength()), number, size)};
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
  count = createBlockCount(rewriter, writers[0], size);

  for (StepLoop loop : writers)
    for (unsigned state : loop.getStates())
      findUpdates(rewriter, loop, state);

  SmallVector<ValueRange> saved;
  for (StepLoop loop : writers) {
    // The recent states have the bits of the first pass, where a maximum of
    // them may have been taken.
    for (StageOp op : loop->getBody()->getOps<StageOp>())
      if (!isElementwise(op))
        rewriter.modifyOpInPlace(op, [&] { op.setPinned(true); });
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
