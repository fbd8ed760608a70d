//===- LaneTotals.cpp - Reducing across the lanes of many vectors ---------===//
//
// Each round combines the lanes that are `half` apart, which leaves a vector
// half empty. So two vectors share the result: a's totals stay in the lanes
// that lack the bit `half`, and b's go to the others.
//
//   a0 a1 a2 a3,  b0 b1 b2 b3  ->  a0+a2  a1+a3  b0+b2  b1+b3
//
// Sixteen vectors then take 15 combinations in place of 64. The order in which
// one vector's lanes meet does not depend on the others.
//
//===----------------------------------------------------------------------===//

#include "TileValues.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace refold;
using Values = SmallVector<Value>;

SmallVector<Values>
cpu::joinLanes(ImplicitLocOpBuilder &builder, SmallVector<Values> sums,
               function_ref<Values(ArrayRef<Value>, ArrayRef<Value>)> combine) {
  int64_t lanes = cast<VectorType>(sums[0][0].getType()).getNumElements();
  // For each total, its vector and its first lane.
  auto places = llvm::map_to_vector(llvm::seq(sums.size()), [](size_t number) {
    return std::pair(number, int64_t(0));
  });
  for (int64_t half = lanes / 2; half > 0; half /= 2) {
    SmallVector<Values> joined;
    for (size_t first = 0; first < sums.size(); first += 2) {
      const Values &a = sums[first],
                   &b = sums[std::min(first + 1, sums.size() - 1)];
      auto take = [&](int64_t offset) {
        auto sources = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
          return lane + offset + (lane & half ? lanes - half : 0);
        });
        Values shuffled;
        for (auto [left, right] : llvm::zip(a, b))
          shuffled.push_back(
              vector::ShuffleOp::create(builder, left, right, sources));
        return shuffled;
      };
      Values lower = take(0), upper = take(half);
      joined.push_back(combine(lower, upper));
    }
    for (auto &[number, lane] : places) {
      lane += number % 2 * half;
      number /= 2;
    }
    sums = joined;
  }
  return llvm::map_to_vector(places, [&](const auto &place) {
    Values scalars;
    for (Value sum : sums[place.first])
      scalars.push_back(vector::ExtractOp::create(builder, sum, place.second));
    return scalars;
  });
}
