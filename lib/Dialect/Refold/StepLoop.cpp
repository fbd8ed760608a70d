//===- StepLoop.cpp - A loop over time ------------------------------------===//

#include "refold/Dialect/Refold/StepLoop.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;

bool refold::takesSingleSteps(LoopOp loop) {
  return !loop.getParallel() && loop.getSteps() == ArrayRef<int64_t>{1} &&
         !loop.getInits().empty() && loop.getMerge().empty() &&
         loop.getYield().getGuards().empty();
}

std::optional<StepLoop> StepLoop::match(Operation *op) {
  auto loop = dyn_cast_or_null<LoopOp>(op);
  if (!loop || !takesSingleSteps(loop) || loop.getDerived() ||
      llvm::any_of(llvm::make_pointer_range(*loop.getBody()), touchesMemory))
    return std::nullopt;
  for (Operation *outer = op; outer; outer = outer->getParentOp())
    if (auto tiles = dyn_cast<LoopOp>(outer);
        isa<GroupOp>(outer) || (tiles && tiles.getParallel()))
      return std::nullopt;
  return StepLoop(loop);
}

OpFoldResult StepLoop::getLength() const {
  OpFoldResult length = op.getExtents()[0];
  return isa<Value>(length) ? getAsOpFoldResult(cast<Value>(length)) : length;
}

Value StepLoop::recordedIn(unsigned number) const {
  AccumulateOp write = writerOf(op, number);
  auto empty = op.getInits()[number].getDefiningOp<tensor::EmptyOp>();
  if (!write || !empty || write->getParentOp() != op ||
      !write.getCombine().empty() ||
      write.getValue().getType().getRank() + 1 != write.getType().getRank())
    return nullptr;
  SmallVector<OpFoldResult> offsets = write.getOffsets();
  if (offsets[0] != OpFoldResult(getStep()) ||
      !areAllConstantIntValue(ArrayRef(offsets).drop_front(), 0) ||
      !isEqualConstantIntOrValue(empty.getMixedSizes()[0], getLength()) ||
      write.getValue().getType().getShape() !=
          write.getType().getShape().drop_front())
    return nullptr;
  return write.getValue();
}

SmallVector<unsigned> StepLoop::getStates() const {
  return llvm::filter_to_vector(llvm::seq(op.getNumResults()),
                                [&](unsigned n) { return !recordedIn(n); });
}

SmallVector<unsigned> StepLoop::getSeries() const {
  return llvm::filter_to_vector(llvm::seq(op.getNumResults()),
                                [&](unsigned n) { return recordedIn(n); });
}

/// Adds to `found` the values of `body` that `user` or an op inside it takes.
static void addOperands(Block *body, Operation *user,
                        llvm::SetVector<Value> &found) {
  user->walk([&](Operation *inner) {
    for (Value operand : inner->getOperands())
      if (operand.getParentBlock() == body)
        found.insert(operand);
  });
}

llvm::SetVector<Value> StepLoop::operandsOf(Operation *user) const {
  llvm::SetVector<Value> found;
  addOperands(op.getBody(), user, found);
  return found;
}

llvm::SetVector<Value> StepLoop::sourcesOf(ValueRange values) const {
  llvm::SetVector<Value> found;
  for (Value value : values)
    if (defines(value))
      found.insert(value);
  for (unsigned next = 0; next < found.size(); ++next)
    if (Operation *producer = found[next].getDefiningOp())
      addOperands(op.getBody(), producer, found);
  return found;
}

llvm::SmallSetVector<unsigned, 4> StepLoop::statesBehind(Value value) const {
  llvm::SmallSetVector<unsigned, 4> found;
  SmallVector<unsigned> states = getStates();
  auto add = [&](Value from) {
    llvm::SetVector<Value> sources = sourcesOf(from);
    for (unsigned state : states)
      if (sources.contains(before(state)))
        found.insert(state);
  };
  add(value);
  for (unsigned next = 0; next < found.size();)
    add(after(found[next++]));
  return found;
}

bool StepLoop::isUniform(StageOp stage) const {
  return !llvm::is_contained(stage.getDynamicExtents(), getStep()) &&
         llvm::all_of(operandsOf(stage), [&](Value operand) {
           return operand == getStep() || isa<TensorType>(operand.getType());
         });
}

bool StepLoop::isUniform() const {
  SmallVector<unsigned> series = getSeries();
  return llvm::all_of(
      op.getBody()->without_terminator(), [&](Operation &inner) {
        if (auto stage = dyn_cast<StageOp>(inner))
          return isUniform(stage);
        return llvm::any_of(series, [&](unsigned number) {
          return writerOf(op, number) == &inner && defines(recordedIn(number));
        });
      });
}

bool StepLoop::canRecord(Value value) const {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type || type.getRank() >= maxAxes)
    return false;
  if (auto stage = value.getDefiningOp<StageOp>())
    return llvm::none_of(stage.getDynamicExtents(),
                         [&](Value extent) { return defines(extent); });
  return type.hasStaticShape() || isa<BlockArgument>(value);
}

void StepLoop::copyStages(
    OpBuilder &builder, ExprPool &pool, AffineExpr step, IRMapping &values,
    function_ref<void(Value &, Indices &)> redirect) const {
  auto copy = [&](Expr part) {
    if (!part->source || !isa<TensorType>(part->source.getType()))
      return part;
    Value source = values.lookupOrDefault(part->source);
    if (!part->isRead())
      return pool.gather(source, part->operands);
    Indices indices = part->indices;
    redirect(source, indices);
    return pool.read(source, indices, part->attribute);
  };
  for (StageOp own : op.getBody()->getOps<StageOp>()) {
    if (values.contains(own.getResult(0)))
      continue;
    Stage stage(pool, own);
    stage.rewrite([&](Expr root) {
      return rewriteUp(substitute(root, pool.symbol(getStep()), step), copy);
    });
    values.map(own.getResults(), stage.build(builder).getResults());
  }
}

LoopOp StepLoop::createDerived(OpBuilder &builder, Location loc,
                               OpFoldResult length, ValueRange inits) {
  auto loop = LoopOp::create(builder, loc, length, /*steps=*/1,
                             /*parallel=*/false, inits);
  loop.setDerived(true);
  builder.setInsertionPointToEnd(loop.getBody());
  return loop;
}

Value StepLoop::createSeries(OpBuilder &builder, OpFoldResult length,
                             Value value) {
  SmallVector<OpFoldResult> extents = extentsOf(builder, value);
  extents.insert(extents.begin(), length);
  return tensor::EmptyOp::create(builder, value.getLoc(), extents,
                                 getElementTypeOrSelf(value));
}

Value StepLoop::createEntry(OpBuilder &builder, Value series, Value step,
                            Value value) {
  auto type = cast<RankedTensorType>(series.getType());
  SmallVector<OpFoldResult> offsets(type.getRank(), builder.getIndexAttr(0));
  offsets[0] = step;
  return AccumulateOp::create(builder, value.getLoc(), value, series, offsets);
}

Value StepLoop::createSlice(OpBuilder &builder, ExprPool &pool, Value series,
                            AffineExpr step) {
  SmallVector<OpFoldResult> extents = extentsOf(builder, series);
  Stage slice =
      stageOver(pool, series.getLoc(), ArrayRef(extents).drop_front());
  Indices indices = slice.identity();
  indices.insert(indices.begin(), step);
  slice.outputs[0].value = pool.read(series, indices);
  return slice.build(builder).getResult(0);
}

SmallVector<Value> StepLoop::record(RewriterBase &rewriter, ValueRange values) {
  DenseMap<Value, unsigned> numbers;
  for (unsigned number : getSeries())
    numbers[recordedIn(number)] = number;
  OpBuilder::InsertionGuard guard(rewriter);
  rewriter.setInsertionPoint(op);
  unsigned old = op.getNumResults();
  SmallVector<Value> missing, inits;
  for (Value value : values)
    if (numbers.try_emplace(value, old + inits.size()).second) {
      missing.push_back(value);
      inits.push_back(createSeries(rewriter, getLength(), value));
    }
  if (!missing.empty()) {
    op = carryAlso(rewriter, op, inits);
    rewriter.setInsertionPoint(op.getYield());
    for (auto [value, series] :
         llvm::zip(missing, op.getCarried().drop_front(old)))
      yieldAlso(rewriter, op, createEntry(rewriter, series, getStep(), value));
  }
  return llvm::map_to_vector(values, [&](Value value) -> Value {
    return op.getResult(numbers.at(value));
  });
}

bool refold::isInAlgorithm(Operation *op) {
  auto loop = op->getParentOfType<LoopOp>();
  return loop && (!StepLoop::match(loop) || isInAlgorithm(loop));
}

std::optional<std::pair<StepLoop, Value>> refold::matchSeries(Value value) {
  std::optional<StepLoop> loop = StepLoop::match(value.getDefiningOp());
  Value recorded =
      loop ? loop->recordedIn(cast<OpResult>(value).getResultNumber())
           : nullptr;
  if (!recorded)
    return std::nullopt;
  return std::pair(*loop, recorded);
}

OpFoldResult refold::createBlockCount(OpBuilder &builder, StepLoop loop,
                                      int64_t size) {
  return affine::makeComposedFoldedAffineApply(
      builder, loop->getLoc(), builder.getAffineSymbolExpr(0).ceilDiv(size),
      {loop.getLength()});
}

OpFoldResult refold::createBlockSize(OpBuilder &builder, Location loc,
                                     ExprPool &pool, AffineExpr length,
                                     AffineExpr number, int64_t size) {
  if (length.isMultipleOf(size))
    return builder.getIndexAttr(size);
  return createScalar(builder, loc,
                      pool.apply<arith::MinSIOp>(
                          {pool.index(length - number * size),
                           pool.index(builder.getAffineConstantExpr(size))}));
}

void refold::prependAxes(Stage &stage, ArrayRef<OpFoldResult> extents) {
  SmallVector<Axis> axes;
  for (OpFoldResult extent : extents)
    axes.push_back({extent});
  axes.append(stage.axes);
  Indices all = identityIndices(axes.size(), stage.pool->getContext());
  stage.reindex(axes, ArrayRef(all).drop_front(extents.size()));
  for (Output &output : stage.outputs)
    output.indices.insert(output.indices.begin(), all.begin(),
                          all.begin() + extents.size());
}

Expr refold::substitute(Expr root, AffineExpr symbol, AffineExpr replacement) {
  return replace(root, [&](Expr part) -> Expr {
    if (part->indices.empty())
      return nullptr;
    auto moved = llvm::map_to_vector(part->indices, [&](AffineExpr index) {
      return index.replace(symbol, replacement);
    });
    return part->isRead()
               ? part->pool->read(part->source, moved, part->attribute)
               : part->pool->index(moved[0]);
  });
}

/// Replaces `loop` with one that carries the tensors numbered in `kept`, and
/// then those that start as `added`. The others must be unused. The body moves
/// as it is, so that its arguments stay the same values.
static LoopOp changeCarried(RewriterBase &rewriter, LoopOp loop,
                            ArrayRef<unsigned> kept, ValueRange added) {
  auto pick = [&](ValueRange all) {
    return llvm::map_to_vector(kept, [&](unsigned n) { return all[n]; });
  };
  SmallVector<Value> inits = pick(loop.getInits());
  llvm::append_range(inits, added);
  rewriter.setInsertionPoint(loop);
  auto changed = LoopOp::create(rewriter, loop.getLoc(), loop.getExtents(),
                                loop.getSteps(), loop.getParallel(), inits);
  changed.setDerived(loop.getDerived());
  changed->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  changed.getRegion().takeBody(loop.getRegion());
  Block *body = changed.getBody();
  body->eraseArguments([&](BlockArgument argument) {
    unsigned first = 2 * loop.getRank(), number = argument.getArgNumber();
    return number >= first && !llvm::is_contained(kept, number - first);
  });
  for (Value init : added)
    body->addArgument(init.getType(), init.getLoc());
  rewriter.replaceAllUsesWith(pick(loop.getResults()),
                              changed.getResults().take_front(kept.size()));
  rewriter.eraseOp(loop);
  return changed;
}

LoopOp refold::carryAlso(RewriterBase &rewriter, LoopOp loop,
                         ValueRange inits) {
  return changeCarried(rewriter, loop,
                       llvm::to_vector(llvm::seq(loop.getNumResults())), inits);
}

void refold::yieldAlso(RewriterBase &rewriter, LoopOp loop, Value value) {
  YieldOp yield = loop.getYield();
  rewriter.modifyOpInPlace(yield,
                           [&] { yield.getValuesMutable().append(value); });
}

LogicalResult refold::dropDeadCarried(LoopOp loop, PatternRewriter &rewriter) {
  YieldOp yield = loop.getYield();
  // A guard has the shape of the first tensor.
  if (loop.getParallel() || !loop.getMerge().empty() ||
      !yield.getGuards().empty() || isa<GroupOp>(loop->getParentOp()))
    return failure();
  Block *body = loop.getBody();
  llvm::SetVector<Value> live;
  for (Operation &op : body->without_terminator())
    if (!wouldOpBeTriviallyDead(&op))
      addOperands(body, &op, live);
  for (auto [result, carried] : llvm::zip(loop.getResults(), loop.getCarried()))
    if (!result.use_empty())
      live.insert(carried);
  SmallVector<unsigned> kept;
  for (unsigned next = 0; next < live.size(); ++next) {
    if (Operation *producer = live[next].getDefiningOp()) {
      if (producer->getBlock() == body)
        addOperands(body, producer, live);
    } else if (auto *found = llvm::find(loop.getCarried(), live[next]);
               found != loop.getCarried().end()) {
      kept.push_back(found - loop.getCarried().begin());
      live.insert(yield.getValues()[kept.back()]);
    }
  }
  if (kept.size() == loop.getNumResults())
    return failure();

  llvm::sort(kept);
  rewriter.modifyOpInPlace(yield, [&] {
    yield.getValuesMutable().assign(llvm::map_to_vector(
        kept, [&](unsigned number) { return yield.getValues()[number]; }));
  });
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*body)))
    if (isOpTriviallyDead(&op))
      rewriter.eraseOp(&op);
  changeCarried(rewriter, loop, kept, /*added=*/{});
  return success();
}
