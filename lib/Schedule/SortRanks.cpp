//===- SortRanks.cpp - refold-sort-ranks ----------------------------------===//
//
// The rank of an element is how many others come before it in a stable sort:
//
//   rank[i] = sum_j (k[j] < k[i] or (k[j] == k[i] and j < i))
//
// That takes n^2 comparisons. A radix sort finds the same numbers with one
// counting sort for each digit of the keys, from the lowest to the highest. It
// first subtracts the least key, so keys that lie close together take few
// digits.
//
//===----------------------------------------------------------------------===//

#include "CountingSort.h"
#include "Loops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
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

namespace {
/// A sum over the axis `other` that ranks `key` along the axis `own`.
struct Ranking {
  unsigned own, other;
  Expr key;
};
} // namespace

/// `term`, where the other key less the own one is `keyGap`, and the other
/// position less the own one is `gap`. It is a constant if only the signs of
/// those matter.
static Expr evaluate(Expr term, const Ranking &ranking, Expr otherKey,
                     int64_t keyGap, int64_t gap) {
  ExprPool &pool = *term->pool;
  AffineExpr distance = pool.axis(ranking.other) - pool.axis(ranking.own);
  Builder builder(pool.getContext());
  return replace(term, [&](Expr part) -> Expr {
    if (AffineExpr index = matchNonNegative(part))
      for (int64_t sign : {1, -1})
        for (int64_t least : {0, 1})
          if (pool.simplify(index - distance * sign + least) == 0)
            return pool.boolean(gap * sign >= least);
    if (!part->is<arith::CmpIOp>() ||
        !std::ranges::is_permutation(part->operands,
                                     Exprs{ranking.key, otherKey}))
      return nullptr;
    auto predicate =
        cast<arith::CmpIPredicateAttr>(part->property("predicate")).getValue();
    if (predicate > arith::CmpIPredicate::sge)
      return nullptr;
    auto sample = [&](Expr key) {
      return APInt(64, key == otherKey ? keyGap : 0, /*isSigned=*/true);
    };
    return pool.boolean(arith::applyCmpPredicate(
        predicate, sample(part->operands[0]), sample(part->operands[1])));
  });
}

/// Whether `term` is 1 just where the other element comes first. `direction` is
/// 1 if lesser keys do, and -1 if greater ones do.
static bool countsEarlier(Expr term, const Ranking &ranking, Expr otherKey,
                          int64_t direction) {
  for (int64_t gap : {-1, 0, 1})
    for (int64_t keyGap : {-1, 0, 1}) {
      if (gap == 0 && keyGap != 0)
        continue;
      Expr count = evaluate(term, ranking, otherKey, keyGap, gap);
      bool isEarlier = keyGap == 0 ? gap < 0 : keyGap * direction < 0;
      if (!count->isConstant() ||
          cast<IntegerAttr>(count->attribute).getInt() != int64_t(isEarlier))
        return false;
    }
  return true;
}

static std::optional<Ranking> matchRanking(const Stage &stage) {
  if (stage.accumulators.size() != 1 ||
      !llvm::has_single_bit(stage.reductionAxes()))
    return std::nullopt;
  ExprPool &pool = *stage.pool;
  Expr term = stage.terms()[0];
  std::optional<Combiner> combiner = combinerOf(stage);
  if (!combiner || combiner->kind != arith::AtomicRMWKind::addi ||
      !(term->type.isInteger(32) || term->type.isInteger(64)))
    return std::nullopt;

  unsigned other = llvm::countr_zero(stage.reductionAxes());
  for (Expr key : readsOf(term)) {
    if (key->axes != stage.parallelAxes() || !isa<IntegerType>(key->type) ||
        key->type.getIntOrFloatBitWidth() < 32)
      continue;
    for (auto [own, axis] : llvm::enumerate(stage.axes)) {
      if (axis.reduces || axis.extent != stage.axes[other].extent)
        continue;
      Indices moved = stage.identity();
      moved[own] = moved[other];
      Ranking ranking{unsigned(own), other, key};
      Expr otherKey = substitute(key, moved);
      if (countsEarlier(term, ranking, otherKey, 1))
        return ranking;
      if (countsEarlier(term, ranking, otherKey, -1)) {
        ranking.key = pool.apply<arith::XOrIOp>(
            {key, pool.constant(IntegerAttr::get(key->type, -1))});
        return ranking;
      }
    }
  }
  return std::nullopt;
}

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
                     const Ranking &ranking) {
  ExprPool &pool = *stage.pool;
  ElementBuilder builder(stage.loc, op);
  Expr keys = stage.materialize(builder, ranking.key);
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
      (Remark::applied("sort-ranks") << "a radix sort counts the earlier keys")
          .emit(op.getLoc(), explain);
      sortRows(rewriter, op, stage, *ranking);
    });
  }
};
} // namespace
