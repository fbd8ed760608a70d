//===- WideTotals.cpp - Totals of f32 that are kept in f64 ----------------===//

#include "Loops.h"
#include "refold/Analysis/Combiners.h"

using namespace refold;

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
