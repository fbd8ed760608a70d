//===- MachineModel.cpp - What all targets' models share ------------------===//

#include "refold/Machine/MachineModel.h"
#include "refold/Analysis/Cost.h"
#include <atomic>

using namespace refold;

static std::atomic<MachineModel::Factory> createModel;

void MachineModel::setFactory(Factory factory) { createModel = factory; }

std::unique_ptr<MachineModel> MachineModel::of(TargetAttr target) {
  if (!createModel)
    llvm::reportFatalUsageError("no targets: call refold::registerDialects");
  return createModel.load()(target);
}

const MatrixInstruction *
Chip::instructionFor(MatrixInstruction::Factor factor) const {
  const auto *found =
      std::ranges::find(instructions, factor, &MatrixInstruction::factor);
  return found == instructions.end() ? nullptr : found;
}

int64_t Chip::countDotTerms() const {
  const auto *dot = instructionFor(MatrixInstruction::Factor::BF16);
  return dot && dot->rows == 1 ? dot->terms : 1;
}

TargetAttr Chip::toAttribute(MLIRContext *context) const {
  return TargetAttr::get(context, vectorBits, vectorRegisters, memory[L1].bytes,
                         memory[L2].bytes, cores, block, warps, countDotTerms(),
                         name);
}

MachineModel::MachineModel(ArrayRef<Chip> chips, TargetAttr target)
    : Chip(*std::ranges::find(chips.begin(), &chips.back(), target.getChip(),
                              &Chip::name)) {
  vectorBits = target.getVectorBits();
  vectorRegisters = target.getVectorRegisters();
  cores = target.getCores();
  block = target.getBlock();
  warps = target.getWarps();
  // The last cache keeps its proportion to L2.
  memory[LastCache].bytes /= memory[L2].bytes;
  memory[L1].bytes = target.getL1Bytes();
  memory[L2].bytes = target.getL2Bytes();
  memory[LastCache].bytes *= memory[L2].bytes;
}

double MachineModel::fetchCycles(double bytes) const {
  auto holds = [&](const MemoryLevel &level) { return bytes <= level.bytes; };
  return llvm::find_if(llvm::drop_begin(memory), holds)->fetchCycles;
}

double MachineModel::passCycles(double bytes) const {
  auto keeps = [&](const MemoryLevel &level) {
    return bytes <= level.usableBytes();
  };
  return bytes / lineBytes * llvm::find_if(memory, keeps)->passCycles;
}

const MatrixInstruction *
MachineModel::findInstruction(const Contraction &contraction) const {
  using enum MatrixInstruction::Factor;
  if (contraction.unit == Contraction::Unit::None)
    return nullptr;
  auto factor = contraction.unit == Contraction::Unit::Tf32    ? TF32
                : contraction.left->operands[0]->type.isBF16() ? BF16
                                                               : F16;
  return instructionFor(factor);
}

int64_t MachineModel::stepForTerms(const Stage &stage, unsigned axis,
                                   int64_t terms) {
  bool hasTermsInRows = llvm::any_of(readsOf(stage.terms()), [&](Expr read) {
    std::optional<unsigned> last = rowAxisOf(read);
    return last && stage.axes[*last].reduces;
  });
  double inner =
      std::max(1.0, volumeOf(stage, stage.reductionAxes() & ~axisBit(axis)));
  int64_t step = std::max(1.0, terms / inner);
  double unblocked = hasTermsInRows ? 2 * shortSum : shortSum;
  bool isShort = boundOf(stage.axes[axis].extent).value_or(INT64_MAX) <=
                 std::max(1.5 * step, unblocked / inner);
  return terms == 0 || isShort ? 0 : step;
}
