//===- FillSectors.cpp - Swapping values among lanes for wider stores -----===//
//
// One bit of the lane changes places with one bit of the register. A lane keeps
// the runs for which the two bits agree, and swaps the others with its partner.
//
//===----------------------------------------------------------------------===//

#include "ThreadValues.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::simt;

std::optional<ThreadMap>
refold::simt::fillSectors(ImplicitLocOpBuilder &builder, ThreadBlock &block,
                          const Stage &stage, ThreadMap map, unsigned axis,
                          PointValues &values) {
  constexpr int64_t sectorBytes = 32;
  Type element = values.begin()->second.getType();
  auto lanes = MutableArrayRef(map.bits).take_front(laneBits);
  int64_t run = map.runOf(axis), span = run;
  while (llvm::is_contained(lanes, ThreadBit{axis, span}))
    span *= 2;
  if (!isa<FloatType>(element) || span == run || !map.inRegisters(axis, span) ||
      span * bytesOf(element) >= sectorBytes)
    return std::nullopt;
  ThreadBit *lane = llvm::find(lanes, ThreadBit{axis, run});
  int32_t mask = 1 << (lane - lanes.begin());
  lane->stride = span;

  auto elements = VectorType::get(run, element),
       word = VectorType::get(
           1, builder.getIntegerType(8 * run * bytesOf(element)));
  auto pack = [&](Point first) -> Value {
    SmallVector<Value> parts;
    // What lies beyond the stage may be anything.
    for (; std::ssize(parts) < run; ++first[axis])
      parts.push_back(
          (values.contains(first) ? values.find(first) : values.begin())
              ->second);
    Value packed = vector::BitCastOp::create(
        builder, word,
        vector::FromElementsOp::create(builder, elements, parts));
    return vector::ExtractOp::create(builder, packed, 0);
  };
  PointValues traded;
  auto unpack = [&](Point first, Value packed) {
    packed = vector::BitCastOp::create(
        builder, elements, vector::BroadcastOp::create(builder, word, packed));
    for (int64_t number = 0; number < run; ++number, ++first[axis])
      traded[first] = vector::ExtractOp::create(builder, packed, number);
  };

  Value isLow = block.isFirst(builder, mask);
  for (const Point &first : map.pointsOf(stage, stage.parallelAxes())) {
    if (first[axis] % (2 * run) != 0)
      continue;
    Point far = first, next = first;
    far[axis] += span;
    next[axis] += run;
    Value low = pack(first), high = pack(far);
    Value got = createShuffle(
        builder, arith::SelectOp::create(builder, isLow, high, low), mask);
    unpack(first, arith::SelectOp::create(builder, isLow, low, got));
    unpack(next, arith::SelectOp::create(builder, isLow, got, high));
  }
  values = std::move(traded);
  return map;
}
