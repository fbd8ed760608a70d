//===- ChooseThreadMap.cpp - The thread map of one stage ------------------===//

#include "ChooseThreadMap.h"
#include "Alignment.h"
#include "GroupProduct.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::simt;

/// The points that a thread unrolls: if that covers the stage, and if it has to
/// loop anyway.
constexpr int64_t mostPoints = 128, pointsInLoop = 16;
/// The products that a thread unrolls, and the terms among them.
constexpr int64_t mostProducts = 512, termsInLoop = 8, mostMatrixTerms = 256;
constexpr int64_t longestStep = 1 << 16;

namespace {
/// Hands out the bits of each axis from low to high.
class ThreadMapBuilder {
public:
  explicit ThreadMapBuilder(const Stage &stage)
      : stage(stage), next(stage.axes.size(), 1) {
    for (const Axis &axis : stage.axes)
      map.steps.push_back(std::min<int64_t>(
          longestStep, llvm::bit_ceil<uint64_t>(estimate(axis.extent))));
  }

  /// Keeps the indices below `run` for registers, or for bits already taken.
  void reserve(unsigned axis, int64_t run) {
    next[axis] = std::max(next[axis], run);
    map.steps[axis] = std::max(map.steps[axis], run);
  }
  bool isFree(ThreadBit bit) const {
    return bit.stride >= next[bit.axis] &&
           map.inRegisters(bit.axis, bit.stride);
  }
  void take(ThreadBit bit) {
    map.bits.push_back(bit);
    if (bit)
      map.steps[bit.axis] = std::max(map.steps[bit.axis], 2 * bit.stride);
  }
  /// The lowest free bit of the first among `axes` that has one.
  ThreadBit findFree(ArrayRef<unsigned> axes) const {
    for (unsigned axis : axes)
      for (ThreadBit bit{axis, next[axis]}; bit.stride < map.steps[axis];
           bit.stride *= 2)
        if (isFree(bit))
          return bit;
    return {};
  }

  /// The axes in `set`, the last one first.
  SmallVector<unsigned> inward(AxisSet set) const {
    return llvm::map_to_vector(
        llvm::to_vector(llvm::reverse(stage.indicesOf(set))),
        [](AffineExpr axis) { return *asAxis(axis); });
  }
  int64_t pointsIn(AxisSet axes) const {
    double points = 1;
    for (unsigned axis : inward(axes))
      points *= map.steps[axis] >> llvm::popcount<uint64_t>(map.maskOf(axis));
    return std::min(points, 1e15);
  }

  /// Halves the steps of `axes` until a thread has few enough points along
  /// `counted`. Outer axes go first, which keeps terms in their order.
  void shrink(AxisSet axes, AxisSet counted, int64_t points) {
    for (auto order = inward(axes); unsigned axis : llvm::reverse(order)) {
      int64_t least = std::max(next[axis], map.maskOf(axis) + 1);
      while (pointsIn(counted) > points && map.steps[axis] / 2 >= least)
        map.steps[axis] /= 2;
    }
  }

  ThreadMap finish() {
    bool loops = pointsIn(stage.allAxes()) > mostPoints ||
                 llvm::any_of(stage.axes, [](const Axis &axis) {
                   return !boundOf(axis.extent);
                 });
    if (!loops)
      return map;
    llvm::fill(next, 1);
    // A step is the unit of a loop, and only then must it be short.
    shrink(stage.reductionAxes(), stage.allAxes(), pointsInLoop);
    shrink(stage.parallelAxes() & ~privateAxesOf(stage), stage.allAxes(),
           stage.reduces() ? mostPoints : pointsInLoop);
    return map;
  }

  const Stage &stage;
  ThreadMap map;

private:
  /// Along each axis, the least stride that a thread may take.
  Point next;
};
} // namespace

ThreadMap refold::simt::inherit(const Stage &stage, const ThreadBits &bits) {
  ThreadMapBuilder builder(stage);
  for (ThreadBit bit : bits)
    builder.take(bit);
  return builder.finish();
}

/// Gives the warps the highest bits of each whole axis. One thread's accesses
/// are then close enough to share a register for their address.
static void moveWarpsOutward(const Stage &stage, ThreadMap &map) {
  Point top = map.steps;
  for (ThreadBit &bit : llvm::reverse(llvm::drop_begin(map.bits, laneBits)))
    if (bit &&
        getConstantIntValue(stage.axes[bit.axis].extent) ==
            map.steps[bit.axis] &&
        map.runOf(bit.axis) == 1)
      bit.stride = top[bit.axis] /= 2;
}

ThreadMap refold::simt::coalesce(const Stage &stage, ArrayRef<Expr> accesses,
                                 unsigned bits) {
  ThreadMapBuilder builder(stage);
  AxisSet shared = stage.allAxes() & ~privateAxesOf(stage), fastAxes = 0;
  int64_t longestRun = llvm::bit_floor<uint64_t>(
      std::clamp(volumeOf(stage, shared) / (1 << laneBits), 1.0, 16.0));
  SmallVector<unsigned> fast;
  for (Expr access : accesses) {
    std::optional<unsigned> axis = findFastAxis(stage, access);
    if (!axis || !(shared & ~fastAxes & axisBit(*axis)) || fast.size() == 2)
      continue;
    fast.push_back(*axis);
    fastAxes |= axisBit(*axis);
    builder.reserve(*axis, std::min({alignedRunOf(access, *axis), longestRun,
                                     multipleOf(stage.axes[*axis].extent)}));
  }

  // Warps would need shared memory to reduce, so they take parallel axes first.
  SmallVector<unsigned> others;
  for (AxisSet axes : {stage.parallelAxes() & ~fastAxes,
                       stage.parallelAxes() & fastAxes, stage.reductionAxes()})
    others.append(builder.inward(axes & shared));
  for (unsigned number : llvm::seq(bits)) {
    ThreadBit bit = number < laneBits ? builder.findFree(fast) : ThreadBit();
    builder.take(bit ? bit : builder.findFree(others));
    // A transpose needs lanes along both of its axes.
    std::ranges::reverse(fast);
  }
  ThreadMap map = builder.finish();
  if (!stage.reduces())
    moveWarpsOutward(stage, map);
  return map;
}

/// The last lanes run along the rows, and the first along the columns. So a
/// result is a factor of the next contraction if that reduces its columns.
static bool wantsTransposed(const Contraction &contraction,
                            const Wishes &wishes) {
  for (const ThreadBits &bits : wishes.maps)
    if (bits[laneBits - 1].isOn(contraction.rows | contraction.columns))
      return bits[laneBits - 1].isOn(contraction.columns);
  bool rows = wishes.reducedLater & contraction.rows,
       columns = wishes.reducedLater & contraction.columns;
  return rows != columns ? rows : wishes.stored & contraction.rows;
}

ThreadMap refold::simt::tileContraction(const Stage &stage,
                                        Contraction contraction,
                                        const Wishes &wishes, unsigned bits,
                                        const Model &machine) {
  if (wantsTransposed(contraction, wishes))
    contraction = contraction.transposed();
  ThreadMapBuilder builder(stage);
  AxisSet terms = stage.reductionAxes(), parallel = stage.parallelAxes();
  unsigned row = longestOf(stage, contraction.rows),
           column = longestOf(stage, contraction.columns);
  bool onMatrixUnit = machine.findInstruction(contraction);
  if (onMatrixUnit) {
    builder.map.matrix = {row, column,
                          longestOf(stage, terms & contraction.left->axes &
                                               contraction.right->axes)};
    for (ThreadBit bit : fragmentLanes(row, column))
      builder.take(bit);
    for (auto [axis, size] : llvm::zip(builder.map.matrix, matrixShape))
      builder.reserve(axis, size);
    // Two fragments side by side fill a sector of halves.
    builder.reserve(column, std::min(builder.map.steps[column],
                                     2 * matrixShape[ThreadMap::Column]));
    const MatrixInstruction *ofGroup =
        machine.findGroupInstruction(contraction);
    if (ofGroup && bits >= groupBits &&
        builder.map.steps[row] >= ofGroup->rows) {
      for (ThreadBit bit : groupWarps(row))
        builder.take(bit);
      // Further groups take rows, or else whole runs of columns.
      int64_t groups = 1 << (bits - groupBits);
      builder.reserve(column, builder.map.steps[row] >= groups * ofGroup->rows
                                  ? builder.map.steps[column]
                                  : builder.map.steps[column] / groups);
    }
  } else {
    constexpr int64_t run = 4, lanesAlongColumns = 8;
    int64_t columns = builder.map.steps[column];
    builder.reserve(column,
                    std::clamp<int64_t>(columns / lanesAlongColumns, 1, run));
    for (Expr access : accessesOf(contraction.left))
      if (findFastAxis(stage, access) == row && builder.map.steps[row] >= 64)
        builder.reserve(row, run);
    for (int64_t lanes = 1; lanes < lanesAlongColumns; lanes *= 2)
      if (ThreadBit bit = builder.findFree(column))
        builder.take(bit);
  }

  // Each further bit halves the longer side of a thread's tile.
  auto chooseBit = [&](unsigned number) {
    for (const ThreadBits &wish : wishes.maps)
      if (wish[number].isOn(parallel) && builder.isFree(wish[number]))
        return wish[number];
    std::array sides = {parallel & ~contraction.rows & ~contraction.columns,
                        contraction.rows, contraction.columns};
    if (number >= laneBits &&
        builder.pointsIn(sides[2]) >
            builder.pointsIn(sides[1]) * (onMatrixUnit ? 2 : 1))
      std::swap(sides[1], sides[2]);
    SmallVector<unsigned> order;
    for (AxisSet kind : {~wishes.reducedLater, wishes.reducedLater})
      for (AxisSet side : sides)
        order.append(builder.inward(side & kind));
    return builder.findFree(order);
  };
  while (builder.map.bits.size() < bits)
    builder.take(chooseBit(builder.map.bits.size()));

  builder.shrink(parallel, parallel, mostPoints);
  int64_t points = builder.pointsIn(parallel);
  if (!onMatrixUnit)
    builder.shrink(terms, terms, std::min(termsInLoop, mostProducts / points));
  else if (builder.pointsIn(terms) > mostMatrixTerms)
    builder.shrink(terms, terms, 2 * matrixShape[ThreadMap::Term]);
  return builder.map;
}
