//===- CountingSort.cpp - Sorting by small integers -----------------------===//

#include "CountingSort.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace refold;
using State = ElementBuilder::State;

Value ElementBuilder::index(OpFoldResult value) {
  return getValueOrCreateConstantIndexOp(*this, getLoc(), value);
}

Value ElementBuilder::plus(Value left, Value right) {
  return createOrFold<arith::AddIOp>(left, right);
}

Value ElementBuilder::minus(Value left, Value right) {
  return createOrFold<arith::SubIOp>(left, right);
}

Value ElementBuilder::empty(ArrayRef<OpFoldResult> extents, Type element) {
  return tensor::EmptyOp::create(*this, extents, element);
}

Value ElementBuilder::get(Value tensor, ValueRange at) {
  return tensor::ExtractOp::create(*this, tensor, at);
}

Value ElementBuilder::set(Value tensor, ValueRange at, Value element) {
  return tensor::InsertOp::create(*this, element, tensor, at);
}

State ElementBuilder::repeat(Value first, Value end, int64_t step,
                             ValueRange state,
                             function_ref<State(Value, State)> body) {
  auto loop = scf::ForOp::create(*this, first, end, index(step), state);
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(*this, body(loop.getInductionVar(),
                                   ValueRange(loop.getRegionIterArgs())));
  return loop.getResults();
}

// Bucket b is counted in entry b + 1. That entry then becomes the bucket's
// start, and grows with each move, so that it ends as the next bucket's start.
Value refold::createCountingSort(
    ElementBuilder &builder, Value length, OpFoldResult buckets, State &state,
    function_ref<Value(Value, ValueRange)> bucketOf,
    function_ref<void(Value, Value, State &)> move) {
  Value zero = builder.index(0), one = builder.index(1),
        entries = builder.plus(builder.index(buckets), one);
  ExprPool pool(builder.getContext());
  Value table = createFill(builder, builder.getLoc(),
                           getAsOpFoldResult(entries), pool.outside(zero));
  auto takePlace = [&](Value &counts, Value bucket) {
    Value entry = builder.plus(bucket, one), place = builder.get(counts, entry);
    counts = builder.set(counts, entry, builder.plus(place, one));
    return place;
  };

  table = builder.repeat(length, table, [&](Value element, State counts) {
    takePlace(counts[0], bucketOf(element, state));
    return counts;
  })[0];
  table = builder.repeat(entries, {table, zero}, [&](Value entry, State sums) {
    Value next = builder.plus(sums[1], builder.get(sums[0], entry));
    return State{builder.set(sums[0], entry, sums[1]), next};
  })[0];
  state.push_back(table);
  state = builder.repeat(length, state, [&](Value element, State now) {
    move(element, takePlace(now.back(), bucketOf(element, now)), now);
    return now;
  });
  return state.pop_back_val();
}
