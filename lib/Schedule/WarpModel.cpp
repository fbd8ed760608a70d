//===- WarpModel.cpp - The time of a tiling, with warps to a task ---------===//
//
// A core is busy with a task's arithmetic, and with its traffic to memory. The
// task also waits, but the core hides that behind as many other tasks as its
// registers hold. Larger tiles reuse their operands more, until they leave the
// registers. All times are in cycles.
//
//===----------------------------------------------------------------------===//

#include "Work.h"
#include "refold/Analysis/Cost.h"

using namespace refold;

/// What one core does in a cycle.
constexpr double operations = 128, matrixProducts = 1024, trafficBytes = 24;
constexpr double sectorBytes = 32;
/// What a task waits for.
constexpr double launchCycles = 4000, taskCycles = 1500, stageCycles = 40,
                 latencyCycles = 300;
/// The values that a thread can keep, beside its addresses and operands.
constexpr double valuesInThread = 100, mostResidentTasks = 12;

static double volumeIn(ArrayRef<double> extents, AxisSet axes) {
  double volume = 1;
  for (auto [axis, extent] : llvm::enumerate(extents))
    volume *= axes & axisBit(axis) ? llvm::bit_ceil<uint64_t>(extent) : 1;
  return volume;
}

static double arithmetic(const Work &work, ArrayRef<double> extents) {
  const Stage &stage = *work.member->stage;
  double outputs = volumeIn(extents, stage.parallelAxes()),
         depth = volumeIn(extents, stage.reductionAxes());
  double termCycles = 2 * work.termCycles / operations;
  double finish = std::max(32.0, outputs) * 2 * work.outputCycles / operations;
  // Terms that keep their order fill no lanes, and each waits for the last.
  if (!work.contraction)
    return finish + termCycles * (work.reorders
                                      ? std::max(32.0, outputs * depth)
                                      : std::max(operations, outputs) * depth);

  double rows = volumeIn(extents, work.contraction->rows),
         columns = volumeIn(extents, work.contraction->columns),
         batches = outputs / rows / columns;
  double products = std::max(16.0, rows) * std::max(16.0, columns);
  if (work.contraction->unit != Contraction::Unit::None) {
    termCycles = (work.contraction->unit == Contraction::Unit::Halves ? 1 : 4) /
                 matrixProducts;
    // An instruction takes its rows from one axis, and its columns from
    // another.
    products = rows * columns;
    for (AxisSet side : {work.contraction->rows, work.contraction->columns}) {
      double longest = 1;
      for (AffineExpr axis : stage.indicesOf(side))
        longest = std::max(longest, volumeIn(extents, axisBit(*asAxis(axis))));
      products *= std::max(1.0, 16 / longest);
    }
  }
  // Each operand passes through shared memory, once for every few readers.
  return finish +
         batches * depth * termCycles * (products + 24 * (rows + columns));
}

/// Each run of elements costs whole sectors, and a little more for its line.
static double bytesMoved(const Work::Access &access, ArrayRef<double> extents) {
  double runBytes = access.elementBytes, runs = 1;
  bool contiguous = true;
  for (const Work::Access::Dim &dim : llvm::reverse(access.dims)) {
    double span = dim.width, points = dim.width;
    for (auto [axis, factor] : dim.axes) {
      span += factor * (extents[axis] - 1);
      points *= extents[axis];
    }
    (contiguous ? runBytes : runs) *=
        contiguous ? span : std::min(span, points);
    contiguous &= span >= dim.extent;
  }
  return runs * sectorBytes * (std::ceil(runBytes / sectorBytes) + 0.5);
}

/// The values of a task that are live together: the states of a loop and the
/// largest of its other values, or else what one stage loads and stores.
static double liveValues(const Workload &load, ArrayRef<int64_t> sizes) {
  double states = 0, inLoop = 0, outside = 1;
  for (const Work &work : load.works) {
    const Stage &stage = *work.member->stage;
    StageOp op = work.member->op;
    double volume = volumeIn(work.extentsIn(sizes), stage.parallelAxes());
    if (!llvm::is_contained(load.group.ops, op->getParentOp())) {
      int64_t loads =
          llvm::count_if(accessesOf(stage.values()), [&](Expr access) {
            return access->axes == stage.allAxes() &&
                   !load.group.locals.contains(access->source);
          });
      outside =
          std::max(outside, volume * (1 + std::min<int64_t>(2, 2 * loads)));
    } else if (llvm::any_of(op->getUsers(), llvm::IsaPred<YieldOp>)) {
      states += volume * op.getNumResults();
    } else {
      inLoop = std::max(inLoop, volume);
    }
  }
  return std::max(outside, states + inLoop);
}

namespace {
/// The shared memory that the operands of contractions take.
struct Staged {
  double bytes = 0;
  /// Those of them that a loop would like to fetch a block ahead.
  double moving = 0;
};
} // namespace

static Staged stagedIn(const Workload &load, ArrayRef<int64_t> sizes) {
  // A back end cuts a longer reduction into blocks.
  constexpr double wholeTerms = 256, blockTerms = 32;
  Staged staged;
  DenseSet<Value> seen;
  for (const Work &work : load.works) {
    if (!work.contraction)
      continue;
    const Stage &stage = *work.member->stage;
    SmallVector<double> extents = work.extentsIn(sizes);
    for (Expr access : accessesOf(stage.terms())) {
      bool local = load.group.locals.contains(access->source);
      // The matrix unit takes an earlier result from its registers.
      if (!seen.insert(access->source).second ||
          (local && isa<OpResult>(access->source) &&
           work.contraction->unit != Contraction::Unit::None))
        continue;
      AxisSet reduced = access->axes & stage.reductionAxes();
      double terms = volumeIn(extents, reduced);
      bool isCut =
          !local && (terms > wholeTerms || llvm::popcount(reduced) > 1);
      double bytes = bytesOf(access->type) * (isCut ? blockTerms : terms) *
                     volumeIn(extents, access->axes & ~reduced);
      staged.bytes += bytes;
      if (isCut || (!local && llvm::any_of(access->indices, hasSymbols)))
        staged.moving += bytes;
    }
  }
  return staged;
}

double refold::timeOnWarps(const Workload &load, const Tiling &tiling,
                           TargetAttr target) {
  double capacity = 32 * target.getWarps() * valuesInThread;
  double live = liveValues(load, tiling.sizes);
  double busy = 0, waits = taskCycles;
  for (const Work &work : load.works) {
    SmallVector<double> extents = work.extentsIn(tiling.sizes);
    double cycles = work.repeats * arithmetic(work, extents);
    waits += work.repeats * stageCycles;
    for (const Work::Access &access : work.accesses) {
      double traffic =
          access.repeats * bytesMoved(access, extents) / trafficBytes;
      if (!access.local)
        waits += access.repeats * latencyCycles / (work.contraction ? 4 : 1);
      // What the registers cannot hold goes to memory too.
      cycles += !access.local ? traffic : live > capacity ? 2 * traffic : 0;
    }
    // A mask wastes a smaller share of the long loops that GPUs are given.
    busy += cycles * (1 + load.wasteOf(work, tiling.sizes) / 4);
  }
  Staged staged = stagedIn(load, tiling.sizes);
  double shared = target.getL1Bytes();
  for (double overflow : {live / capacity, staged.bytes / shared})
    busy *= overflow > 1 ? 2 * std::sqrt(overflow) : 1;
  if (staged.bytes + staged.moving > shared)
    waits *= 2;
  double resident =
      std::clamp(2 * std::min(capacity / live,
                              shared / (1 + staged.bytes + staged.moving)),
                 1.0, mostResidentTasks);
  double inTurn = std::max(1.0, tiling.tasks / target.getCores());
  return launchCycles + (inTurn + 0.25) * busy +
         std::max(1.0, inTurn / resident) * waits;
}
