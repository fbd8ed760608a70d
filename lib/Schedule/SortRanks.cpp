//===- SortRanks.cpp - refold-sort-ranks ----------------------------------===//
//
// Counting the keys that come before each key, as Rankings.h defines it, takes
// n^2 comparisons. A radix sort finds the same numbers with one counting sort
// for each digit of the keys, from the lowest to the highest. It first
// subtracts the least key, so keys that lie close together take few digits.
//
//===----------------------------------------------------------------------===//

#include "CountingSort.h"
#include "Loops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Rankings.h"
#include "refold/Machine/MachineModel.h"
#include "refold/Support/Remark.h"

#define GEN_PASS_DEF_SORTRANKSPASS
#include "refold/Schedule/Passes.h"

using namespace refold;
using State = ElementBuilder::State;

/// Vectors compare all the pairs of so few keys faster.
constexpr int64_t shortRow = 128;
/// From this length on, fewer passes are worth more buckets.
constexpr int64_t longRow = 4096;

/// Creates a tensor with the rank, of type `counter`, of each of `length` keys.
static Value createRadixSort(ElementBuilder &builder, OpFoldResult length,
                             IntegerType type, Type counter,
                             function_ref<Value(Value)> keyAt) {
  auto constant = [&](const APInt &value) -> Value {
    return arith::ConstantIntOp::create(builder, type, value);
  };
  unsigned bits = type.getWidth();
  unsigned digitBits = estimate(length) < longRow ? 8 : 11;
  Value count = builder.index(length), zero = builder.index(0),
        one = builder.index(1);

  // Each pass moves the keys, and where they came from, from one row of these
  // tensors to the other.
  SmallVector<OpFoldResult> shape{builder.getIndexAttr(2), length};
  State state{builder.empty(shape, type), builder.empty(shape, counter),
              constant(APInt::getSignedMaxValue(bits)),
              constant(APInt::getSignedMinValue(bits))};
  state = builder.repeat(count, state, [&](Value i, State now) {
    Value key = keyAt(i);
    return State{builder.set(now[0], {zero, i}, key),
                 builder.set(now[1], {zero, i},
                             arith::IndexCastOp::create(builder, counter, i)),
                 arith::MinSIOp::create(builder, now[2], key),
                 arith::MaxSIOp::create(builder, now[3], key)};
  });
  Value greatest = state.pop_back_val(), least = state.pop_back_val();
  Value range = builder.minus(greatest, least), passes = zero;
  for (unsigned bit = 0; bit < bits; bit += digitBits) {
    Value reaches =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::uge, range,
                              constant(APInt::getOneBitSet(bits, bit)));
    passes = arith::SelectOp::create(
        builder, reaches, builder.index(bit / digitBits + 1), passes);
  }

  auto rowOf = [&](Value pass) -> Value {
    return arith::AndIOp::create(builder, pass, one);
  };
  state = builder.repeat(passes, state, [&](Value pass, State rows) {
    Value source = rowOf(pass), target = builder.minus(one, source);
    Value shift = arith::IndexCastOp::create(
        builder, type,
        arith::MulIOp::create(builder, pass, builder.index(digitBits)));
    auto digitOf = [&](Value i, ValueRange now) -> Value {
      Value key = builder.minus(builder.get(now[0], {source, i}), least);
      Value digit = arith::AndIOp::create(
          builder, arith::ShRUIOp::create(builder, key, shift),
          constant(APInt::getLowBitsSet(bits, digitBits)));
      return arith::IndexCastUIOp::create(builder, builder.getIndexType(),
                                          digit);
    };
    createCountingSort(
        builder, count, builder.getIndexAttr(1 << digitBits), rows, digitOf,
        [&](Value from, Value to, State &now) {
          for (Value &tensor : MutableArrayRef(now).take_front(2))
            tensor = builder.set(tensor, {target, to},
                                 builder.get(tensor, {source, from}));
        });
    return rows;
  });

  Value last = rowOf(passes);
  return builder.repeat(
      count, builder.empty(length, counter), [&](Value rank, State ranks) {
        Value origin =
            arith::IndexCastOp::create(builder, builder.getIndexType(),
                                       builder.get(state[1], {last, rank}));
        return State{
            builder.set(ranks[0], origin,
                        arith::IndexCastOp::create(builder, counter, rank))};
      })[0];
}

/// Each row is a task.
static void sortRows(RewriterBase &rewriter, StageOp op, Stage stage,
                     const Ranking &ranking, bool descending) {
  ExprPool &pool = *stage.pool;
  ElementBuilder builder(stage.loc, op);
  Expr keys = ranking.ownKey;
  if (descending)
    keys = pool.apply<arith::XOrIOp>(
        {keys, pool.constant(IntegerAttr::get(keys->type, -1))});
  keys = stage.materialize(builder, keys);
  Indices place = stage.indicesOf(stage.parallelAxes() & ~axisBit(ranking.own));
  auto extents = llvm::map_to_vector(
      place, [&](AffineExpr axis) { return stage.axes[*asAxis(axis)].extent; });
  OpFoldResult length = stage.axes[ranking.own].extent;
  Type counter = stage.terms()[0]->type;

  auto sortRow = [&](ArrayRef<OpFoldResult> row) {
    return createRadixSort(
        builder, length, cast<IntegerType>(keys->type), counter, [&](Value i) {
          auto at = llvm::map_to_vector(
              row, [&](OpFoldResult index) { return builder.index(index); });
          at.insert(at.begin() + llvm::popcount(stage.parallelAxes() &
                                                (axisBit(ranking.own) - 1)),
                    i);
          return builder.get(keys->source, at);
        });
  };
  Value ranks;
  if (extents.empty()) {
    ranks = sortRow({});
  } else {
    SmallVector<OpFoldResult> shape = extents, row;
    shape.push_back(length);
    auto tasks = LoopOp::create(
        builder, extents, SmallVector<int64_t>(extents.size(), 1),
        /*parallel=*/true, builder.empty(shape, counter));
    builder.setInsertionPointToStart(tasks.getBody());
    for (unsigned dim : llvm::seq(tasks.getRank()))
      row.push_back(tasks.getOffset(dim));
    Value sorted = sortRow(row);
    row.push_back(builder.getIndexAttr(0));
    YieldOp::create(builder, AccumulateOp::create(builder, sorted,
                                                  tasks.getCarried()[0], row)
                                 .getResult());
    ranks = tasks.getResult(0);
  }

  place.push_back(pool.axis(ranking.own));
  Expr total =
      pool.apply<arith::AddIOp>({stage.inits()[0], pool.read(ranks, place)});
  stage.accumulators.clear();
  stage.axes[ranking.other].extent = builder.getIndexAttr(1);
  for (Output &output : stage.outputs)
    output.value = bind(output.value, total);
  stage.replace(rewriter, op);
}

namespace {
struct SortRanks : refold::impl::SortRanksPassBase<SortRanks> {
  using Base::Base;

  void runOnOperation() override {
    if (!MachineModel::of(getOperation())->traits.callerRunsTiles)
      return;
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](StageOp op) {
      if (op.getInits().empty() || !op.getOutputs().empty() ||
          !mayBecomeTasks(op))
        return;
      ExprPool pool(&getContext());
      Stage stage(pool, op);
      std::optional<Ranking> ranking = matchRanking(stage);
      if (!ranking ||
          boundOf(stage.axes[ranking->own].extent).value_or(INT64_MAX) <=
              shortRow)
        return;
      bool descending = countsEarlierKeys(stage.terms()[0], *ranking, true);
      if (!descending && !countsEarlierKeys(stage.terms()[0], *ranking, false))
        return;
      (Remark::applied("sort-ranks") << "a radix sort counts the earlier keys")
          .emit(op.getLoc(), explain);
      sortRows(rewriter, op, stage, *ranking, descending);
    });
  }
};
} // namespace
