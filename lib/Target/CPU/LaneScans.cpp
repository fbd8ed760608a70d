//===- LaneScans.cpp - A prefix scan across one vector's lanes ------------===//
//
//   y[i] = reduce_k select(k <= i, t[k], identity)
//
// takes one shuffle and one combination for each doubling of the lanes
// (Sklansky, 1960). In each round, the upper half of a group of lanes takes the
// total of its lower half:
//
//   a b c d  ->  a ab c cd  ->  a ab abc abcd
//
//===----------------------------------------------------------------------===//

#include "TileValues.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Combiners.h"

using namespace refold;
using namespace refold::cpu;

std::optional<LaneScan> cpu::matchLaneScan(const Stage &stage, int64_t lanes) {
  if (stage.accumulators.size() != 1 || !stage.schedule || !mayReorder(stage) ||
      !llvm::has_single_bit(stage.reductionAxes()))
    return std::nullopt;
  int i = stage.schedule.getVector(), k = llvm::Log2_64(stage.reductionAxes());
  if (i < 0 || i == k || stage.axes[i].extent != stage.axes[k].extent ||
      boundOf(stage.axes[i].extent).value_or(INT64_MAX) > lanes ||
      stage.schedule.getUnroll()[i] != 1)
    return std::nullopt;

  Expr whole = stage.accumulators[0].term;
  Expr choice = whole->is<arith::ExtFOp>() ? whole->operands[0] : whole;
  auto widened = [&](Expr part) {
    return choice == whole ? part : convert(part, whole->type);
  };
  if (!choice->is<arith::SelectOp>() || choice->operands[1]->uses(i) ||
      widened(choice->operands[2]) != combinerOf(stage)->identity())
    return std::nullopt;

  ExprPool &pool = *stage.pool;
  Indices own = stage.identity();
  AffineExpr distance = own[i] - own[k];
  own[k] = own[i];
  for (bool reverse : {false, true})
    for (bool exclusive : {false, true})
      if (choice->operands[0] ==
          nonNegative(pool, (reverse ? -distance : distance) - exclusive))
        return LaneScan{widened(substitute(choice->operands[1], own)), reverse,
                        exclusive};
  return std::nullopt;
}

Value LaneScan::create(ImplicitLocOpBuilder &builder, Value terms,
                       Value identity,
                       function_ref<Value(Value, Value)> combine) const {
  int64_t lanes = cast<VectorType>(terms.getType()).getNumElements();
  // `source` maps a step to the one that it takes, or to -1 for none.
  auto shuffle = [&](function_ref<int64_t(int64_t)> source) -> Value {
    auto mirror = [&](int64_t n) { return reverse ? lanes - 1 - n : n; };
    auto mask = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
      int64_t step = source(mirror(lane));
      return step < 0 ? lanes + lane : mirror(step);
    });
    return vector::ShuffleOp::create(builder, terms, identity, mask);
  };
  if (exclusive)
    terms = shuffle([](int64_t step) { return step - 1; });
  for (int64_t half = 1; half < lanes; half *= 2)
    terms = combine(shuffle([&](int64_t step) {
                      return step & half ? (step & -half) - 1 : -1;
                    }),
                    terms);
  return terms;
}
