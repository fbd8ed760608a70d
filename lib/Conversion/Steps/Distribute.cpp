//===- Distribute.cpp - Taking narrow values out of a loop ----------------===//
//
// One step of an LSTM multiplies 16 rows by its input weights, and all steps
// together are one large product. So a loop keeps only what has to wait for a
// state, and what is too wide to be stored for every step.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Widths.h"
#include "refold/Conversion/Steps.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;

/// `op` for all steps at once. It reads each of the body's `values` from its
/// `series`.
static Stage overAllSteps(ExprPool &pool, StepLoop loop, StageOp op,
                          ArrayRef<Value> values = {},
                          ArrayRef<Value> series = {}) {
  Stage stage(pool, op);
  prependAxes(stage, loop.getLength());
  stage.rewrite([&](Expr root) {
    root = substitute(root, pool.symbol(loop.getStep()), pool.axis(0));
    return rewriteUp(root, [&](Expr part) {
      const Value *found = llvm::find(values, part->source);
      if (found == values.end())
        return part;
      Value whole = series[found - values.begin()];
      Indices indices = part->indices;
      Exprs operands = part->operands;
      indices.insert(indices.begin(), pool.axis(0));
      operands.insert(operands.begin(), pool.index(pool.axis(0)));
      return part->isRead() ? pool.read(whole, indices, part->attribute)
                            : pool.gather(whole, operands);
    });
  });
  return stage;
}

/// Whether import folds `op` into its readers, wherever it is.
static bool isFree(ExprPool &pool, StageOp op) {
  return isElementwise(op) && isFree(Stage(pool, op).outputs[0].value);
}

static bool readsWide(ExprPool &pool, Widths &widths, StepLoop loop,
                      StageOp op) {
  return llvm::any_of(accessesOf(Stage(pool, op).roots()), [&](Expr access) {
    return loop.defines(access->source)
               ? widths.isWide(loop, access->source)
               : widths.isWideInput(loop, access->source);
  });
}

/// loop { u = f(x[t]), ... }  ->  all[t] = f(x[t]), loop { u = all[t], ... }
static LogicalResult hoist(StepLoop loop, PatternRewriter &rewriter) {
  ExprPool pool(rewriter.getContext());
  Widths widths(rewriter.getContext());
  for (Operation &inner : *loop->getBody()) {
    // What follows an assertion may count on it.
    if (!isMemoryEffectFree(&inner))
      break;
    auto op = dyn_cast<StageOp>(inner);
    if (!op || !loop.isUniform(op) ||
        loop.operandsOf(op).getArrayRef() != ArrayRef(loop.getStep()) ||
        op.getStaticExtents().size() == maxAxes || isFree(pool, op) ||
        widths.isWide(loop, op.getResult(0)) ||
        readsWide(pool, widths, loop, op))
      continue;
    rewriter.setInsertionPoint(loop);
    StageOp whole = overAllSteps(pool, loop, op).build(rewriter);
    rewriter.setInsertionPoint(op);
    replaceWithCasts(rewriter, op,
                     llvm::map_to_vector(whole.getResults(), [&](Value all) {
                       return StepLoop::createSlice(
                           rewriter, pool, all, pool.symbol(loop.getStep()));
                     }));
    return success();
  }
  return failure();
}

/// loop { y[t] = f(h) }  ->  loop { all[t] = h }, y[t] = f(all[t])
static LogicalResult sink(StepLoop loop, PatternRewriter &rewriter) {
  if (loop.asserts())
    return failure();
  ExprPool pool(rewriter.getContext());
  Widths widths(rewriter.getContext());
  llvm::SetVector<Value> needed = loop.sourcesOf(llvm::map_to_vector(
      loop.getStates(), [&](unsigned state) { return loop.after(state); }));
  for (unsigned number : loop.getSeries()) {
    Value value = loop.recordedIn(number);
    auto op = value.getDefiningOp<StageOp>();
    if (!op || !loop.defines(value) || !loop.isUniform(op) ||
        op.getStaticExtents().size() == maxAxes ||
        loop->getResult(number).use_empty() ||
        (needed.contains(value) && !isFree(pool, op)))
      continue;
    llvm::SetVector<Value> operands = loop.operandsOf(op);
    operands.remove(loop.getStep());
    if (!llvm::all_of(operands, [&](Value x) { return loop.canRecord(x); }) ||
        readsWide(pool, widths, loop, op))
      continue;
    SmallVector<Value> series = loop.record(rewriter, operands.getArrayRef());
    rewriter.setInsertionPointAfter(loop);
    Value whole = overAllSteps(pool, loop, op, operands.getArrayRef(), series)
                      .build(rewriter)
                      .getResult(cast<OpResult>(value).getResultNumber());
    Value old = loop->getResult(number);
    rewriter.replaceAllUsesWith(old, castTo(rewriter, whole, old.getType()));
    return success();
  }
  return failure();
}

/// loop { y[t] = c }  ->  y[t] = c
static LogicalResult repeatInvariant(StepLoop loop, PatternRewriter &rewriter) {
  for (unsigned number : loop.getSeries()) {
    Value value = loop.recordedIn(number), old = loop->getResult(number);
    if (loop.defines(value) || old.use_empty())
      continue;
    ExprPool pool(rewriter.getContext());
    rewriter.setInsertionPoint(loop);
    Stage whole = stageLike(rewriter, pool, value.getLoc(), old);
    whole.outputs[0].value =
        pool.read(value, ArrayRef(whole.outputs[0].indices).drop_front());
    rewriter.replaceAllUsesWith(
        old,
        castTo(rewriter, whole.build(rewriter).getResult(0), old.getType()));
    return success();
  }
  return failure();
}

/// Gives `early`, which need no other state, a loop of their own. Fails if a
/// wide state would have to pass from that loop to the rest.
static LogicalResult splitOff(StepLoop loop, ArrayRef<unsigned> early,
                              Widths &widths, PatternRewriter &rewriter) {
  auto isEarly = [&](Value value) {
    auto states = loop.statesBehind(value);
    return !states.empty() && llvm::all_of(states, [&](unsigned state) {
      return llvm::is_contained(early, state);
    });
  };
  // What needs no state is here because it is wide, and goes with such a state.
  bool takesWide = llvm::any_of(early, [&](unsigned state) {
    return widths.isWide(loop, loop.before(state));
  });
  SmallVector<unsigned> moved(early);
  SmallVector<Value> pending, crossing;
  for (unsigned number : llvm::seq(loop->getNumResults())) {
    Value recorded = loop.recordedIn(number);
    if (recorded && (isEarly(recorded) ||
                     (takesWide && loop.statesBehind(recorded).empty())))
      moved.push_back(number);
    else if (!llvm::is_contained(early, number))
      pending.push_back(loop.after(number));
  }
  for (DenseSet<Value> seen; !pending.empty();) {
    Value value = pending.pop_back_val();
    if (!loop.defines(value) || !seen.insert(value).second)
      continue;
    if (isa<TensorType>(value.getType()) && isEarly(value)) {
      if (loop.canRecord(value) && !widths.isWide(loop, value)) {
        crossing.push_back(value);
        continue;
      }
      if (isa<BlockArgument>(value))
        return failure();
    }
    if (Operation *op = value.getDefiningOp())
      llvm::append_range(pending, loop.operandsOf(op));
  }

  // Each copy then drops what it carries in vain.
  rewriter.setInsertionPoint(loop);
  IRMapping mapping;
  StepLoop first = *StepLoop::match(rewriter.clone(*loop.getOp(), mapping));
  SmallVector<Value> series =
      first.record(rewriter, llvm::map_to_vector(crossing, [&](Value x) {
                     return mapping.lookup(x);
                   }));
  for (unsigned number : moved)
    rewriter.replaceAllUsesWith(loop->getResult(number),
                                first->getResult(number));
  ExprPool pool(rewriter.getContext());
  rewriter.setInsertionPointToStart(loop->getBody());
  for (auto [value, all] : llvm::zip(crossing, series))
    rewriter.replaceAllUsesWith(
        value, castTo(rewriter,
                      StepLoop::createSlice(rewriter, pool, all,
                                            pool.symbol(loop.getStep())),
                      value.getType()));
  (void)dropDeadCarried(first.getOp(), rewriter);
  (void)dropDeadCarried(loop.getOp(), rewriter);
  return success();
}

/// loop { m = f(m), S = g(S, m) }
///   ->  loop { m = f(m) }, loop { S = g(S, m[t]) }
///
/// Each state can then get the algorithm that suits it.
static LogicalResult split(StepLoop loop, PatternRewriter &rewriter) {
  SmallVector<unsigned> states = loop.getStates();
  // A tensor that is filled slice by slice may yet turn out to be a series.
  auto isFilled = [&](unsigned state) {
    return isa_and_nonnull<AccumulateOp, tensor::InsertSliceOp>(
        loop.after(state).getDefiningOp());
  };
  if (loop.asserts() || states.size() < 2 || llvm::any_of(states, isFilled))
    return failure();
  Widths widths(rewriter.getContext());
  for (unsigned state : states) {
    auto early = loop.statesBehind(loop.before(state));
    if (early.size() < states.size() &&
        succeeded(splitOff(loop, early.getArrayRef(), widths, rewriter)))
      return success();
  }
  return failure();
}

void refold::populateDistributePatterns(RewritePatternSet &patterns) {
  patterns.add(onStepLoop<hoist>, /*benefit=*/2);
  patterns.add(onStepLoop<sink>);
  patterns.add(onStepLoop<repeatInvariant>);
  patterns.add(onStepLoop<split>);
}
