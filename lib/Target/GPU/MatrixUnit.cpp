//===- MatrixUnit.cpp - One step of a contraction as mma.sync -------------===//
//
// A factor is any expression, evaluated at the points that the instruction
// wants from this thread. If it reads shared memory, that becomes `ldmatrix`.
// If it reads an earlier result, that is in the right registers already.
//
// TF32 takes 8 terms where halves take 16, and a lane's two are 4 apart. The
// order of terms is free, so here they are the same pair as for halves.
//
//===----------------------------------------------------------------------===//

#include "ThreadValues.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Formula.h"
#include "refold/Target/Common/Float.h"

using namespace refold;
using namespace refold::simt;

/// x = high + low, with `high` exact in TF32. Both have the sign of x, and are
/// zero or infinite only if it is, so that products with infinity stay right.
static Exprs splitForTf32(Float x) {
  Float smaller = x * (1 - 0x1p-23);
  Float high = x.fromBits(integer<arith::AndIOp>(smaller.bits(), -0x2000));
  Float low = x - high;
  return {low.unless(isNaN(low.expr), x).expr, high.expr};
}

namespace {
class Factor {
public:
  Factor(ImplicitLocOpBuilder &builder, ThreadBlock &block, const Stage &stage,
         const Step &step, ThreadMap::MatrixAxis side)
      : builder(builder), stage(stage), side(side), matrix(step.map.matrix),
        values(builder, block, stage,
               {step.map.factor(side), step.origin, step.whole}) {
    Contraction contraction = contractionOf(stage, step.map);
    Expr value = side == ThreadMap::Row ? contraction.left : contraction.right;
    halves = contraction.unit == Contraction::Unit::Halves;
    bool isExact = extendsHalf(value);
    rounds = !isExact && stage.allows(Licence::Tf32);
    value = prepare(stage, halves ? value->operands[0] : value);
    parts = isExact || rounds ? Exprs{value} : splitForTf32({value});
  }

  /// The fragment of each part, for the instruction that starts at `first`.
  ArrayRef<Value> at(Point first) {
    for (auto [axis, offset] : llvm::enumerate(first))
      if (!stage.axes[axis].reduces && !parts[0]->uses(axis))
        offset = 0;
    SmallVector<Value, 2> &known = fragments[first];
    if (known.empty())
      for (Expr part : parts)
        known.push_back(createFragment(part, first));
    return known;
  }

  bool halves;

private:
  /// A register holds a pair of halves, or one TF32.
  Value createFragment(Expr part, const Point &first) {
    int64_t width = halves ? 2 : 1;
    SmallVector<Value> elements;
    for (int64_t term : {0, halves ? 8 : 1})
      for (int64_t row = 0; row < matrixShape[side]; row += 8)
        for (int64_t half : llvm::seq(width)) {
          Point point = first;
          point[matrix[side]] += row;
          point[matrix[ThreadMap::Term]] += term + half;
          elements.push_back(createElement(part, point));
        }
    return vector::FromElementsOp::create(
        builder,
        VectorType::get({std::ssize(elements) / width, width}, part->type),
        elements);
  }

  Value createElement(Expr part, const Point &point) {
    Value value = values.get(part, point);
    if (rounds)
      value = arith::BitcastOp::create(
          builder, part->type,
          NVVM::ConvertFloatToTF32Op::create(builder, builder.getI32Type(),
                                             value, NVVM::FPRoundingMode::RNA));
    // Beyond the last term, either factor may hold a NaN.
    Value within = values.isWithin(point, stage.reductionAxes());
    return within ? arith::SelectOp::create(
                        builder, within, value,
                        arith::ConstantOp::create(
                            builder, builder.getZeroAttr(part->type)))
                  : value;
  }

  ImplicitLocOpBuilder &builder;
  const Stage &stage;
  ThreadMap::MatrixAxis side;
  SmallVector<int64_t, 3> matrix;
  ThreadValues values;
  Exprs parts;
  bool rounds;
  std::map<Point, SmallVector<Value, 2>> fragments;
};
} // namespace

void refold::simt::multiplyMatrices(ImplicitLocOpBuilder &builder,
                                    const Model &machine, ThreadBlock &block,
                                    const Stage &stage, const Step &step,
                                    ArrayRef<Point> points,
                                    MutableArrayRef<Value> sums) {
  Factor left(builder, block, stage, step, ThreadMap::Row),
      right(builder, block, stage, step, ThreadMap::Column);
  int64_t row = step.map.matrix[ThreadMap::Row],
          column = step.map.matrix[ThreadMap::Column],
          term = step.map.matrix[ThreadMap::Term];
  const MatrixInstruction *instruction =
      machine.findInstruction(contractionOf(stage, step.map));
  std::array shape{instruction->rows, instruction->columns, instruction->terms};
  assert(std::ranges::equal(shape, matrixShape, std::less_equal()) &&
         "the fragments are too small for this instruction");

  // A thread has two columns in each of two rows of an instruction's result.
  struct Fragment {
    std::array<Value *, 4> sums = {};
    Value value;
  };
  std::map<Point, Fragment> results;
  for (auto [point, sum] : llvm::zip(points, sums)) {
    Point first = point;
    first[row] &= -shape[ThreadMap::Row];
    first[column] &= -shape[ThreadMap::Column];
    results[first].sums[(point[row] / 8 % 2 * 2) + (point[column] % 2)] = &sum;
  }
  for (Fragment &result : llvm::make_second_range(results))
    result.value = vector::FromElementsOp::create(
        builder, VectorType::get({2, 2}, builder.getF32Type()),
        llvm::map_to_vector(result.sums, [&](Value *sum) {
          return *(sum ? sum : result.sums[0]);
        }));

  for (const Point &terms : step.map.pointsOf(stage, stage.reductionAxes())) {
    if (terms[term] % shape[ThreadMap::Term] != 0)
      continue;
    for (auto &[corner, result] : results) {
      Point first = addPoints(corner, terms);
      for (Value a : left.at(first))
        for (Value b : right.at(first))
          result.value =
              nvgpu::MmaSyncOp::create(builder, a, b, result.value, shape,
                                       /*tf32Enabled=*/!left.halves);
    }
  }
  for (Fragment &result : llvm::make_second_range(results))
    for (auto [position, sum] : llvm::enumerate(result.sums))
      if (sum)
        *sum = vector::ExtractOp::create(
            builder, result.value,
            ArrayRef<int64_t>{int64_t(position / 2), int64_t(position % 2)});
}
