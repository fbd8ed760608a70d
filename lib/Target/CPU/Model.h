//===- Model.h - The CPU's machine model ------------------------*- C++ -*-===//

#ifndef REFOLD_LIB_TARGET_CPU_MODEL_H
#define REFOLD_LIB_TARGET_CPU_MODEL_H

#include "refold/Target/CPU/Chips.h"

namespace refold::cpu {

class Model final : public MachineModel {
public:
  explicit Model(TargetAttr target);

  Timer createTimer(const Workload &load) const override;
  int64_t chooseBlock(const Stage &stage, unsigned axis) const override;
  ScanBlocks chooseScanBlocks(int64_t lanes, bool sideBySide) const override;
  double settleParts(double parts, const Tiling &tiling, double unsplitCycles,
                     double stateElements) const override;
  /// Multiplies a softmax's weights by the reciprocal of their sum.
  void adaptRounding(RewriterBase &rewriter, StageOp op) const override;
  /// Merges the short rows of a contraction, and suits narrow factors to the
  /// lanes and the dot products.
  LogicalResult adaptShapes(Operation *function) const override;

  /// The vectors in one row of a contraction's register tile.
  int64_t getTileWidth() const { return vectorRegisters / 8; }

private:
  int64_t termsInBlock(const Stage &stage) const;
};

} // namespace refold::cpu

#endif // REFOLD_LIB_TARGET_CPU_MODEL_H
