//===- Chip.h - One row of a target's table of chips ------------*- C++ -*-===//
//
// All that the compiler knows of a chip is numbers with units. The tables are
// lib/Target/CPU/Chips.cpp and lib/Target/GPU/Chips.cpp, and docs/costs.md says
// how the numbers are used.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_MACHINE_CHIP_H
#define REFOLD_MACHINE_CHIP_H

#include "refold/Dialect/Refold/RefoldOps.h"

namespace refold {

/// Memory is counted in lines of this size.
constexpr int64_t lineBytes = 64;

struct MemoryLevel {
  double usableBytes() const { return bytes * share; }

  /// The capacity, as one core sees it.
  double bytes;
  /// The part of it that one buffer can count on keeping.
  double share;
  /// Cycles for each line, in a pass over data that the task has at this level.
  double passCycles;
  /// Cycles for each line of a tensor that an earlier kernel left here.
  double fetchCycles;
};

/// An instruction that adds a `rows` x `terms` matrix times a `terms` x
/// `columns` one to sums of 32 bits. A dot product has one row, and a column
/// for each lane.
struct MatrixInstruction {
  /// `Bytes` are unsigned on the left, and signed on the right.
  enum class Factor { F16, BF16, TF32, I16, Bytes };

  StringRef name;
  Factor factor;
  int64_t rows, columns, terms;
  /// Multiply-adds in each cycle, on one core.
  double productsPerCycle;
  bool keepsDenormals;
};

/// What the schedule's searches charge. All cycles are those of one core.
struct Rates {
  /// Cycles for one vector of a simple op, such as an addition.
  double opCycles;
  /// Cycles of waiting, before an access to other tasks' memory gets going.
  double latencyCycles;
  /// Cycles to start a stage in a task, a task, and a parallel loop.
  double stageCycles, taskCycles, launchCycles;
  /// A mask's edge crosses larger tiles with more waste. At this many points
  /// in a tile, the waste equals the useful work.
  double maskedTilePoints;

  /// The tasks for each core that keep all cores busy to the end.
  double tasksPerCore;
  /// With more tasks for each core than this, a loop is never split.
  double starvedTasksPerCore;
  /// A part of a split loop has to take this many cycles to be worth starting.
  double leastPartCycles;
  /// Cycles to merge the state of a part: for each element, and once.
  double mergeElementCycles, mergeWaitCycles;
};

/// What the tier's payoffs charge. The defaults were fitted on AMD's Zen.
struct PayoffRates {
  /// Cycles for one vector of multiply-adds, in a large contraction.
  double productCycles = 0.55;
  /// How many times longer those take in a small one.
  double smallProductSlowdown = 1.6;
  /// The multiply-adds that take as long as starting a chunk of a scan, and as
  /// entering its loops for one head.
  double chunkStartProducts = 10000, headStartProducts = 3000;
  /// Cycles for one vector of a recurrence's state, for each product that a
  /// step takes with it. A gradient whose states outgrow L1 is so many times
  /// slower.
  double stepProductCycles = 1.1, spilledStateSlowdown = 2.3;
  /// For a state with this side, a chunk's own steps take as long as its
  /// products with the state: under a scalar decay, and under one for each
  /// feature.
  double chunkEdge = 120, featureChunkEdge = 600;
  /// The size of a temporary of those chunks, past which they go slab by slab.
  double slabBytes = 1 << 20;
  /// Cycles for one vector: in a transform of Winograd's, for each point along
  /// a tile's edge; in that of a filter; and in cropping a result.
  double transformCycles = 1.8, filterTransformCycles = 8, cropCycles = 20;
  /// Cycles to start all the stages of a Winograd convolution.
  double winogradStartCycles = 2000;
};

/// What the way in which a chip runs its tasks means for a schedule.
struct TaskTraits {
  /// Whether `memory[L1]` is a scratchpad, which has to hold the operands of a
  /// task's contractions. A cache only gets slower when they do not fit.
  bool hasScratchpad;
  /// Whether a tile costs as much as if each size were the next power of two.
  bool padsTilesToPowersOfTwo;
  /// Whether the caller can run a single tile itself, with no parallel loop.
  bool callerRunsTiles;
  /// Whether a long sum that reuses its operands should add blocks of terms in
  /// f32, and only their totals in f64.
  bool widensOnlyBlockTotals;
  /// The most private copies of an output that tasks may add their tiles to. If
  /// that leaves cores idle, or is 0, each output gets a pass of its own.
  int64_t mostPrivateCopies;
};

struct Chip {
  enum Level { L1, L2, LastCache, MainMemory };

  /// Its instruction for `factor`, or null.
  const MatrixInstruction *
  instructionFor(MatrixInstruction::Factor factor) const;
  /// The terms of its dot product of bf16, or 1 if it has none.
  int64_t countDotTerms() const;
  /// The attribute that records this chip and its limits on a module.
  TargetAttr toAttribute(MLIRContext *context) const;

  StringRef name;
  /// These are explained with `#refold.target`, which may override them.
  int64_t vectorBits, vectorRegisters, cores, block, warps;
  std::array<MemoryLevel, 4> memory;
  ArrayRef<MatrixInstruction> instructions;
  Rates rates;
  PayoffRates payoffs;
  TaskTraits traits;
};

} // namespace refold

#endif // REFOLD_MACHINE_CHIP_H
