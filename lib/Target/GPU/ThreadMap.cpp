//===- ThreadMap.cpp - Which thread holds which element -------------------===//

#include "ThreadMap.h"

using namespace refold;
using namespace refold::simt;

ThreadBits refold::simt::fragmentLanes(int64_t row, int64_t column) {
  return {{column, 2}, {column, 4}, {row, 1}, {row, 2}, {row, 4}};
}

Point refold::simt::addPoints(Point left, const Point &right) {
  for (auto [sum, offset] : llvm::zip(left, right))
    sum += offset;
  return left;
}

ThreadMap::ThreadMap(ScheduleAttr schedule)
    : steps(schedule.getUnroll()), matrix(schedule.getMatrix()) {
  for (auto [axis, stride] :
       llvm::zip(schedule.getThreads(), schedule.getStrides()))
    bits.push_back(axis < 0 ? ThreadBit() : ThreadBit{axis, stride});
}

ScheduleAttr ThreadMap::toSchedule(MLIRContext *context) const {
  return ScheduleAttr::get(
      context, /*vector=*/-1, steps,
      llvm::map_to_vector(bits, std::mem_fn(&ThreadBit::axis)),
      llvm::map_to_vector(bits, std::mem_fn(&ThreadBit::stride)), matrix);
}

int64_t ThreadMap::maskOf(unsigned axis) const {
  int64_t mask = 0;
  for (ThreadBit bit : bits)
    mask |= bit.axis == axis ? bit.stride : 0;
  return mask;
}

int64_t ThreadMap::bitsOn(AxisSet axes) const {
  int64_t found = 0;
  for (auto [number, bit] : llvm::enumerate(bits))
    found |= int64_t(bit.isOn(axes)) << number;
  return found;
}

int64_t ThreadMap::runOf(unsigned axis) const {
  return int64_t(1) << llvm::countr_zero<uint64_t>(maskOf(axis) | steps[axis]);
}

SmallVector<Point> ThreadMap::pointsOf(const Stage &stage, AxisSet axes) const {
  SmallVector<Point> points{Point(steps.size(), 0)};
  for (auto [axis, step] : llvm::enumerate(steps)) {
    if (!(axes & axisBit(axis)))
      continue;
    int64_t mask = maskOf(axis),
            end =
                std::min(step, boundOf(stage.axes[axis].extent).value_or(step));
    for (Point point : std::exchange(points, {}))
      for (; point[axis] < end; ++point[axis])
        if (!(point[axis] & mask))
          points.push_back(point);
  }
  return points;
}

bool ThreadMap::holdsFragment(int64_t row, int64_t column) const {
  return llvm::equal(ArrayRef(bits).take_front(laneBits),
                     fragmentLanes(row, column)) &&
         inRegisters(column, 1);
}

// Both factors have their terms where the result has its columns.
ThreadMap ThreadMap::factor(MatrixAxis side) const {
  ThreadMap map = *this;
  for (unsigned bit : llvm::seq(laneBits))
    map.bits[bit].axis = matrix[bit < 2 ? Term : side];
  return map;
}

bool refold::simt::hasThreadMap(StageOp op) {
  return op.getScheduleAttr() && !op.getScheduleAttr().getThreads().empty();
}

bool refold::simt::isPlain(Expr access) {
  auto isAxis = llvm::IsaPred<AffineDimExpr>;
  return access->isRead() && !access->attribute &&
         llvm::all_of(access->indices,
                      llvm::IsaPred<AffineDimExpr, AffineConstantExpr>) &&
         llvm::count_if(access->indices, isAxis) ==
             llvm::popcount(access->axes);
}

ThreadBits refold::simt::toDimensions(const ThreadBits &bits, Expr access) {
  return llvm::map_to_vector<8>(bits, [&](ThreadBit bit) {
    if (!bit.isOn(access->axes))
      return ThreadBit();
    const auto *index =
        llvm::find(access->indices, access->pool->axis(bit.axis));
    return ThreadBit{index - access->indices.begin(), bit.stride};
  });
}

ThreadBits refold::simt::toAxes(const ThreadBits &bits, Expr access) {
  return llvm::map_to_vector<8>(bits, [&](ThreadBit bit) {
    std::optional<unsigned> axis =
        bit ? asAxis(access->indices[bit.axis]) : std::nullopt;
    return axis ? ThreadBit{*axis, bit.stride} : ThreadBit();
  });
}

Contraction refold::simt::contractionOf(const Stage &stage,
                                        const ThreadMap &map) {
  Contraction contraction = *matchContraction(stage);
  return contraction.rows & axisBit(map.matrix[ThreadMap::Row])
             ? contraction
             : contraction.transposed();
}
