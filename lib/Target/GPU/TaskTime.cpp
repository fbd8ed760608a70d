//===- TaskTime.cpp - The time of a tiling on a GPU -----------------------===//
//
// A core is busy with a task's arithmetic, and with its traffic to memory. The
// task also waits, but the core hides that behind as many other tasks as its
// registers hold. Larger tiles reuse their operands more, until they leave the
// registers. All times are in cycles.
//
//===----------------------------------------------------------------------===//

#include "Model.h"
#include "refold/Analysis/Cost.h"

using namespace refold;

constexpr double warpLanes = 32, sectorBytes = 32;
/// The values that a thread can keep beside its addresses and operands, and
/// beside its addresses alone, where the matrix unit fetches the operands.
constexpr double valuesInThread = 100, valuesInGroupThread = 208;
constexpr double mostResidentTasks = 12;

static double volumeIn(ArrayRef<double> extents, AxisSet axes) {
  double volume = 1;
  for (auto [axis, extent] : llvm::enumerate(extents))
    volume *= axes & axisBit(axis) ? llvm::bit_ceil<uint64_t>(extent) : 1;
  return volume;
}

/// The instruction with which groups of warps would multiply, or null.
static const MatrixInstruction *groupInstructionOf(const simt::Model &machine,
                                                   const Work &work,
                                                   ArrayRef<double> extents) {
  const MatrixInstruction *instruction =
      work.contraction ? machine.findGroupInstruction(*work.contraction)
                       : nullptr;
  if (!instruction)
    return nullptr;
  // It takes a single matrix, with one axis for each side.
  auto lengthOf = [&](AxisSet side) {
    return volumeIn(extents, axisBit(longestOf(*work.stage, side)));
  };
  double rows = lengthOf(work.contraction->rows),
         columns = lengthOf(work.contraction->columns);
  return std::max(rows, columns) >= instruction->rows &&
                 rows * columns == volumeIn(extents, work.stage->parallelAxes())
             ? instruction
             : nullptr;
}

static double arithmeticCycles(const simt::Model &machine, const Work &work,
                               ArrayRef<double> extents) {
  // A warp's tile of a contraction has this many rows and columns at least. To
  // read an operand from shared memory costs as much as this many products.
  constexpr double leastSide = 16, productsInOperand = 24;
  const Stage &stage = *work.stage;
  double coreLanes = warpLanes / machine.rates.opCycles;
  double outputs = volumeIn(extents, stage.parallelAxes()),
         depth = volumeIn(extents, stage.reductionAxes());
  double termCycles = work.termOps / coreLanes;
  double finish = std::max(warpLanes, outputs) * work.outputOps / coreLanes;
  // Terms that keep their order fill no lanes, and each waits for the last.
  if (!work.contraction)
    return finish + termCycles * (work.reorders
                                      ? std::max(warpLanes, outputs * depth)
                                      : std::max(coreLanes, outputs) * depth);

  double rows = volumeIn(extents, work.contraction->rows),
         columns = volumeIn(extents, work.contraction->columns),
         batches = outputs / rows / columns;
  double products = std::max(leastSide, rows) * std::max(leastSide, columns);
  if (const auto *instruction = machine.findInstruction(*work.contraction)) {
    const auto *ofGroup = groupInstructionOf(machine, work, extents);
    termCycles = 1 / (ofGroup ? ofGroup : instruction)->productsPerCycle;
    // An instruction takes its rows from one axis, and its columns from
    // another. Either side may become its rows.
    products = rows * columns;
    for (AxisSet side : {work.contraction->rows, work.contraction->columns}) {
      double longest = 1;
      for (AffineExpr axis : stage.indicesOf(side))
        longest = std::max(longest, volumeIn(extents, axisBit(*asAxis(axis))));
      products *= std::max(1.0, instruction->rows / longest);
    }
  }
  return finish + batches * depth * termCycles *
                      (products + productsInOperand * (rows + columns));
}

/// Each span costs whole sectors, and half a sector more for its line.
static double trafficCycles(const MachineModel &machine,
                            const Work::Access &access,
                            ArrayRef<double> extents) {
  Work::Access::Spans spans = access.spansIn(extents);
  double sectors = spans.count * (std::ceil(spans.bytes / sectorBytes) + 0.5);
  return access.repeats * sectors * sectorBytes / lineBytes *
         machine.memory[Chip::L2].passCycles;
}

/// The values of a task that are live together: the states of a loop and the
/// largest of its other values, or else what one stage loads and stores.
static double liveValues(const Workload &load, ArrayRef<int64_t> sizes) {
  double states = 0, inLoop = 0, outside = 1;
  for (const Work &work : load.works) {
    const Stage &stage = *work.stage;
    StageOp op = work.op;
    double volume = volumeIn(work.extentsIn(sizes), stage.parallelAxes());
    if (!work.inLoop) {
      int64_t loads =
          llvm::count_if(accessesOf(stage.values()), [&](Expr access) {
            return access->axes == stage.allAxes() &&
                   !load.locals.contains(access->source);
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

/// The same, counted closely, if groups of warps make all the products of a
/// loop: its states, two other results, and a factor of halves.
static std::optional<double> liveInGroups(const simt::Model &machine,
                                          const Workload &load,
                                          ArrayRef<int64_t> sizes) {
  double states = 0, largest = 0, results = 0;
  for (const Work &work : load.works) {
    if (!work.contraction)
      continue;
    SmallVector<double> extents = work.extentsIn(sizes);
    if (!groupInstructionOf(machine, work, extents))
      return std::nullopt;
    double volume = volumeIn(extents, work.stage->parallelAxes());
    if (!work.inLoop ||
        llvm::any_of(work.op->getUsers(), llvm::IsaPred<YieldOp>)) {
      states += volume;
    } else {
      largest = std::max(largest, volume);
      ++results;
    }
  }
  if (states == 0)
    return std::nullopt;
  return states + (largest * (std::min(results, 2.0) + 0.5));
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
  // A long reduction is staged in blocks, which are taken to be of f32.
  constexpr double blockTerms = simt::stagedBlockBytes / 4.0;
  Staged staged;
  DenseSet<Value> seen;
  for (const Work &work : load.works) {
    if (!work.contraction)
      continue;
    const Stage &stage = *work.stage;
    SmallVector<double> extents = work.extentsIn(sizes);
    for (Expr access : accessesOf(stage.terms())) {
      bool local = load.locals.contains(access->source);
      // The matrix unit takes an earlier result from its registers.
      if (!seen.insert(access->source).second ||
          (local && isa<OpResult>(access->source) &&
           work.contraction->unit != Contraction::Unit::None))
        continue;
      AxisSet reduced = access->axes & stage.reductionAxes();
      double terms = volumeIn(extents, reduced);
      bool isCut = !local && (terms > simt::mostWholeTerms ||
                              llvm::popcount(reduced) > 1);
      double bytes = bytesOf(access->type) * (isCut ? blockTerms : terms) *
                     volumeIn(extents, access->axes & ~reduced);
      staged.bytes += bytes;
      if (isCut || (!local && llvm::any_of(access->indices, hasSymbols)))
        staged.moving += bytes;
    }
  }
  return staged;
}

MachineModel::Timer simt::Model::createTimer(const Workload &load) const {
  // A contraction's fetches overlap, so it waits for just this share of them.
  // The cores finish `imbalance` of a task apart.
  constexpr double exposedShare = 0.25, imbalance = 0.25;
  return [this, &load](const Tiling &tiling, double cores) {
    std::optional<double> inGroups = liveInGroups(*this, load, tiling.sizes);
    double capacity =
        warpLanes * warps * (inGroups ? valuesInGroupThread : valuesInThread);
    double live =
        std::max(inGroups.value_or(0), liveValues(load, tiling.sizes));
    double busy = 0, waits = rates.taskCycles;
    for (const Work &work : load.works) {
      SmallVector<double> extents = work.extentsIn(tiling.sizes);
      double cycles = work.repeats * arithmeticCycles(*this, work, extents);
      waits += work.repeats * rates.stageCycles;
      for (const Work::Access &access : work.accesses) {
        double traffic = trafficCycles(*this, access, extents);
        if (!access.local)
          waits += access.repeats * rates.latencyCycles *
                   (work.contraction ? exposedShare : 1);
        // What the registers cannot hold goes to memory too.
        cycles += !access.local ? traffic : live > capacity ? 2 * traffic : 0;
      }
      busy += cycles * (1 + load.maskedPoints(work, tiling.sizes) /
                                rates.maskedTilePoints);
    }
    Staged staged = stagedIn(load, tiling.sizes);
    double shared = inGroups ? memory[L1].bytes : memory[L1].usableBytes();
    for (double overflow : {live / capacity, staged.bytes / shared})
      busy *= overflow > 1 ? 2 * std::sqrt(overflow) : 1;
    if (staged.bytes + staged.moving > shared)
      waits *= 2;
    double resident =
        std::clamp(2 * std::min(capacity / live,
                                shared / (1 + staged.bytes + staged.moving)),
                   1.0, mostResidentTasks);
    double inTurn = std::max(1.0, tiling.tasks / cores);
    return rates.launchCycles + (inTurn + imbalance) * busy +
           std::max(1.0, inTurn / resident) * waits;
  };
}
