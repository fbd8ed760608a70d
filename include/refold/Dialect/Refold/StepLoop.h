//===- StepLoop.h - A loop over time ----------------------------*- C++ -*-===//
//
// A recurrence is a `refold.loop` of step 1. What it carries is of two kinds. A
// "state" passes from one step to the next. A "series" only records a value of
// each step, in a tensor whose first dimension is the step:
//
//   %last, %all = refold.loop (%t, %size) = %n by 1
//       carry(%h = %start, %y = %empty) {
//     %next = ... %h ... %x[%t, %i] ...
//     %more = refold.accumulate %next into %y[%t, 0]
//     refold.yield %next, %more
//   }
//
// Import gives every source loop this form. Any other order of the steps, or of
// the dimensions, is in the indices of those that read the series.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_DIALECT_REFOLD_STEPLOOP_H
#define REFOLD_DIALECT_REFOLD_STEPLOOP_H

#include "refold/Dialect/Refold/Stage.h"

namespace refold {

class StepLoop {
public:
  /// Matches a loop of step 1 that is neither derived nor scheduled, and whose
  /// only effects are assertions.
  static std::optional<StepLoop> match(Operation *op);

  operator Operation *() const { return op; }
  LoopOp *operator->() const { return &op; }
  LoopOp getOp() const { return op; }

  OpFoldResult getLength() const;
  Value getStep() const { return op.getOffset(0); }
  bool asserts() const { return !isMemoryEffectFree(op); }
  /// Whether `value` is an argument of the body, or the result of an op there.
  bool defines(Value value) const {
    return value.getParentBlock() == op.getBody();
  }

  /// The numbers of the carried tensors of each kind.
  SmallVector<unsigned> getStates() const;
  SmallVector<unsigned> getSeries() const;
  /// A state before and after the step.
  Value before(unsigned state) const { return op.getCarried()[state]; }
  Value after(unsigned state) const { return op.getYield().getValues()[state]; }
  /// What a series records, or null if `number` is a state.
  Value recordedIn(unsigned number) const;

  /// The values of the body that `values` are computed from within one step,
  /// and `values` themselves.
  llvm::SetVector<Value> sourcesOf(ValueRange values) const;
  /// The states that `value` needs, in this step or an earlier one.
  llvm::SmallSetVector<unsigned, 4> statesBehind(Value value) const;
  /// The values of the body that `user` or an op inside it takes.
  llvm::SetVector<Value> operandsOf(Operation *user) const;
  /// Whether a stage of the body can be computed for all steps at once. Besides
  /// tensors, it takes only the step from the body, and not as an extent.
  bool isUniform(StageOp stage) const;
  /// Whether the body is only uniform stages, and the writes of its series.
  bool isUniform() const;
  /// Whether `value` is a tensor that has one shape in all steps.
  bool canRecord(Value value) const;

  /// Returns a series of each of `values`. Those that it has to add make this a
  /// new op, so that any other copy of this handle dangles.
  SmallVector<Value> record(RewriterBase &rewriter, ValueRange values);
  /// Creates the stages of the body at `step`, and adds them to `values`. That
  /// has the states, and any stage to skip. `redirect` may change what a read
  /// reads, and where.
  void copyStages(OpBuilder &builder, ExprPool &pool, AffineExpr step,
                  IRMapping &values,
                  function_ref<void(Value &, Indices &)> redirect) const;
  /// Creates a `derived` loop of step 1, and moves `builder` into it.
  static LoopOp createDerived(OpBuilder &builder, Location loc,
                              OpFoldResult length, ValueRange inits);
  /// Creates a tensor for a series of `value` that has `length` steps.
  static Value createSeries(OpBuilder &builder, OpFoldResult length,
                            Value value);
  /// Creates `series` with `value` at `step`.
  static Value createEntry(OpBuilder &builder, Value series, Value step,
                           Value value);
  /// Creates a stage that copies the entry of `series` at `step`.
  static Value createSlice(OpBuilder &builder, ExprPool &pool, Value series,
                           AffineExpr step);

private:
  explicit StepLoop(LoopOp op) : op(op) {}

  mutable LoopOp op;
};

/// Whether `loop` carries tensors through one index after another.
bool takesSingleSteps(LoopOp loop);

/// Whether `op` is in a loop that a rewrite has made, and so is finished work.
bool isInAlgorithm(Operation *op);

/// The loop of which `value` is a series, and what that records.
std::optional<std::pair<StepLoop, Value>> matchSeries(Value value);

/// How many blocks of `size` steps cover those of `loop`.
OpFoldResult createBlockCount(OpBuilder &builder, StepLoop loop, int64_t size);
/// How many of `length` steps are in block `number`, if a whole one has `size`.
OpFoldResult createBlockSize(OpBuilder &builder, Location loc, ExprPool &pool,
                             AffineExpr length, AffineExpr number,
                             int64_t size);

/// Gives `stage` new first axes, which are also the first dimensions of its
/// results.
void prependAxes(Stage &stage, ArrayRef<OpFoldResult> extents);

/// Replaces `symbol` in each index of `root`.
Expr substitute(Expr root, AffineExpr symbol, AffineExpr replacement);

/// Replaces `loop` with one that also carries tensors that start as `inits`.
LoopOp carryAlso(RewriterBase &rewriter, LoopOp loop, ValueRange inits);
/// Makes `value` the next of a tensor that `carryAlso` has added.
void yieldAlso(RewriterBase &rewriter, LoopOp loop, Value value);

/// Drops the tensors that a sequential loop carries in vain.
LogicalResult dropDeadCarried(LoopOp loop, PatternRewriter &rewriter);

} // namespace refold

#endif // REFOLD_DIALECT_REFOLD_STEPLOOP_H
