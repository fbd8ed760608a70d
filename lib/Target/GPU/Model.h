//===- Model.h - The GPU's machine model ------------------------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_GPU_MODEL_H
#define REFOLD_LIB_TARGET_GPU_MODEL_H

#include "refold/Target/GPU/Chips.h"

namespace refold::simt {

/// A block of terms that is copied to shared memory fills one cache line. A
/// contraction with up to `mostWholeTerms` is copied whole.
constexpr int64_t stagedBlockBytes = 128, mostWholeTerms = 256;

/// The axes that each thread has to cover by itself: a switch, and the terms of
/// a reduction that must keep their order.
AxisSet privateAxesOf(const Stage &stage);

/// The terms of `operands` that make a block of `stagedBlockBytes`.
int64_t stagedTermsOf(ArrayRef<Expr> operands);

class Model final : public MachineModel {
public:
  explicit Model(TargetAttr target) : MachineModel(allChips(), target) {}

  /// Null on a chip that has none.
  const AsyncUnits *getAsyncUnits() const { return asyncUnitsOf(*this); }
  /// The instruction with which a group of warps can multiply the factors of
  /// `contraction`, or null.
  const MatrixInstruction *
  findGroupInstruction(const Contraction &contraction) const;

  Timer createTimer(const Workload &load) const override;
  int64_t chooseBlock(const Stage &stage, unsigned axis) const override;
  ScanBlocks chooseScanBlocks(int64_t lanes, bool sideBySide) const override;
  /// A power of two, within the target's limit.
  int64_t chooseWarps(ArrayRef<Stage> stages) const override;
  LogicalResult verify(GroupOp group) const override;
  void adaptRounding(RewriterBase &rewriter, StageOp op) const override;

private:
  int64_t termsInBlock(const Stage &stage) const;
};

} // namespace refold::simt

#endif // REFOLD_LIB_TARGET_GPU_MODEL_H
