//===- CountingSort.h - Sorting by small integers ---------------*- C++ -*-===//

#ifndef REFOLD_LIB_SCHEDULE_COUNTINGSORT_H
#define REFOLD_LIB_SCHEDULE_COUNTINGSORT_H

#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "refold/Dialect/Refold/Stage.h"

namespace refold {

/// Creates scalar code that reads and writes tensors one element at a time.
class ElementBuilder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  using State = SmallVector<Value>;

  Value index(OpFoldResult value);
  Value index(int64_t value) { return index(getIndexAttr(value)); }
  Value plus(Value left, Value right);
  Value minus(Value left, Value right);

  Value empty(ArrayRef<OpFoldResult> extents, Type element);
  Value get(Value tensor, ValueRange at);
  /// Returns the changed tensor.
  Value set(Value tensor, ValueRange at, Value element);

  /// A loop whose `body` takes the index and the state, and returns the state.
  State repeat(Value first, Value end, int64_t step, ValueRange state,
               function_ref<State(Value, State)> body);
  State repeat(Value count, ValueRange state,
               function_ref<State(Value, State)> body) {
    return repeat(index(0), count, 1, state, body);
  }
};

/// Creates a stable sort of `length` elements into `buckets`, in linear time.
/// `bucketOf` takes an element's number, and `move` its place in the order too.
/// Both get `state`, which `move` changes.
///
/// Returns a tensor of where each bucket starts, with one more entry for the
/// end. For the buckets [2, 0, 2, 1] of 3, the places are [2, 0, 3, 1] and the
/// result is [0, 1, 2, 4].
Value createCountingSort(
    ElementBuilder &builder, Value length, OpFoldResult buckets,
    ElementBuilder::State &state,
    function_ref<Value(Value, ValueRange)> bucketOf,
    function_ref<void(Value from, Value to, ElementBuilder::State &)> move);

} // namespace refold

#endif // REFOLD_LIB_SCHEDULE_COUNTINGSORT_H
