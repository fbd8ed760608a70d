//===- WideTotals.cpp - Totals of f32 that are kept in f64 ----------------===//

#include "WideTotals.h"

using namespace refold;

Combiner refold::widened(Combiner combiner) {
  if (!combiner.rounds || !combiner.op->type.isF32())
    return combiner;
  ExprPool &pool = *combiner.op->pool;
  Type wide = Float64Type::get(pool.getContext());
  combiner.op = pool.apply(*combiner.op->name, wide,
                           {pool.argument(0, wide), pool.argument(1, wide)});
  return combiner;
}

Stage refold::withWideTotals(Stage stage) {
  stage.wide = false;
  unsigned count = stage.accumulators.size();
  if (!llvm::all_of(llvm::seq(count),
                    [&](unsigned n) { return combinerOf(stage, n); }))
    return stage;
  ExprPool &pool = *stage.pool;
  Exprs totals;
  for (auto [number, accumulator] : llvm::enumerate(stage.accumulators)) {
    Combiner combiner = widened(*combinerOf(stage, number));
    Type narrow = accumulator.init->type, wide = combiner.op->type;
    Expr total = pool.argument(number, wide);
    accumulator = {convert(accumulator.init, wide),
                   convert(accumulator.term, wide),
                   combiner(total, pool.argument(count + number, wide))};
    totals.push_back(convert(total, narrow));
  }
  for (Output &output : stage.outputs)
    output.value = bind(output.value, totals);
  return stage;
}
