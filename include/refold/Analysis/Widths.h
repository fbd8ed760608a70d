//===- Widths.h - Which values of a loop are worth storing ------*- C++ -*-===//
//
// A value of a loop over time is "wide" if its series would be larger than any
// tensor that it is made from. In `S = g * S + k v^T`, the outer product and
// the state are wide, and `q^T S` is not. So a wide value is to a recurrence
// what a square is to attention: it should only ever exist for a few steps.
//
// A product with weights, which are the same in every step, may be a few times
// as large as its other operand and still not be wide. So no value of an LSTM
// is.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_ANALYSIS_WIDTHS_H
#define REFOLD_ANALYSIS_WIDTHS_H

#include "refold/Dialect/Refold/StepLoop.h"

namespace refold {

/// The estimated number of elements of a tensor.
double sizeOf(Value tensor);

/// Remembers its answers, so make a new one once the IR has changed.
class Widths {
public:
  explicit Widths(MLIRContext *context) : pool(context) {}

  /// For a value in the body of `loop`.
  bool isWide(StepLoop loop, Value value) { return widthOf(loop, value) > 1; }
  /// How many times as large its series is as what that is made from.
  double widthOf(StepLoop loop, Value value);
  /// For a tensor outside `loop`, which has all the steps.
  bool isWideInput(StepLoop loop, Value whole);

private:
  /// The size of the largest tensor that a value is made from.
  double originOf(Value whole);
  double originOf(StepLoop loop, Value value);
  /// The same, from just the operands of `op` that lie outside the loop.
  double ownOriginOf(StepLoop loop, Operation *op);

  ExprPool pool;
  DenseMap<Value, double> wholes;
  DenseMap<Operation *, double> owns;
  /// Bounds the recursion along a chain of maps.
  unsigned depth = 0;
};

/// A stage outside a loop that reads a wide series, one step at each index of
/// its `axis`. It could run inside `loop`, which records that series or reads
/// it too.
struct StepReader {
  static std::optional<StepReader> match(StageOp op, const Stage &stage,
                                         Widths &widths);

  /// Returns `stage` for the current step, with one index along `axis`. Moves
  /// `builder` to the end of the loop's body. The loop may then stand before
  /// what it reads, until `restoreOrder` has run.
  Stage enter(OpBuilder &builder, Stage stage) const;

  StepLoop loop;
  unsigned axis;
  /// The step for each index, which is the axis or its mirror image.
  AffineExpr step;
};

} // namespace refold

#endif // REFOLD_ANALYSIS_WIDTHS_H
