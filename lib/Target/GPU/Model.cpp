//===- Model.cpp - Blocks and workgroups that suit a GPU ------------------===//

#include "Model.h"
#include "ThreadMap.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;
using namespace refold::simt;

std::unique_ptr<MachineModel> simt::createModel(TargetAttr target) {
  return std::make_unique<Model>(target);
}

AxisSet simt::privateAxesOf(const Stage &stage) {
  std::optional<unsigned> axis = findSwitchAxis(stage);
  return (axis ? axisBit(*axis) : 0) |
         (mayReorder(stage) ? 0 : stage.reductionAxes());
}

int64_t simt::stagedTermsOf(ArrayRef<Expr> operands) {
  int64_t widest = 2;
  for (Expr operand : operands)
    widest = std::max(widest, bytesOf(operand->type));
  return stagedBlockBytes / widest;
}

const MatrixInstruction *
Model::findGroupInstruction(const Contraction &contraction) const {
  const MatrixInstruction *ofWarp = findInstruction(contraction);
  if (!ofWarp || !getAsyncUnits())
    return nullptr;
  ArrayRef<MatrixInstruction> products = getAsyncUnits()->products;
  const auto *found =
      std::ranges::find(products, ofWarp->factor, &MatrixInstruction::factor);
  return found == products.end() ? nullptr : found;
}

/// Whether the terms are the results of a contraction that nothing else reads.
static bool foldsContraction(const Stage &stage) {
  return llvm::any_of(readsOf(stage.terms()), [&](Expr read) {
    StageOp producer = producerOf(read);
    return producer && producer->hasOneUse() && read->axes == stage.allAxes() &&
           matchContraction(Stage(*stage.pool, producer));
  });
}

/// The number of terms that a block should have, or 0 for no blocks.
int64_t Model::termsInBlock(const Stage &stage) const {
  constexpr int64_t resultsPerCore = 64, termsToSplit = 1 << 12;
  // A contraction over several axes is cut when its operands are staged.
  if (matchContraction(stage))
    return llvm::has_single_bit(stage.reductionAxes())
               ? stagedTermsOf(accessesOf(stage.terms()))
               : 0;
  // Whole rows of a contraction's tile would not fit in registers.
  if (foldsContraction(stage))
    return block;
  // With few results, only blocks can be shared out among the cores.
  double results = volumeOf(stage, stage.parallelAxes());
  return mayReorder(stage) && results < resultsPerCore * cores ? termsToSplit
                                                               : 0;
}

int64_t Model::chooseBlock(const Stage &stage, unsigned axis) const {
  return stepForTerms(stage, axis, termsInBlock(stage));
}

// A task has several warps to fill, so its blocks are long.
ScanBlocks Model::chooseScanBlocks(int64_t /*lanes*/, bool sideBySide) const {
  int64_t steps = sideBySide ? 16 : 1024;
  return {.steps = steps, .summarySteps = steps, .inRounds = true};
}

int64_t Model::chooseWarps(ArrayRef<Stage> stages) const {
  // What each of a warp's 32 threads should get: a few vectors of a map, or a
  // tile of a contraction's sums. Up to `usualWarps` share even a small one.
  constexpr double pointsInThread = 16, fewestSums = 8, usualWarps = 4;
  // The sums that a thread should hold of one contraction and of all, and the
  // most that it can.
  constexpr double sumsOfOne = 64, sumsOfAll = 128, mostSums = 192;
  double wanted = 1, total = 0, alongOneSide = INFINITY;
  int64_t reductions = llvm::count_if(stages, std::mem_fn(&Stage::reduces));
  bool contracts = llvm::any_of(
      stages, [](const Stage &stage) { return matchContraction(stage); });
  for (const Stage &stage : stages) {
    if (std::optional<Contraction> contraction = matchContraction(stage)) {
      bool isAlone =
          reductions == 1 && contraction->unit == Contraction::Unit::Halves;
      double sums = volumeOf(stage, stage.parallelAxes()) / 32;
      wanted = std::max({wanted, std::min(usualWarps, sums / fewestSums),
                         sums / (isAlone ? sumsOfAll : sumsOfOne)});
      // The two parts of each of two split factors take registers too.
      bool splits = contraction->unit == Contraction::Unit::Tf32 &&
                    stage.allows(Licence::Split) &&
                    !stage.allows(Licence::Tf32);
      total += sums * (splits ? 4 : 1);
      alongOneSide = std::min(
          alongOneSide, sums * 32 / matrixShape[ThreadMap::Row] /
                            std::min(volumeOf(stage, contraction->rows),
                                     volumeOf(stage, contraction->columns)));
    } else if (!contracts) {
      AxisSet own = privateAxesOf(stage);
      wanted = std::max(wanted, volumeOf(stage, ~own) / 32 /
                                    (own ? 1 : pointsInThread));
    }
  }
  // A result reaches the next contraction in registers only while all warps lie
  // along one of its sides.
  wanted = std::max(
      {wanted, std::min(total / sumsOfAll, alongOneSide), total / mostSums});
  return llvm::bit_ceil<uint64_t>(
      std::min<double>(wanted, std::max<int64_t>(1, warps)));
}

LogicalResult Model::verify(GroupOp group) const {
  if (group.getWarps() <= uint64_t(warps))
    return success();
  return group.emitOpError("has ")
         << *group.getWarps() << " warps, but the target allows " << warps;
}
