//===- Stage.h - An editable form of refold.map_reduce_post -----*- C++ -*-===//
//
// A stage is one step of a tensor formula: a map over a box of indices, then
// optionally a reduction and an epilogue. The row means of a 4 x 8 matrix are
//
//   axes            i = 4, reduce j = 8
//   accumulators    {init: 0, term: a[i, j], combine: arg0 + arg1}
//   outputs         {value: arg0 / 8, indices: [i]}
//
// `a[i, j]` and `arg0` are `Expr`s, of kinds `Read` and `Argument`. A rewrite
// lifts an op to a `Stage`, edits that, and builds a new op. Building gives
// every op one normal form: no unit axis, dead value or duplicate input.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_DIALECT_REFOLD_STAGE_H
#define REFOLD_DIALECT_REFOLD_STAGE_H

#include "refold/Dialect/Refold/Expr.h"

namespace refold {

using StageOp = MapReducePostOp;

struct Axis {
  OpFoldResult extent;
  bool reduces = false;
};

struct Output {
  /// Argument `n` in it is the final value of accumulator `n`.
  Expr value;
  Indices indices;
  /// Null until the op is bufferized.
  Value buffer;
};

struct Accumulator {
  Expr init;
  Expr term;
  /// The next value. With `n` accumulators, arguments 0 to `n - 1` are their
  /// values so far, and the next `n` are their terms.
  Expr combine;
};

struct Stage {
  Stage(ExprPool &pool, Location loc) : pool(&pool), loc(loc) {}
  Stage(ExprPool &pool, StageOp op);

  /// An elementwise stage that computes `value` over the axes in `kept`.
  Stage over(AxisSet kept, Expr value) const;
  /// Creates a tensor of `value` over the axes it uses, and returns its read.
  Expr materialize(OpBuilder &builder, Expr value) const;

  /// Creates a tensor of `value` over all parallel axes, for a loop to carry.
  Value createState(OpBuilder &builder, Expr value) const;

  StageOp build(OpBuilder &builder) const;
  /// Creates the op in the place of `old`, and replaces that.
  StageOp replace(RewriterBase &rewriter, Operation *old) const;
  /// The same, after axis `a` of `old` has been split into the axes `parts[a]`.
  /// The outputs still have the old indices, and are collapsed to those.
  void replaceSplit(RewriterBase &rewriter, Operation *old,
                    ArrayRef<Indices> parts) const;

  /// Element `indices` of output `number`, for a stage with no reduction.
  Expr valueAt(unsigned number, ArrayRef<AffineExpr> indices) const;

  /// Passes each initial value, term and output through `rewrite`, and says
  /// whether any changed.
  bool rewrite(function_ref<Expr(Expr)> rewrite);
  /// Changes variables: old axis `a` becomes `indices[a]` of `newAxes`.
  void reindex(ArrayRef<Axis> newAxes, ArrayRef<AffineExpr> indices);

  Exprs terms() const;
  Exprs inits() const;
  Exprs values() const;
  /// The terms, the initial values and the outputs.
  Exprs roots() const;
  /// Which of the combiners' arguments the outputs depend on.
  llvm::SmallBitVector liveArguments() const;

  Indices identity() const;
  /// The axes that are in `set`, in order.
  Indices indicesOf(AxisSet set) const;
  AxisSet allAxes() const { return axisBit(axes.size()) - 1; }
  AxisSet reductionAxes() const;
  AxisSet parallelAxes() const { return allAxes() & ~reductionAxes(); }
  bool reduces() const { return !accumulators.empty(); }
  bool allows(Licence wanted) const {
    return bitEnumContainsAll(licence, wanted);
  }
  SmallVector<int64_t> staticExtents() const;

  ExprPool *pool;
  Location loc;
  SmallVector<Axis> axes;
  SmallVector<Accumulator, 1> accumulators;
  SmallVector<Output, 1> outputs;
  Licence licence = Licence::None;
  /// The op's attributes of the same names, which RefoldOps.td defines.
  bool pinned = false, wide = false;
  ScheduleAttr schedule;
};

/// The least and greatest values of a linear index over the axes of a stage
/// that is not empty.
std::pair<AffineExpr, AffineExpr> extremesOf(AffineExpr index,
                                             const Stage &stage);

/// A stage over `extents`, with one output and no value for it yet.
Stage stageOver(ExprPool &pool, Location loc, ArrayRef<OpFoldResult> extents);
/// The same, over the shape of `array`.
Stage stageLike(OpBuilder &builder, ExprPool &pool, Location loc, Value array);

/// Creates a tensor with `extents` that holds `value` everywhere.
Value createFill(OpBuilder &builder, Location loc,
                 ArrayRef<OpFoldResult> extents, Expr value);

void replaceWithCasts(RewriterBase &rewriter, Operation *old,
                      ValueRange values);

/// Creates `value` as a tensor of `type`, which has a compatible shape.
Value castTo(OpBuilder &builder, Value value, Type type);

} // namespace refold

#endif // REFOLD_DIALECT_REFOLD_STAGE_H
