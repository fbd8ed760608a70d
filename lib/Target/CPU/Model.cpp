//===- Model.cpp - Blocks and splits that suit a CPU ----------------------===//

#include "Model.h"
#include "Borders.h"
#include "CodeSums.h"
#include "DotProducts.h"
#include "MergeRows.h"
#include "Runs.h"
#include "ThinProducts.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Dialect/Refold/Neighbours.h"
#include "refold/Dialect/Refold/Simplify.h"
#include <numeric>

using namespace refold;
using namespace refold::cpu;

Model::Model(TargetAttr target) : MachineModel(allChips(), target) {
  // The target may grant or withhold the dot product of bf16, whatever its row
  // has. That is the first instruction of the first row.
  const Chip &newest = allChips().front();
  if (target.getDotTerms() == newest.countDotTerms())
    instructions = newest.instructions;
  else if (countDotTerms() > 1)
    instructions = instructions.drop_front();
}

std::unique_ptr<MachineModel> cpu::createModel(TargetAttr target) {
  return std::make_unique<Model>(target);
}

/// The results whose terms lie side by side in the rows of `read`, or 1 if its
/// rows do not run along the results.
static double resultsInRow(const Stage &stage, Expr read) {
  std::optional<unsigned> last = rowAxisOf(read);
  return last && (read->axes & stage.reductionAxes()) &&
                 !stage.axes[*last].reduces
             ? volumeOf(stage, axisBit(*last))
             : 1;
}

/// Whether the terms lie in long rows of memory that are hardly reused. A
/// register tile that took them all would cross the rows, which no prefetcher
/// follows.
static bool isStreamed(const Stage &stage) {
  constexpr double longRow = 256, manyTerms = 64, littleReuse = 8;
  auto streams = [&](Expr read) {
    return !producerOf(read) && resultsInRow(stage, read) >= longRow &&
           volumeOf(stage, stage.allAxes() & ~read->axes) <= littleReuse;
  };
  // A group of codes has only a few rows of words.
  AxisSet inner = stage.reductionAxes() & (stage.reductionAxes() - 1);
  return (!inner || (llvm::any_of(readsOf(stage.terms()), isCode) &&
                     volumeOf(stage, inner) <= 16)) &&
         volumeOf(stage, stage.reductionAxes()) >= manyTerms &&
         llvm::any_of(readsOf(stage.terms()), streams);
}

/// The number of terms that a block should have, or 0 for no blocks.
int64_t Model::termsInBlock(const Stage &stage) const {
  constexpr double leastReuse = 8, runInTask = 64;
  constexpr int64_t leastDoubles = 1 << 10, termsToSplit = 1 << 15;
  auto isReused = [&](Expr read) {
    return (read->axes & stage.reductionAxes()) &&
           (read->axes & stage.parallelAxes()) &&
           volumeOf(stage, stage.parallelAxes() & ~read->axes) >= leastReuse;
  };
  // Blocks would cut the one stream of its matrix into many.
  if (streamsItsMatrix(stage) && !sumsDoubles(stage) &&
      volumeOf(stage, stage.parallelAxes()) >=
          rates.tasksPerCore * cores * runInTask)
    return 0;
  // One panel of a contraction, as wide as a register tile, stays in L1. If few
  // terms would fill that, it streams from L2.
  if (llvm::count_if(readsOf(stage.terms()), isReused) >= 2) {
    int64_t termBytes = vectorBits / 8 * getTileWidth();
    int64_t inL1 =
        llvm::bit_floor<uint64_t>(memory[L1].usableBytes() / termBytes);
    // A convolution's rows stay in L1 for all its taps, so it can take more.
    bool hasTaps =
        llvm::any_of(llvm::seq(stage.axes.size()), [&](unsigned axis) {
          return !stage.axes[axis].reduces && paddedShare(stage, axis) > 0;
        });
    return inL1 >= shortSum / 2 ? inL1 : hasTaps ? 2 * shortSum : shortSum;
  }
  if (!mayReorder(stage))
    return 0;
  // Blocks give such a sum a second level, which keeps it accurate.
  if (sumsDoubles(stage)) {
    double terms = volumeOf(stage, stage.reductionAxes());
    return std::max<int64_t>(leastDoubles,
                             llvm::bit_floor<uint64_t>(4 * std::sqrt(terms)));
  }
  // With few results, only blocks can be shared out among the cores. One task
  // takes a run of results whose terms lie side by side.
  double inTask = 1;
  for (Expr read : readsOf(stage.terms()))
    inTask = std::clamp(resultsInRow(stage, read), inTask, runInTask);
  double tasks = volumeOf(stage, stage.parallelAxes()) / inTask;
  return tasks < rates.tasksPerCore * cores ? termsToSplit / inTask : 0;
}

/// The divisor of a static `extent` that is nearest to `step`, if any is near.
/// Equal blocks have static loops, with no remainder.
static int64_t evenStep(int64_t step, OpFoldResult extent) {
  std::optional<int64_t> whole = getConstantIntValue(extent);
  for (int64_t distance = 0; whole && 4 * distance <= step; ++distance)
    for (int64_t near : {step + distance, step - distance})
      if (*whole % near == 0)
        return near;
  return step;
}

/// The least step from `step` on at which a run ends, or 0 if that is unknown.
static int64_t stepOfWholeRuns(const Stage &stage, unsigned axis,
                               int64_t step) {
  int64_t unit = runLength;
  for (auto [inner, extent] : llvm::enumerate(stage.staticExtents())) {
    if (inner == axis || !stage.axes[inner].reduces)
      continue;
    if (ShapedType::isDynamic(extent))
      return 0;
    unit /= std::gcd(unit, extent);
  }
  return llvm::alignTo(step, unit);
}

int64_t Model::chooseBlock(const Stage &stage, unsigned axis) const {
  constexpr int64_t streamsAtOnce = 4;
  if (isStreamed(stage) && !stage.pinned)
    return std::max(1.0, streamsAtOnce / volumeOf(stage, stage.reductionAxes() &
                                                             ~axisBit(axis)));
  int64_t step = stepForTerms(stage, axis, termsInBlock(stage));
  if (step == 0)
    return 0;
  return stage.pinned ? stepOfWholeRuns(stage, axis, step)
                      : evenStep(step, stage.axes[axis].extent);
}

// Rows that fill the lanes take one step at a time. Otherwise a block is one
// vector of steps, which a few shuffles scan.
ScanBlocks Model::chooseScanBlocks(int64_t lanes, bool sideBySide) const {
  return {.steps = sideBySide ? 1 : lanes,
          .summarySteps = sideBySide ? 16 : 1024,
          .inRounds = false};
}

double Model::settleParts(double parts, const Tiling &tiling,
                          double unsplitCycles, double stateElements) const {
  // Each part's state is written to memory, and read back.
  constexpr double elementCycles = 6, clearlyFaster = 0.9;
  // A few parts have to be equally many for each core.
  double perRound = std::max(1.0, cores / tiling.tasks);
  if (parts > perRound)
    parts = std::floor(parts / perRound) * perRound;
  double cycles =
      tiling.cycles / std::min<double>(cores, parts * tiling.tasks) +
      parts * stateElements * elementCycles / cores;
  return cycles > clearlyFaster * unsplitCycles ? 0 : parts;
}

LogicalResult Model::adaptShapes(Operation *function) const {
  MLIRContext *context = function->getContext();
  RewritePatternSet patterns(context);
  patterns.add<OnStage<spellOutCodes>>(context, /*benefit=*/2);
  patterns.add<OnStage<mergeRows>, OnStage<joinShortGroups>>(context);
  if (instructionFor(MatrixInstruction::Factor::Bytes))
    patterns.add<OnStage<mixSigns>>(context);
  tensor::CollapseShapeOp::getCanonicalizationPatterns(patterns, context);
  tensor::ExpandShapeOp::getCanonicalizationPatterns(patterns, context);
  return simplify(function, std::move(patterns));
}
