//===- Runs.cpp - A sum of floats, in runs of terms -----------------------===//

#include "Runs.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Target/Common/Loops.h"

using namespace refold;
using namespace refold::cpu;

bool cpu::takesRuns(const Stage &stage) {
  Expr term = summandOf(stage);
  if (!term || !stage.allows(Licence::Reorder) ||
      !(term->type.isF32() || sumsDoubles(stage)))
    return false;
  bool isLong = volumeOf(stage, stage.reductionAxes()) > runLength;
  // Even a short block of a pinned sum is a run.
  if (stage.pinned)
    return isLong || stage.accumulators[0].init->number() != 0.0;
  // A direct convolution is one long sum in any library.
  return isLong && llvm::none_of(readsOf(term), [&](Expr read) {
           return llvm::any_of(read->indices, [&](AffineExpr index) {
             AxisSet axes = stage.pool->index(index)->axes;
             return (axes & stage.reductionAxes()) &&
                    (axes & stage.parallelAxes());
           });
         });
}

Sums cpu::createRuns(ImplicitLocOpBuilder &builder,
                     ArrayRef<OpFoldResult> extents, const Sums &totals,
                     const Sums &zeros,
                     function_ref<Sums(const Row &, const Sums &)> addRow,
                     function_ref<Sums(Sums, const Sums &)> addRun) {
  SmallVector<Value> sizes =
      getValueOrCreateConstantIndexOp(builder, builder.getLoc(), extents);
  Value zero = createIndexConstant(builder, 0),
        one = createIndexConstant(builder, 1),
        length = createIndexConstant(builder, runLength),
        width = sizes.pop_back_val(), all = width;
  for (Value size : sizes)
    all = builder.createOrFold<arith::MulIOp>(all, size);
  int64_t fixedWidth = getConstantIntValue(width).value_or(0);

  // The part of row `number` that lies between two counts of terms.
  auto rowOf = [&](Value number, Value start, Value end) {
    Row row{SmallVector<Value>(sizes.size()), zero, extents.back()};
    Value before = builder.createOrFold<arith::MulIOp>(number, width);
    for (auto [index, size] : llvm::reverse(llvm::zip(row.indices, sizes))) {
      index = builder.createOrFold<arith::RemUIOp>(number, size);
      number = builder.createOrFold<arith::DivUIOp>(number, size);
    }
    if (fixedWidth > 0 && runLength % fixedWidth == 0)
      return row;
    auto clamp = [&](Value count) {
      count = builder.createOrFold<arith::SubIOp>(count, before);
      return sizes.empty()
                 ? count
                 : builder.createOrFold<arith::MinSIOp>(
                       builder.createOrFold<arith::MaxSIOp>(count, zero),
                       width);
    };
    row.first = clamp(start);
    row.size = fixedWidth > 0 && fixedWidth % runLength == 0
                   ? OpFoldResult(builder.getIndexAttr(runLength))
                   : builder.createOrFold<arith::SubIOp>(clamp(end), row.first);
    return row;
  };

  auto takeRun = [&](Value start, const Sums &before) {
    Value end = builder.createOrFold<arith::MinSIOp>(
        builder.createOrFold<arith::AddIOp>(start, length), all);
    auto takeRow = [&](Value number, const Sums &sums) {
      return addRow(rowOf(number, start, end), sums);
    };
    if (sizes.empty())
      return addRun(before, takeRow(zero, zeros));
    Value last = builder.createOrFold<arith::DivUIOp>(
        builder.createOrFold<arith::SubIOp>(end, one), width);
    return addRun(before,
                  createFor(builder,
                            builder.createOrFold<arith::DivUIOp>(start, width),
                            builder.createOrFold<arith::AddIOp>(last, one), one,
                            zeros, takeRow));
  };
  return createFor(builder, zero, all, length, totals, takeRun);
}
